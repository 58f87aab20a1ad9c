"""`tools/accuracy floor`: an import works on the least real machine that meets its floor, and not below."""

import json
import subprocess
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import markdown, programs
from harness.accuracy.scoring import Share
from harness.userlands import catalog, pythons, real_import, roots, wheels

# Oldest first: real roots by their glibc, and qemu's CPUs by their level.
_ROOTS = {"glibc-2.17": (2, 17), "glibc-2.28": (2, 28), "debian-11": (2, 31), "debian-12": (2, 36)}
_CPUS = {"x86-64": "qemu64", "x86-64-v2": "Nehalem", "x86-64-v3": "Haswell"}
_CHECKS = ("Imports at the glibc", "Fails below it", "Imports on the CPU", "Fails below that")
_PACKAGES = 40


def run(names: Sequence[str], hostfit: Path, jobs: int) -> int:
    """Prints the disagreements and the table. Returns 1 if there is one."""
    programs.require(hostfit)
    names = names or sorted(catalog.NATIVE)[:: len(catalog.NATIVE) // _PACKAGES]
    agreed: Counter[str] = Counter()
    tried: Counter[str] = Counter()
    with ThreadPoolExecutor(jobs) as pool:
        for name, answers in zip(names, pool.map(lambda each: _compare(each, hostfit), names), strict=True):
            for check, holds in answers.items():
                tried[check] += 1
                agreed[check] += holds
                if not holds:
                    print(f"{name}: not so: {check}")
    rows = [[check, Share(agreed[check], tried[check])] for check in _CHECKS]
    print(markdown.table([f"Floor, {len(names)} packages", "Really so"], rows))
    return 0 if agreed == tried else 1


def _compare(name: str, hostfit: Path) -> dict[str, bool]:
    package = catalog.build(name)
    command = [str(hostfit), "floor", str(wheels.site_packages(package)), "--python=3.11", "--format=json"]
    command += [f"--import={module}" for module in package.modules]
    floor = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)["floor"]

    def imports(root: str, cpu: str = "") -> bool:
        return real_import.in_userland(package, pythons.userland_with_python(root), cpu).outcome == "loads"

    answers = {}
    # The old roots are bare, so they can judge only what needs no library of the system.
    if set(floor["libraries"]["value"]) <= {"libz.so.1"}:
        glibc = tuple(map(int, (floor["glibc"]["value"] or "2.0").split(".")[:2]))
        below = [root for root, version in _ROOTS.items() if version < glibc]
        answers[_CHECKS[0]] = imports([*_ROOTS, roots.EQUIPPED][len(below)])
        answers |= {_CHECKS[1]: not imports(below[-1])} if below else {}
    models = list(_CPUS.values())
    level = list(_CPUS).index(floor["cpu"]["value"]) if floor["cpu"]["value"] in _CPUS else len(models) - 1
    answers[_CHECKS[2]] = imports(roots.EQUIPPED, models[level])
    return answers | ({_CHECKS[3]: not imports(roots.EQUIPPED, models[level - 1])} if level else {})
