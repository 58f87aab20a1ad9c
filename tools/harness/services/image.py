"""An image as a configuration and plain tar layers, and the forms in which it is given to hostfit."""

import hashlib
import json
import os
import shutil
import tarfile
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from harness import cache

DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
WHITEOUT = ".wh."
_OPAQUE = ".wh..wh..opq"
_MEDIA = "application/vnd.oci.image"
# Debian, and Python on top of it. Roots are made from theirs by hard links.
_BASE_LAYERS = 2


@dataclass(frozen=True)
class Image:
    # Env, User, WorkingDir, Entrypoint and Cmd.
    config: Mapping[str, Any]
    # Each is named by its SHA-256.
    layers: tuple[Path, ...]
    # One more layer. It is kept apart so that the images that differ only in it can share a root.
    patch: Path | None = None

    @property
    def all_layers(self) -> tuple[Path, ...]:
        return (*self.layers, self.patch) if self.patch else self.layers

    @property
    def key(self) -> str:
        return cache.digest(self.config, [layer.name for layer in self.all_layers])

    @property
    def command(self) -> list[str]:
        return [*(self.config.get("Entrypoint") or []), *(self.config.get("Cmd") or [])]

    @property
    def env(self) -> dict[str, str]:
        return dict(each.split("=", 1) for each in self.config.get("Env") or [])

    @property
    def working_folder(self) -> str:
        return self.config.get("WorkingDir") or "/"

    def root(self) -> Path:
        """The files without the patch. They are shared with other images, and must not be written to."""
        return _root(self.layers)

    def write_folder(self, folder: Path) -> None:
        """An OCI layout with the manifest.json of `docker save`. Its layers are hard links."""
        (folder / "blobs/sha256").mkdir(parents=True)
        for layer in set(self.all_layers):
            os.link(layer, folder / "blobs/sha256" / layer.name)

        def add(kind: str, document: object) -> dict[str, Any]:
            data = json.dumps(document).encode()
            blob = folder / "blobs/sha256" / hashlib.sha256(data).hexdigest()
            blob.write_bytes(data)
            return _descriptor(kind, blob)

        layers = [_descriptor("layer.v1.tar", layer) for layer in self.all_layers]
        rootfs = {"type": "layers", "diff_ids": [layer["digest"] for layer in layers]}
        # buildah refuses a base without a history.
        fixed = {"architecture": "amd64", "os": "linux", "history": [{"created_by": "step"} for _ in layers]}
        config = add("config.v1+json", {**fixed, "config": self.config, "rootfs": rootfs})
        manifest = add("manifest.v1+json", {"schemaVersion": 2, "config": config, "layers": layers})
        paths = [f"blobs/{each['digest'].replace(':', '/')}" for each in (config, *layers)]
        documents = {
            "oci-layout": {"imageLayoutVersion": "1.0.0"},
            "index.json": {"schemaVersion": 2, "manifests": [manifest]},
            "manifest.json": [{"Config": paths[0], "RepoTags": ["app:latest"], "Layers": paths[1:]}],
        }
        for name, document in documents.items():
            (folder / name).write_text(json.dumps(document))

    def write_archive(self, archive: Path) -> None:
        """As `docker save` writes it."""
        with scratch_folder() as scratch:
            self.write_folder(Path(scratch))
            names = sorted(path.name for path in Path(scratch).iterdir())
            cache.run(["tar", "--create", "--file", archive.resolve(), *names], cwd=Path(scratch))


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    """On the cache's file system, so that hard links work."""
    return tempfile.TemporaryDirectory(dir=cache.entry("services/scratch", Path.mkdir))


def stored_layer(name: str) -> Path:
    return cache.directory() / "services/layers" / name


def name_of_layer(archive: Path) -> str:
    with archive.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def store_layer(archive: Path) -> Path:
    """Moves it into the cache, unless another image has the same one."""
    return cache.entry(f"services/layers/{name_of_layer(archive)}", archive.rename)


def layer_of(name: str, fill: Callable[[Path], object]) -> Path:
    """The cached layer `name`, of the files that `fill` puts in an empty root."""

    def pack() -> str:
        with scratch_folder() as scratch:
            root, archive = Path(scratch, "root"), Path(scratch, "layer.tar")
            root.mkdir()
            fill(root)
            names = sorted(path.name for path in root.iterdir())
            cache.run(["tar", "--create", "--sort=name", "--numeric-owner", "--file", archive, *names], root)
            return store_layer(archive).name

    return stored_layer(cache.remembered(f"services/bases/{name}", pack))


def apply_layer(layer: Path, root: Path) -> None:
    """tar replaces a file without writing to it, so the root's files may be hard links."""
    with tarfile.open(layer) as archive:
        marks = [path for path in map(PurePosixPath, archive.getnames()) if path.name.startswith(WHITEOUT)]
    for mark in marks:
        folder = root / mark.parent
        for path in folder.glob("*") if mark.name == _OPAQUE else [folder / mark.name[len(WHITEOUT) :]]:
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
    options = ["--numeric-owner", "--same-owner", "--same-permissions", f"--exclude={WHITEOUT}*"]
    cache.run(["tar", "--extract", *options, "--file", layer], cwd=root)


def _descriptor(kind: str, blob: Path) -> dict[str, Any]:
    return {"mediaType": f"{_MEDIA}.{kind}", "digest": f"sha256:{blob.name}", "size": blob.stat().st_size}


def _root(layers: Sequence[Path]) -> Path:
    def make(root: Path) -> None:
        root.mkdir(mode=0o755)
        shared = min(len(layers) - 1, _BASE_LAYERS)
        if shared:
            cache.link_tree(_root(layers[:shared]), root)
        for layer in layers[shared:]:
            apply_layer(layer, root)

    return cache.entry(f"services/roots/{cache.digest([layer.name for layer in layers])}", make)
