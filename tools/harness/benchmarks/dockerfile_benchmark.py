"""`tools/bench dockerfiles`: `check` of a Dockerfile with its downloads cached, against building it."""

import statistics
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from harness import markdown
from harness.benchmarks.timing import ANY_VERDICT, Contender, Timed, race
from harness.dockerfiles import registry, scoreboard
from harness.dockerfiles.projects import Project
from harness.dockerfiles.real_build import Builder


@dataclass(frozen=True)
class _RealBuild:
    builder: Builder
    project: Project

    def seconds(self) -> float:
        """Neither fetching the bases nor the start is counted."""
        return self.builder.now(self.project.recipe, self.project.folder()).build_seconds


def run(hostfit: Path, runs: int, chosen: Sequence[Project]) -> bool:
    rows, ratios = [], []
    with ExitStack() as stack:
        served = stack.enter_context(registry.serving())
        builder = Builder(stack, served)
        for project in (each for each in chosen if not each.fails_to_build):
            checks: Mapping[str, Timed] = {
                way: Contender(
                    [hostfit, "check", *scoreboard.arguments(project, way)], ANY_VERDICT, served.environment()
                )
                for way in scoreboard.WAYS
            }
            race(checks, 1)  # fetches
            real, *judged = race({"build": _RealBuild(builder, project), **checks}, runs).values()
            ratios += [seconds / real for seconds in judged]
            cells = [cell for seconds in judged for cell in (f"{seconds:.2f} s", f"{seconds / real:.3f}")]
            rows.append([project.name, f"{real:.1f} s", *cells])
    header = [cell for way in scoreboard.WAYS for cell in (way, "Ratio")]
    print(markdown.table(["Project", "Real build", *header], rows))
    if ratios:
        print(f"Geometric mean {statistics.geometric_mean(ratios):.3f}, greatest {max(ratios):.3f}.")
    print("Goal: all under 0.1.")
    return all(ratio < 0.1 for ratio in ratios)
