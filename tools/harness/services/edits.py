"""Changes to an image, each as a last Dockerfile line would make it: one small layer, or one variable."""

import io
import tarfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from harness.services import image as images
from harness.services.image import Image

Edit = Callable[[Image], Image]
_Member = tuple[tarfile.TarInfo, bytes]


def set_variable(name: str, value: str | None) -> Edit:
    """None takes it out."""

    def edit(image: Image) -> Image:
        env = [f"{key}={text}" for key, text in {**image.env, name: value}.items() if text is not None]
        return replace(image, config={**image.config, "Env": env})

    return edit


def remove(*paths: PurePosixPath) -> Edit:
    marks = [path.with_name(images.WHITEOUT + path.name) for path in paths]
    return _patch(lambda _: [(tarfile.TarInfo(str(mark)[1:]), b"") for mark in marks])


def link(path: PurePosixPath, target: str) -> Edit:
    member = tarfile.TarInfo(str(path)[1:])
    member.type, member.linkname, member.mode = tarfile.SYMTYPE, target, 0o777
    return _patch(lambda _: [(member, b"")])


def give_to_root(path: PurePosixPath, mode: int) -> Edit:
    def members(root: Path) -> list[_Member]:
        member, data = _copy(root, path)
        member.uid, member.gid, member.mode = 0, 0, mode
        return [(member, data)]

    return _patch(members)


def rewrite(path: PurePosixPath, change: Callable[[bytes], bytes]) -> Edit:
    def members(root: Path) -> list[_Member]:
        member, data = _copy(root, path)
        return [(member, change(data))]

    return _patch(members)


def _copy(root: Path, path: PurePosixPath) -> _Member:
    source = root / path.relative_to("/")
    status = source.stat()
    member = tarfile.TarInfo(str(path)[1:])
    member.uid, member.gid, member.mode = status.st_uid, status.st_gid, status.st_mode & 0o7777
    if source.is_dir():
        member.type = tarfile.DIRTYPE
        return member, b""
    return member, source.read_bytes()


def _patch(members: Callable[[Path], Sequence[_Member]]) -> Edit:
    def edit(image: Image) -> Image:
        root = image.root()
        changed = members(root)
        # Engines write the folders on the way too.
        folders = {each for member, _ in changed for each in PurePosixPath("/", member.name).parents[:-1]}
        with images.scratch_folder() as scratch:
            layer = Path(scratch, "layer.tar")
            with tarfile.open(layer, "w") as archive:
                for member, data in [*(_copy(root, folder) for folder in sorted(folders)), *changed]:
                    member.size = len(data)
                    archive.addfile(member, io.BytesIO(data))
            return replace(image, patch=images.store_layer(layer))

    return edit
