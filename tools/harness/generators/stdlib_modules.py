"""Writes data/stdlib-modules.tsv and data/stdlib-names.tsv: the standard library by version of Python."""

import json
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

from harness import cache
from harness.generators import DATA
from harness.userlands import pythons
from harness.userlands.python_builds import BUILDS, whole_interpreter

MODULES_PREAMBLE = """\
# The standard library on Linux. Made by tools/generate stdlib-modules from conda-forge's builds.
# No `last` means that it is still there.
# `form`: "source" if every version imports it on demand, from a source file along sys.path.
# `extensions`: those of Python 3.11's own extension modules, loaded by importing it, that bring a library.
# `required`: those of them without which the import fails.
module\tfirst\tlast\tform\textensions\trequired
"""
NAMES_PREAMBLE = """\
# The public names that a standard module has in some versions of Python only, less those that depend on
# how it was built. Made by tools/generate stdlib-modules from conda-forge's builds.
module\tfirst\tlast\tnames
"""
BRING_LIBRARIES = (
    "_bz2 _ctypes _curses _decimal _hashlib _lzma _sqlite3 _ssl _tkinter _uuid pyexpat readline zlib"
)
# Importing these does something, or nobody does.
NOT_IMPORTED = ("antigravity", "this", "idlelib", "turtledemo", "test", "lib2to3", "encodings", "__phello__")
# Their constants and compiled functions follow the headers and libraries that Python was built with.
FOLLOW_THE_BUILD = (
    "os posix socket signal select selectors errno fcntl resource mmap termios tty pty syslog locale stat "
    "ssl hashlib sqlite3 curses readline zlib lzma pyexpat xml.parsers dbm crypt ossaudiodev tkinter"
)
# Prints the modules, and which of them are not plain sources.
LIST_MODULES = """
import sys
early = [*sys.modules, *sys.builtin_module_names, "zipimport", "site"]
import json, os, pkgutil
forms = {}
def walk(path, prefix):
    for finder, name, is_package in pkgutil.iter_modules(path, prefix):
        if name.startswith("_sysconfigdata") or "._" in name or name.endswith((".test", ".tests")):
            continue
        folder = os.path.join(finder.path, name.rpartition(".")[2])
        forms[name] = is_package or os.path.exists(folder + ".py")
        if is_package and name not in sys.argv[1:]:
            walk([folder], name + ".")
walk(sys.path, "")
import _imp, collections.abc
forms.update({name: False for name in forms if _imp.is_frozen(name)})
forms.update({name: False for name in early if "." not in name})
# It has outlived its file.
forms.setdefault("collections.abc", False)
print(json.dumps(forms))
"""
# For each module that imports: its public names, and those of the given ones that a __getattr__ supplies.
# With each name goes whether it is a function or class written in Python.
LIST_NAMES = """
import importlib, inspect, json, sys
def is_written(value):
    members = list(vars(value).values()) if inspect.isclass(value) else [value]
    return any(map(inspect.isfunction, members))
found = {}
for name, wanted in json.load(open(sys.argv[1])).items():
    try:
        module = importlib.import_module(name)
        values = {key: getattr(module, key) for key in [*dir(module), *wanted] if hasattr(module, key)}
    except Exception:
        continue
    found[name] = {key: is_written(value) for key, value in values.items()
                   if key[0] != "_" and (key in wanted or not inspect.ismodule(value))}
json.dump(found, open(sys.argv[1], "w"))
"""

Names = dict[str, dict[str, bool]]


def minor_of(build: str) -> int:
    return int(build.split(".")[1])


def run_in(build: str, code: str, *arguments: str) -> str:
    return cache.run([whole_interpreter(build), "-I", "-S", "-B", "-c", code, *arguments])


def names_in(build: str, wanted: dict[str, list[str]]) -> Any:
    with tempfile.NamedTemporaryFile("w") as file:
        Path(file.name).write_text(json.dumps(wanted))
        run_in(build, LIST_NAMES, file.name)
        return json.loads(Path(file.name).read_text())


def span(minors: set[int]) -> tuple[str, str]:
    newest = max(map(minor_of, BUILDS))
    return f"3.{min(minors)}", "" if max(minors) == newest else f"3.{max(minors)}"


def extensions_loaded_by(interpreter: Path, module: str) -> str:
    if module in NOT_IMPORTED:
        return ""
    command = [str(interpreter), "-I", "-S", "-c", f"import sys, {module}; print(*sys.modules)"]
    loaded = subprocess.run(command, capture_output=True, text=True).stdout.split()
    return " ".join(name for name in loaded if name in BRING_LIBRARIES.split())


def needs(interpreter: Path, module: str, extension: str) -> bool:
    code = f"import sys; sys.modules[{extension!r}] = None; import {module}"
    return subprocess.run([str(interpreter), "-I", "-S", "-c", code], capture_output=True).returncode != 0


def module_rows(minors: dict[str, set[int]], sources: set[str]) -> list[list[str]]:
    interpreter = pythons.userland_with_python("debian-12").root / pythons.INTERPRETER.lstrip("/")
    rows = []
    for module, versions in sorted(minors.items()):
        extensions = extensions_loaded_by(interpreter, module) if 11 in versions else ""
        required = " ".join(each for each in extensions.split() if needs(interpreter, module, each))
        rows.append([module, *span(versions), "source" if module in sources else "", extensions, required])
    return rows


def name_rows(minors: dict[str, set[int]]) -> list[list[str]]:
    public = [name for name in sorted(minors) if not name.startswith("_") and name not in NOT_IMPORTED]
    known: Names = {module: {} for module in [*public, "__future__"]}
    builds = [build for build in BUILDS if not build.endswith("t")]
    for build in builds:
        for module, names in names_in(build, {module: [] for module in known}).items():
            known[module].update(names)
    wanted = {module: list(names) for module, names in known.items()}
    found: dict[int, Names] = {minor_of(build): names_in(build, wanted) for build in builds}
    groups: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for module, names in known.items():
        follows_build = any(f"{module}.".startswith(f"{each}.") for each in FOLLOW_THE_BUILD.split())
        for name, is_written in sorted(names.items()):
            if (follows_build and not is_written) or (module == "time" and name.startswith("CLOCK_")):
                continue
            # A build in which the module does not import says nothing against the name.
            having = {minor for minor in minors[module] if name in found[minor].get(module, names)}
            if having and span(having) != span(minors[module]):
                groups[module, *span(having)].append(name)
    return [[*key, " ".join(names)] for key, names in sorted(groups.items())]


def write(table: str, preamble: str, rows: list[list[str]]) -> None:
    (DATA / table).write_text(preamble + "".join("\t".join(row).rstrip() + "\n" for row in rows))


def main() -> None:
    minors: dict[str, set[int]] = defaultdict(set)
    others = set()
    for build in BUILDS:
        for module, is_source in json.loads(run_in(build, LIST_MODULES, *NOT_IMPORTED)).items():
            minors[module].add(minor_of(build))
            if not is_source:
                others.add(module)
    write("stdlib-names.tsv", NAMES_PREAMBLE, name_rows(minors))
    write("stdlib-modules.tsv", MODULES_PREAMBLE, module_rows(minors, set(minors) - others))
