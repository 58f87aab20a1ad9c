"""The files that hostfit can see only from its tables of plug-ins, which were written for these packages."""

import functools
import re
from collections.abc import Set
from pathlib import Path

from harness import cache, programs

_TABLES = ("plug-ins.tsv", "neighbouring-plug-ins.tsv")


def among(loaded: Set[Path]) -> set[Path]:
    """Those that a table names, and the libraries that only they need."""
    listed = {path for path in loaded if any(path.match(pattern) for pattern in _patterns())}
    if not listed:
        return set()
    by_name = {name: path for path in loaded for name in (path.name, *_dynamic_names(path, "SONAME"))}
    needs = {
        path: {by_name[name] for name in _dynamic_names(path, "NEEDED") if name in by_name} - listed
        for path in loaded
    }

    def closure(files: Set[Path]) -> set[Path]:
        wider = {*files, *(needed for path in files for needed in needs[path])}
        return wider if wider == files else closure(wider)

    brought = closure(listed)
    return brought - closure(loaded - brought)


@functools.cache
def _patterns() -> list[str]:
    patterns = []
    for table in _TABLES:
        lines = (programs.TOP / "data" / table).read_text().splitlines()
        header, *rows = (line.split("\t") for line in lines if not line.startswith("#"))
        folder, file = header.index("folder"), header.index("file")
        # A mapped file is known by its real name, which may go on with more of its version.
        patterns += [f"{Path(row[folder], row[file])}*" for row in rows]
    return patterns


@functools.cache
def _dynamic_names(path: Path, tag: str) -> list[str]:
    return re.findall(rf"\({tag}\).*\[(.*)\]", cache.run(["readelf", "--dynamic", "--wide", path]))
