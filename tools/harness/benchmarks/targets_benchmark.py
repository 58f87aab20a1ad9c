"""`tools/bench targets`: what profiles and built-in targets cost."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from harness import cache, markdown
from harness.benchmarks.timing import ANY_VERDICT, Contender, race
from harness.userlands import catalog, pythons, roots, wheels

_NODES = 1000
_OTHER_KINDS = ("glibc-2.28", "debian-11", "debian-12", "debian-13")

_CUDA_STACK = ("python=3.12", "cupy=13.6.0", "cuda-version=12.9")
_NODES_OF_A_KIND = 25
# The nodes' name, their system, and their hardware.
_CLUSTER = (
    ("a100", "debian-12", "--cpu=icelake-server --gpu=A100 --driver=575.57.08"),
    ("h100", "debian-13-equipped", "--cpu=sapphirerapids --gpu=H100 --driver=580.65.06"),
    ("l40", "debian-11", "--cpu=zen3 --gpu=L40S --driver=550.54.14"),
    ("v100", "glibc-2.28", "--cpu=skylake-avx512 --gpu=V100 --driver=470.256.02"),
    ("t4", "glibc-2.17", "--cpu=haswell --gpu=T4 --driver=535.261.03"),
    ("k80", "debian-11", "--cpu=haswell --gpu=K80 --driver=470.256.02"),
    ("cpu", "debian-12", "--cpu=zen3"),
    ("login", "debian-11", "--cpu=zen2"),
)


def run(hostfit: Path, runs: int) -> bool:
    numpy, small = wheels.download(catalog.build(name).own_wheel for name in ("numpy", "markupsafe"))
    rows: list[tuple[str, str, str, bool]] = []

    def check(wheel: Path, targets: Sequence[str | Path]) -> Contender:
        return Contender(
            [hostfit, "check", wheel, *(f"--target={target}" for target in targets)], ANY_VERDICT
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

        rows += _cluster_rows(hostfit, Path(scratch, "cluster"), runs)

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


def _cluster_rows(hostfit: Path, nodes: Path, runs: int) -> list[tuple[str, str, str, bool]]:
    prefix = cache.entry(f"environments/conda-cuda-{cache.digest(_CUDA_STACK)}", _install_cuda_stack)
    _make_cluster(hostfit, nodes)
    title = f"{len(_CLUSTER) * _NODES_OF_A_KIND} profiles of {len(_CLUSTER)} kinds"
    rows = []
    for task, options in (("Check a CUDA environment", []), ("`--import cupy`", ["--import=cupy"])):
        check: list[str | Path] = [hostfit, "check", prefix, *options, "--target"]
        report = subprocess.run([*check, nodes], capture_output=True)  # also fills the page cache
        contenders = {
            "one": Contender([*check, nodes / "a100-01.hostfit"], ANY_VERDICT),
            "all": Contender([*check, nodes], ANY_VERDICT),
        }
        one, every = race(contenders, runs).values()
        measured = f"{every:.2f} s, {every / one:.2f} times one's {one:.2f} s"
        rows.append((f"{task} on {title}", measured, "at most 2 times", every <= 2 * one))
        lines = len(report.stdout.splitlines())
        rows.append(("Its report", f"{lines} lines", "at most 40", 0 < lines <= 40))
    return rows


def _install_cuda_stack(prefix: Path) -> None:
    cache.progress("fetching conda-forge's CuPy and CUDA")
    # The solver takes a build for CUDA only where it believes in a driver.
    os.environ["CONDA_OVERRIDE_CUDA"] = "12.9"
    cache.conda_create(prefix, _CUDA_STACK, "--no-pyc", glibc="2.28")


def _make_cluster(hostfit: Path, nodes: Path) -> None:
    nodes.mkdir()
    for name, system, hardware in _CLUSTER:
        first = nodes / f"{name}-01.hostfit"
        cache.run([hostfit, "profile", roots.fetch(system).root, *hardware.split(), "-o", first])
        for number in range(2, _NODES_OF_A_KIND + 1):
            shutil.copy(first, nodes / f"{name}-{number:02}.hostfit")
