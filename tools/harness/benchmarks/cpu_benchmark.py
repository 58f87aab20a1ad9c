"""`tools/bench cpu`: how fast `inspect` scans code, and how much of it `check` has to follow."""

import json
import resource
import statistics
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness import cache, markdown
from harness.userlands import catalog, wheels

_SCAN_GOAL = 25e6  # bytes of code in a second of one core


def _timed(argv: Sequence[str | Path], runs: int) -> tuple[float, Any]:
    """The median processor time, over all threads, and the JSON report."""
    samples = []
    for _ in range(runs):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        done = subprocess.run([*argv, "--format", "json"], capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        if done.returncode not in (0, 1, 3):
            raise cache.HarnessError(f"{argv[1]} exited with {done.returncode}: {done.stderr.decode()}")
        samples.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return statistics.median(samples), json.loads(done.stdout)


def run(hostfit: Path, runs: int, names: Sequence[str]) -> bool:
    rows = []
    speeds: list[float] = []
    for wheel in wheels.download(catalog.build(name).own_wheel for name in names):
        cache.progress(f"timing {wheel.name}")
        seconds, report = _timed([hostfit, "inspect", wheel], runs)
        decoded = report["inspections"][0]["cpu"][0]["coverage"]["decoded_bytes"]
        speeds.append(decoded / seconds)
        row = [" ".join(wheel.name.split("-")[:2]), f"{decoded / 1e6:.1f} MB", f"{speeds[-1] / 1e6:.0f} MB/s"]
        for cpu in ("haswell", "nehalem"):
            seconds, report = _timed([hostfit, "check", wheel, "--cpu", cpu], runs)
            followed = report["results"][0]["cpu_coverage"]["instructions_followed"]
            row.append(f"{seconds * 1000:.0f} ms, {followed / 1000:.0f} k followed")
        rows.append(row)
    print(markdown.table(["Wheel", "Code decoded", "inspect", "check on haswell", "check on nehalem"], rows))
    print(f"Goal: {_SCAN_GOAL / 1e6:g} MB/s. Median processor time of {runs} runs, inflation included.")
    return min(speeds) >= _SCAN_GOAL
