"""`tools/bench targets`: what profiles and built-in targets cost."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from harness import cache, markdown
from harness.benchmarks.timing import Contender, race
from harness.userlands import catalog, pythons, wheels

_NODES = 1000
_OTHER_KINDS = ("glibc-2.28", "debian-11", "debian-12", "debian-13")
_ANY_VERDICT = (0, 1, 3)


def run(hostfit: Path, runs: int) -> bool:
    numpy, small = wheels.download(catalog.build(name).own_wheel for name in ("numpy", "markupsafe"))
    rows: list[tuple[str, str, str, bool]] = []

    def check(wheel: Path, targets: Sequence[str | Path]) -> Contender:
        return Contender(
            [hostfit, "check", wheel, *(f"--target={target}" for target in targets)], _ANY_VERDICT
        )

    with tempfile.TemporaryDirectory() as scratch:
        profile, nodes = Path(scratch, "host.profile"), Path(scratch, "nodes")
        capture = Contender([hostfit, "profile", "-o", profile])
        capture.seconds()  # fills the page cache
        seconds = race({"capture": capture}, runs)["capture"]
        rows.append(("Capture this machine", f"{seconds:.2f} s", "under 5 s", seconds < 5))
        size = profile.stat().st_size / 1e6
        rows.append(("Its profile", f"{size:.1f} MB", "under 20 MB", size < 20))

        for wheel in (small, numpy):
            live, saved = race(
                {"live": check(wheel, ["host"]), "saved": check(wheel, [profile])}, runs * 10
            ).values()
            title = f"Check {wheel.name.split('-')[0]} against the profile"
            rows.append(
                (title, f"{saved * 1000:.1f} ms", f"the live host's {live * 1000:.1f} ms", saved <= live)
            )

        _make_nodes(hostfit, profile, nodes)
        times = race({"check": check(numpy, [nodes]), "diff": Contender([hostfit, "diff", nodes])}, runs)
        for title, seconds in zip(("Check numpy against", "Compare"), times.values(), strict=True):
            rows.append(
                (f"{title} {_NODES:,} profiles of 5 kinds", f"{seconds:.2f} s", "under 10 s", seconds < 10)
            )

    words = {True: "met", False: "missed"}
    print(markdown.table(["Task", "Measured", "Goal", ""], [[*row[:3], words[row[3]]] for row in rows]))
    return all(row[3] for row in rows)


def _make_nodes(hostfit: Path, host_profile: Path, nodes: Path) -> None:
    """Separate copies, so that each is read and checked as a node's own capture would be."""
    kinds = [host_profile]
    for name in _OTHER_KINDS:
        kinds.append(host_profile.with_name(name))
        root = pythons.userland_with_python(name).root
        cache.run([hostfit, "profile", root, "--env", f"PATH={pythons.PREFIX}/bin", "-o", kinds[-1]])
    nodes.mkdir()
    for node in range(_NODES):
        shutil.copy(kinds[node % len(kinds)], nodes / f"node{node}.profile")
