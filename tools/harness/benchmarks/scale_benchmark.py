"""`tools/bench scale`: the time for the smallest input, and the memory for the largest."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from harness import markdown
from harness.benchmarks import made_inputs
from harness.benchmarks.timing import ANY_VERDICT, Contender, race
from harness.userlands import catalog, wheels

Arguments = Sequence[str | Path]
Row = tuple[str, str, str, bool]

_HEAP_GOAL = 512


def run(hostfit: Path, runs: int) -> bool:
    def check(arguments: Arguments) -> Contender:
        return Contender([hostfit, "check", *arguments], ANY_VERDICT)

    rows: list[Row] = []
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        small = made_inputs.small_library(scratch)
        seconds = race({"small": check([small])}, runs * 20)["small"]
        rows.append(("One small `.so`", f"{seconds * 1000:.1f} ms", "under 15 ms", seconds < 0.015))

        stack = wheels.download(catalog.build("torch").wheels)
        for jobs in (1, 2, 64):
            heap = check([*stack, "--gpu=H100", "--driver=595", f"--jobs={jobs}"]).peak_heap()
            title = f"Heap for CUDA torch's {len(stack)} wheels, `--jobs {jobs}`"
            rows.append((title, f"{heap:.0f} MiB", f"under {_HEAP_GOAL} MiB", heap < _HEAP_GOAL))
    print(
        markdown.table(
            ["Task", "Measured", "Goal", ""], [[*row[:3], "met" if row[3] else "missed"] for row in rows]
        )
    )
    return all(row[3] for row in rows)
