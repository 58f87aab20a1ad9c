"""Writes data/python-api.tsv: which CPython versions export which C API symbols, read from real builds."""

from collections import defaultdict
from itertools import groupby

from harness import cache
from harness.generators import DATA
from harness.userlands.python_builds import BUILDS, bare_interpreter

TABLE = DATA / "python-api.tsv"
PREAMBLE = f"""\
# The C API symbols that each CPython 3 minor version exports. Made by tools/generate python-api.
# Source: the dynamic symbol tables of conda-forge's linux-64 interpreters:
{"".join(f"#   python={build}{chr(10)}" for build in BUILDS)}\
# A cell lists minor versions and ranges of them. The row * lists the versions covered.
symbol\tversions\tfree_threaded
"""


def exported_symbols(build: str) -> list[str]:
    interpreter = bare_interpreter(build)
    names = cache.run(["nm", "--dynamic", "--defined-only", "--format=just-symbols", interpreter]).split()
    if "Py_Initialize" not in names:
        raise cache.HarnessError(f"{interpreter} does not export the C API itself")
    return [name for name in names if name.startswith(("Py", "_Py", "PY_"))]


def ranges(minors: set[int]) -> str:
    """{6, 7, 8, 10} is "6-8 10"."""
    runs = groupby(enumerate(sorted(minors)), key=lambda pair: pair[1] - pair[0])
    spans = ([minor for _, minor in run] for _, run in runs)
    return " ".join(f"{span[0]}-{span[-1]}" if len(span) > 1 else str(span[0]) for span in spans)


def main() -> None:
    exporters: dict[str, tuple[set[int], set[int]]] = defaultdict(lambda: (set(), set()))
    for build in BUILDS:
        minor = int(build.split(".")[1])
        for symbol in ["*", *exported_symbols(build)]:
            ordinary, free_threaded = exporters[symbol]
            (free_threaded if build.endswith("t") else ordinary).add(minor)
    rows = ("\t".join([symbol, *map(ranges, exporters[symbol])]) + "\n" for symbol in sorted(exporters))
    TABLE.write_text(PREAMBLE + "".join(rows))
