"""Builds the recipes with buildah, on bases that stand in for the registries' slim images."""

import json
import os
import re
import shlex
import shutil
import ssl
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from harness import cache, programs
from harness.services import image
from harness.services.image import Image
from harness.services.recipes import Recipe
from harness.userlands import python_builds

# The Debian release of each, and whether it has CPython in /usr/local.
_BASES = {
    "debian-slim:12": ("bookworm", False),
    "debian-slim:13": ("trixie", False),
    "python-slim:3.12": ("trixie", True),
    "python-slim:3.12-bookworm": ("bookworm", True),
}
_PYTHON = next(build for build in python_builds.BUILDS if build.startswith("3.12."))
_FROM = re.compile(r"^FROM (\S+).*\n", re.MULTILINE)
# Where a build sees this machine's way to its package indexes.
SETTINGS = "/run/build"
_INDEX_VARIABLES = ("PIP_INDEX_URL", "UV_DEFAULT_INDEX")


def images(recipes: Sequence[Recipe]) -> dict[str, Image]:
    """By name. Those that are not cached are built."""
    if os.geteuid() != 0:
        raise cache.HarnessError("only root can build and start images with their real owners")
    cache.run([programs.TOP / "tools/install-packages", "services"])
    return {recipe.name: _built(recipe) for recipe in recipes}


def _built(recipe: Recipe) -> Image:
    bases = [_base(*_BASES[name]).key for name in _FROM.findall(recipe.dockerfile) if name in _BASES]
    key = cache.digest(recipe.dockerfile, recipe.files, bases)
    record = cache.remembered(f"services/images/{recipe.name}-{key}", lambda: _build(recipe))
    return Image(record["config"], tuple(map(image.stored_layer, record["layers"])))


def _build(recipe: Recipe) -> dict[str, Any]:
    cache.progress(f"building the image {recipe.name}")
    with image.scratch_folder() as name:
        scratch = Path(name)
        # A build that fails leaves its mounts behind, so it has a namespace of its own.
        buildah = ["unshare", "--mount", "buildah", "--storage-driver=overlay"]
        buildah += [f"--root={scratch}/storage", f"--runroot={scratch}/state"]
        variables = write_settings(scratch / "settings")
        # Exported by each RUN, they stay out of the image's own variables.
        export = shlex.join(["export", *map("=".join, variables.items())])
        dockerfile = recipe.dockerfile.replace("\nRUN ", f"\nRUN {export} && ")

        def from_local_base(line: re.Match[str]) -> str:
            if line[1] not in _BASES:
                return line[0]
            layout = scratch / line[1].replace(":", "-")
            if not layout.exists():
                _base(*_BASES[line[1]]).write_folder(layout)
            pulled = cache.run([*buildah, "pull", "--quiet", f"oci:{layout.name}"], scratch).strip()
            return line[0].replace(line[1], pulled)

        (scratch / "Dockerfile").write_text(_FROM.sub(from_local_base, dockerfile))
        _write_context(recipe.files, scratch / "context")
        options = ["--isolation=chroot", "--layers", "--pull-never", "--format=docker", "--tag=service"]
        options += [f"--volume={scratch}/settings:{SETTINGS}:ro", f"--file={scratch}/Dockerfile"]
        cache.run([*buildah, "build", *options, scratch / "context"])
        cache.run([*buildah, "push", "--disable-compression", "service", f"dir:{scratch}/pushed"])
        return _store(scratch / "pushed")


def _store(pushed: Path) -> dict[str, Any]:
    def blob(descriptor: Mapping[str, str]) -> Path:
        return pushed / descriptor["digest"].removeprefix("sha256:")

    manifest = json.loads((pushed / "manifest.json").read_text())
    blobs = [blob(layer) for layer in manifest["layers"]]
    stored = {each: image.store_layer(each).name for each in set(blobs)}
    config = json.loads(blob(manifest["config"]).read_text())["config"]
    kept = {key: config[key] for key in ("User", "Env", "WorkingDir", "Entrypoint", "Cmd") if config.get(key)}
    return {"config": kept, "layers": [stored[each] for each in blobs]}


def _write_context(files: Mapping[str, str], context: Path) -> None:
    for name, text in files.items():
        path = context / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755 if text.startswith("#!") else 0o644)


def write_settings(folder: Path) -> dict[str, str]:
    """Returns the variables that point apt, pip and uv at them."""
    folder.mkdir()
    certificates = ssl.get_default_verify_paths().cafile or "/etc/ssl/certs/ca-certificates.crt"
    shutil.copyfile(certificates, folder / "certificates")
    options = ["Acquire::Check-Date", "Acquire::Check-Valid-Until", "Acquire::http", "Acquire::Languages"]
    (folder / "apt.conf").write_text(cache.run(["apt-config", "dump", "--no-empty", *options]))
    return {
        "APT_CONFIG": f"{SETTINGS}/apt.conf",
        "DEBIAN_FRONTEND": "noninteractive",
        "PIP_CERT": f"{SETTINGS}/certificates",
        "SSL_CERT_FILE": f"{SETTINGS}/certificates",
        **{name: os.environ[name] for name in _INDEX_VARIABLES if name in os.environ},
    }


def _base(suite: str, with_python: bool) -> Image:
    layers = [image.layer_of(suite, lambda root: install_debian(suite, root))]
    if not with_python:
        return Image({"Env": [f"PATH={image.DEFAULT_PATH}"], "Cmd": ["bash"]}, tuple(layers))
    layers.append(image.layer_of(f"python-{_PYTHON}", _install_python))
    env = [f"PATH=/usr/local/bin:{image.DEFAULT_PATH}", "LANG=C.UTF-8"]
    return Image({"Env": env, "Cmd": ["python3"]}, tuple(layers))


def install_debian(suite: str, root: Path, *options: str) -> None:
    """The packages of Debian's own images. The userlands have fewer, and lack useradd."""
    cache.progress(f"fetching Debian {suite}")
    slim = [f"--dpkgopt=path-exclude=/usr/share/{folder}/*" for folder in ("doc", "info", "locale", "man")]
    cache.run(["unshare", "--mount", "mmdebstrap", "--variant=minbase", *slim, *options, suite, root])
    shutil.rmtree(root / "dev")
    (root / "dev").mkdir()
    # Copies of this machine's. An engine supplies its own.
    for name in ("hostname", "resolv.conf"):
        (root / "etc" / name).write_text("")


def _install_python(root: Path) -> None:
    """conda-forge's build, less what would make the image a conda environment or only make it larger."""
    prefix = root / "usr/local"
    cache.conda_create(prefix, [f"python={_PYTHON}", "pip"], "--relocate-prefix", "/usr/local", "--no-pyc")
    for folder in ("conda-meta", "compiler_compat", "x86_64-conda-linux-gnu", "man", "include"):
        shutil.rmtree(prefix / folder, ignore_errors=True)
    # The registries' images have time zones, and no package but pip.
    for path in [*prefix.glob("share/*"), *prefix.glob("lib/python3.12/site-packages/*")]:
        if not path.name.startswith(("zoneinfo", "pip")):
            cache.run(["rm", "--recursive", path])
    for program in (prefix / "bin").iterdir():
        if not program.name.startswith(("python", "pip", "pydoc")):
            program.unlink()
    for archive in prefix.rglob("*.a"):
        archive.unlink()
