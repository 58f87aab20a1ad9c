"""`tools/accuracy floor`: an import works on the least real machine that meets its floor, and not below."""

import functools
import json
import re
import subprocess
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import cache, markdown, programs
from harness.accuracy import floor_cases
from harness.accuracy.scoring import Share
from harness.userlands import pythons, roots
from harness.userlands.roots import Userland

# Oldest first: real roots, and qemu's CPUs by their level. Plain qemu64 has more than x86-64.
_ROOTS = ("glibc-2.17", "glibc-2.28", "debian-11", "debian-12", roots.EQUIPPED)
_CPUS = {"x86-64": "qemu64,-pni,-cx16,-lahf-lm", "x86-64-v2": "Nehalem", "x86-64-v3": "Haswell"}
_CHECKS = ("Imports on the root", "Fails below it", "Imports on the CPU", "Fails below that")
_OF_GPUS = ("libcuda", "libcublas", "libcudnn", "libnccl", "libnv")
_RUNTIME = ("libstdc++.so.6", "libgcc_s.so.1", "libz.so.1")


@dataclass(frozen=True)
class _Root:
    userland: Userland
    glibc: tuple[int, ...]
    glibcxx: tuple[int, ...]
    libraries: frozenset[str]


def run(names: Sequence[str], hostfit: Path, jobs: int) -> int:
    """Prints the disagreements and the table. Returns 1 if there is one."""
    programs.require(hostfit)
    names = names or floor_cases.names()
    agreed: Counter[str] = Counter()
    tried: Counter[str] = Counter()
    with ThreadPoolExecutor(jobs) as pool:
        for name, answers in zip(names, pool.map(lambda each: _compare(each, hostfit), names), strict=True):
            for check, holds in answers.items():
                tried[check] += 1
                agreed[check] += holds
                if not holds:
                    print(f"{name}: not so: {check}", flush=True)
    rows = [[check, Share(agreed[check], tried[check])] for check in _CHECKS]
    print(markdown.table([f"Floor, {len(names)} cases", "Really so"], rows))
    return 0 if agreed == tried else 1


def _version(text: str | None) -> tuple[int, ...]:
    return tuple(map(int, text.split("."))) if text else ()


@functools.cache
def _root(name: str) -> _Root:
    """One that is a C library alone gets the runtimes of its Python, where the loader looks."""
    userland = bare = pythons.userland_with_python(name)

    def equip(root: Path) -> None:
        cache.link_tree(bare.root, root)
        for library in _RUNTIME:
            (root / "usr/lib64" / library).hardlink_to((root / f".{pythons.PREFIX}/lib" / library).resolve())

    if name.startswith("glibc-"):
        userland = Userland(
            f"{name}+runtime", cache.entry(f"userlands/{name}+python+runtime", equip), "glibc"
        )
    folders = ("lib64", "usr/lib64", "lib/x86_64-linux-gnu", "usr/lib/x86_64-linux-gnu")
    files = {path.name: path for folder in folders for path in (userland.root / folder).glob("*.so*")}
    versions = re.findall(r"GLIBCXX_([\d.]+)", cache.run(["readelf", "-V", files[_RUNTIME[0]]]))
    # find_library takes any version, and a floor names it without one.
    libraries = frozenset({*files, *(file.partition(".so")[0] + ".so" for file in files)})
    return _Root(userland, bare.glibc_version or (), max(map(_version, versions)), libraries)


def _compare(name: str, hostfit: Path) -> dict[str, bool]:
    case = floor_cases.case(name)
    done = subprocess.run([str(hostfit), "floor", *case.arguments, "--format=json"], capture_output=True)
    floor = json.loads(done.stdout)["floor"] if done.stdout else None
    if floor is None:
        raise cache.HarnessError(f"{name} has no floor: {done.stderr.decode(errors='replace')}")
    for part in ("glibc", "glibcxx", "cpu"):
        if lesser := floor[part]["unknown_from"]:
            print(f"{name}: its {part} is {floor[part]['value']}, and unknown from {lesser}", flush=True)
    return _compare_roots(case, floor) | _compare_cpus(case, floor["cpu"])


def _compare_roots(case: floor_cases.Case, floor: Mapping[str, Any]) -> dict[str, bool]:
    # The libraries of a GPU are opened at its first use, and no root has them.
    wanted = {name for name in floor["libraries"]["value"] if not name.startswith(_OF_GPUS)}
    # A root that lacks a library, or whose libstdc++ is too old, says nothing of glibc.
    judges = [
        root
        for root in map(_root, _ROOTS)
        if wanted <= root.libraries and root.glibcxx >= _version(floor["glibcxx"]["value"])
    ]
    below = [root for root in judges if root.glibc < _version(floor["glibc"]["value"])]
    answers = {_CHECKS[0]: len(below) < len(judges) and case.imports(judges[len(below)].userland, "")}
    below = [root for root in judges if root.glibc < _version(_proved(floor["glibc"]))]
    return answers | ({_CHECKS[1]: not case.imports(below[-1].userland, "")} if below else {})


def _proved(part: Mapping[str, Any]) -> str:
    """The value below which the check is said to fail."""
    return str(part["unknown_from"] or part["value"] or "")


def _compare_cpus(case: floor_cases.Case, cpu: Mapping[str, Any]) -> dict[str, bool]:
    def imports(level: int) -> bool:
        judge = case.imports if level else case.imports_on_old_cpu
        return judge(_root(_ROOTS[-1]).userland, list(_CPUS.values())[level])

    def level_of(name: str) -> int:
        return list(_CPUS).index(name) if name in _CPUS else len(_CPUS) - 1

    proved = level_of(_proved(cpu))
    return {_CHECKS[2]: imports(level_of(cpu["value"]))} | (
        {_CHECKS[3]: not imports(proved - 1)} if proved else {}
    )
