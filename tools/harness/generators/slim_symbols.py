"""Writes data/slim-symbols.tsv, by installing the packages of Docker's slim images."""

import re
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

from harness.generators import DATA

RELEASES = {
    "11": ("bullseye", "libffi7,libnsl2"),
    "12": ("bookworm", "libffi8,libnsl2"),
    "13": ("trixie", "libffi8"),
}
# What the standard library's modules link to, which the Python images keep. Since October 2024 that is
# without libexpat (docker-library/python, issue 984).
FOR_PYTHON = (
    "ca-certificates,netbase,tzdata,libbz2-1.0,libdb5.3,libgdbm6,liblzma5,libncursesw6,libreadline8,"
    "libsqlite3-0,libuuid1"
)
# Those that extension modules link to. The others serve apt, PAM and the like.
LINKED = re.compile(
    r"lib(bz2|crypt|crypto|ffi|gdbm|gmp|lz4|lzma|ncursesw|panelw|pcre2-8|readline|sqlite3|ssl|tinfo|udev|"
    r"uuid|xxhash|zstd)\.so\..*"
)
HEAD = """\
# What the commonly linked libraries of the slim images need and define, for amd64.
# Written by tools/generate slim-symbols.
library\treleases\tversion\tsymbols
"""


def install(suite: str, root: Path, *options: str) -> dict[str, Path]:
    subprocess.run(["mmdebstrap", "--quiet", "--variant=minbase", *options, suite, root], check=True)
    paths = [
        path for top in ("lib", "usr/lib") for path in (root / top / "x86_64-linux-gnu").glob("lib*.so*")
    ]
    return {path.name: real_path(path, root) for path in sorted(paths)}


def real_path(path: Path, root: Path) -> Path:
    """Follows links as they would go inside the root."""
    while path.is_symlink():
        link = path.readlink()
        path = root / link.relative_to("/") if link.is_absolute() else path.parent / link
    return path


def facts_of(library: Path) -> set[tuple[str, str]]:
    """Pairs of a version and a symbol. A version in brackets is not the default one."""
    text = subprocess.run(["objdump", "-pT", library], check=True, capture_output=True, text=True).stdout
    needed = {("NEEDED", name) for name in re.findall(r"NEEDED +(\S+)", text)}
    defined = re.findall(r"^\w{16} .{7} \.\S+\t\w{16} +(\S*?) +(\S+)$", text, re.MULTILINE)
    return needed | {("" if version == "Base" else version, name) for version, name in defined}


def main() -> None:
    releases_with: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for number, (suite, more) in RELEASES.items():
        with tempfile.TemporaryDirectory() as scratch:
            for name, path in install(suite, Path(scratch, "root"), f"--include={FOR_PYTHON},{more}").items():
                is_soname = name.count(".") <= 2 or name.endswith((".so.1.1", ".so.1.0"))
                if is_soname and LINKED.fullmatch(name):
                    for version, symbol in facts_of(path):
                        releases_with[name, version, symbol].append(number)
    rows: dict[str, list[str]] = defaultdict(list)
    for (name, version, symbol), numbers in sorted(releases_with.items()):
        rows[f"{name}\t{' '.join(numbers)}\t{version}"].append(symbol)
    lines = "".join(f"{key}\t{' '.join(row)}\n" for key, row in rows.items())
    (DATA / "slim-symbols.tsv").write_text(HEAD + lines)
