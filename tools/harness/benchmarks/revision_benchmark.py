"""`tools/bench against REV`: this program's times as a ratio of those of a git revision."""

import statistics
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness import cache, markdown
from harness.benchmarks import made_inputs, wheel_benchmark
from harness.benchmarks.timing import ANY_VERDICT, Contender, race
from harness.programs import Revision
from harness.userlands import catalog, pythons, wheels

_RATIO_GOAL = 1.1
# A short command is run until it has taken this long for each run asked for, since its noise is large.
_LEAST_SECONDS = 0.2

Task = tuple[str, Sequence[str | Path]]


def run(hostfit: Path, old: Revision, runs: int, names: Sequence[str]) -> bool:
    rows = []
    ratios = []
    with tempfile.TemporaryDirectory() as scratch:
        for title, arguments in _tasks(old.program, names, Path(scratch)):
            cache.progress(f"timing {title}")
            contenders = {
                name: Contender([program, "check", *arguments], ANY_VERDICT)
                for name, program in {"old": old.program, "new": hostfit}.items()
            }
            first = min(race(contenders, 1).values())  # fills the page cache
            before, after = race(contenders, runs * max(1, round(_LEAST_SECONDS / first))).values()
            ratios.append(after / before)
            rows.append([title, f"{before * 1000:,.1f} ms", f"{after * 1000:,.1f} ms", f"{ratios[-1]:.2f}"])
    print(markdown.table(["hostfit check", old.short, "This program", "New / old"], rows))
    print(
        f"Goal: each at most {_RATIO_GOAL:g}. The geometric mean is {statistics.geometric_mean(ratios):.2f}."
    )
    return max(ratios) <= _RATIO_GOAL


def _tasks(old: Path, names: Sequence[str], scratch: Path) -> Iterator[Task]:
    yield "One small `.so`", [made_inputs.small_library(scratch)]
    targets = made_inputs.fifty_targets(old)
    for name in names:
        wheel = wheel_benchmark.wheel_of(name)
        yield name, [wheel]
        if name in catalog.IMPORTS:
            yield f"{name} on 50 built-in targets", [wheel, *targets]
    if "torch" in names:
        target = pythons.target_options(pythons.userland_with_python("debian-12"))
        yield "--import torch", [wheels.site_packages(catalog.build("torch")), "--import=torch", *target]
