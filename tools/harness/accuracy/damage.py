"""Ways to break an installed environment. Its files may be hard links, so none is changed in place."""

import csv
import re
import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

# With their NUL bytes, as a string table has them. Every file that uses the C library has the first two.
_LIBRARY = re.compile(rb"\0libc\.so\.6\0")
_VERSION = re.compile(rb"\0GLIBC_2\.")
_SYMBOL = re.compile(rb"\0(PyErr_SetString|PyModule_Create2|PyModuleDef_Init|malloc|memcpy)\0")


def _rewrite(path: Path, change: Callable[[bytes], bytes]) -> None:
    data = change(path.read_bytes())
    path.unlink()
    path.write_bytes(data)


def _misspell(pattern: re.Pattern[bytes]) -> Callable[[Path], None]:
    """Changes the fourth letter of a name. The file loses its start instead if it has no such name."""

    def change(data: bytes) -> bytes:
        match = pattern.search(data)
        at = match.start() + 4 if match else 0
        return data[:at] + b"X" + data[at + 1 :]

    return lambda path: _rewrite(path, change)


OF_A_FILE: Mapping[str, Callable[[Path], None]] = {
    "delete": Path.unlink,
    "empty": lambda path: _rewrite(path, lambda _: b""),
    "overwrite": lambda path: _rewrite(path, lambda _: b"version https://git-lfs.github.com/spec/v1\n" * 4),
    "misspell-library": _misspell(_LIBRARY),
    "misspell-version": _misspell(_VERSION),
    "misspell-symbol": _misspell(_SYMBOL),
}


def files_of(distribution: Path) -> list[str]:
    """As its RECORD lists them, relative to site-packages."""
    with (distribution / "RECORD").open(newline="") as record:
        return [row[0] for row in csv.reader(record) if row]


def uninstall(distribution: Path) -> None:
    """As pip does it: the files go, and the folders that they leave empty."""
    site_packages = distribution.parent
    listed = files_of(distribution)
    shutil.rmtree(distribution)
    for name in listed:
        path = site_packages / re.sub(r"^[^/]+\.data/(purelib|platlib)/", "", name)
        if not path.resolve().is_relative_to(site_packages):
            continue
        path.unlink(missing_ok=True)
        with suppress(OSError):
            for folder in path.relative_to(site_packages).parents[:-1]:
                (site_packages / folder).rmdir()
