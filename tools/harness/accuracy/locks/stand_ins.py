"""Tiny wheels and sdists that say, once installed, which file they came from."""

import hashlib
import io
import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path

from packaging.utils import canonicalize_name

from harness.accuracy.locks.case import Answer
from wheel_writer import write_wheel

_MARK = "taken-from"
_FROM_SOURCE = "source"

# It needs nothing from an index, and is the only code that an installer runs here.
BUILD_SYSTEM = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
_BACKEND = """\
def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    with open(wheel_directory + "/" + {name!r}, "wb") as file:
        file.write({data!r})
    return {name!r}


build_editable = build_wheel
"""


def wheel(path: Path, metadata: Sequence[str] = ()) -> None:
    _write(path, metadata, mark=path.name)


def sdist(path: Path, metadata: Sequence[str]) -> None:
    """Its metadata is static, so that a resolver need not build it."""
    stem = path.name.removesuffix(".tar.gz")
    name, version = stem.split("-")
    head = ["Metadata-Version: 2.2", f"Name: {name}", f"Version: {version}"]
    members = {
        "PKG-INFO": "\n".join([*head, *metadata, ""]),
        "pyproject.toml": BUILD_SYSTEM,
        "backend.py": backend(stem, metadata, _FROM_SOURCE),
    }
    with tarfile.open(path, "w:gz") as archive:
        for member, text in members.items():
            info = tarfile.TarInfo(f"{stem}/{member}")
            info.size, info.mtime = len(text.encode()), 1_700_000_000
            archive.addfile(info, io.BytesIO(text.encode()))


def backend(stem: str, metadata: Sequence[str], mark: str | None = None) -> str:
    """The backend.py that builds NAME-VERSION. With no mark, `installed` passes the package over."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, f"{stem}-py3-none-any.whl")
        _write(path, metadata, mark)
        return _BACKEND.format(name=path.name, data=path.read_bytes())


def installed(folder: Path) -> Answer:
    """The stand-ins that were installed anywhere under a folder."""
    marks = [(path.parent.name.split("-")[0], path.read_text()) for path in folder.rglob(_MARK)]
    return Answer(
        wheels=sorted({mark for _, mark in marks if mark != _FROM_SOURCE}),
        built=sorted({canonicalize_name(name) for name, mark in marks if mark == _FROM_SOURCE}),
    )


def sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _write(path: Path, metadata: Sequence[str], mark: str | None) -> None:
    parts = path.name.split("-")
    name, version = parts[:2]
    files = {f"{name.lower().replace('.', '_')}/__init__.py": b""}
    if mark is not None:
        files[f"{name}-{version}.dist-info/{_MARK}"] = mark.encode()
    # The writer knows no build tag, so the file gets its name afterwards.
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as scratch:
        write_wheel(Path(scratch, "-".join([name, version, *parts[-3:]])), files, metadata).rename(path)
