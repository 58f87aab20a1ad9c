"""`tools/accuracy cpu`: predictions for old CPUs, against what really happens under qemu-user."""

import tempfile
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness import cache, markdown, programs
from harness.accuracy import arm_wheels, cpu_fixtures, march_builds, march_modules, prediction
from harness.accuracy.cpu_fixtures import Behaviour, Fixture
from harness.accuracy.prediction import Prediction
from harness.accuracy.scoring import Share
from harness.userlands import catalog, pythons, real_import, wheels
from harness.userlands.real_import import Truth

SUITES = ("fixtures", "modules", "packages", "releases", "imports", "arm")
_USERLAND = "debian-12"
_OLD_MODELS = ("core2duo", "Nehalem")
# These are also imported on the newer models. opencv-python itself needs libraries that the userland lacks.
_ON_ALL_MODELS = {*catalog.REFERENCE, "opencv-python-headless", "torch"}
_CAUGHT_GOAL = 0.9


def run(suites: Sequence[str], packages: Sequence[str], hostfit: Path, jobs: int) -> int:
    """Prints the disagreements and the tables. Returns 1 if a goal is missed."""
    programs.require(hostfit)
    met = True
    with ThreadPoolExecutor(jobs) as pool:
        if "fixtures" in suites:
            met &= _score_fixtures(hostfit, pool)
        if "modules" in suites:
            met &= march_modules.score_builds(march_builds.modules(), hostfit, pool)
        if "packages" in suites:
            met &= march_modules.score_builds(march_builds.packages(), hostfit, pool)
        if "releases" in suites:
            met &= march_modules.score_releases(hostfit, pool)
        if "imports" in suites:
            met &= _score_imports(packages, hostfit, pool)
        if "arm" in suites:
            met &= arm_wheels.score(packages, hostfit, pool)
    return 0 if met else 1


def _score_fixtures(hostfit: Path, pool: ThreadPoolExecutor) -> bool:
    def compare(fixture: Fixture) -> dict[str, tuple[Behaviour, Behaviour]]:
        with tempfile.TemporaryDirectory() as folder:
            return cpu_fixtures.compare(fixture, hostfit, Path(folder))

    fixtures = cpu_fixtures.fixtures(whole=True)
    cache.progress(f"building and running {len(fixtures)} fixtures")
    runs: Counter[tuple[str, str]] = Counter()
    agreed: Counter[tuple[str, str]] = Counter()
    for fixture, answers in zip(fixtures, pool.map(compare, fixtures), strict=True):
        for model, (real, predicted) in answers.items():
            kind = "Fail at load" if real.failure else "Crash in use" if real.crashes_in_use else "Work"
            runs[model, kind] += 1
            agreed[model, kind] += real == predicted
            if real != predicted:
                print(f"{fixture} on {model}\n  really:    {real}\n  predicted: {predicted}\n", flush=True)

    kinds = ["Work", "Fail at load", "Crash in use"]
    models = [model for machine in cpu_fixtures.MACHINES.values() for model in machine.models]
    rows = [[model, *(Share(agreed[model, kind], runs[model, kind]) for kind in kinds)] for model in models]
    print(f"{len(fixtures)} fixtures. Predicted rightly, of those that really:\n")
    print(markdown.table(["CPU", *kinds], rows))
    return agreed.total() == runs.total()


@dataclass(frozen=True)
class _Answer:
    model: str
    truth: Truth
    predicted: Prediction


def _ask(package: catalog.Package, model: str, hostfit: Path) -> _Answer:
    userland = pythons.userland_with_python(_USERLAND)
    truth = real_import.in_userland(package, userland, model)
    arguments = [str(wheels.site_packages(package)), "--ignore-tags", "--cpu", cpu_fixtures.X86.models[model]]
    arguments += [word for module in package.modules for word in ("--import", module)]
    predicted = prediction.ask_hostfit(hostfit, [*arguments, *pythons.target_options(userland)])
    if (truth.outcome == "loads") == (predicted.verdict == "fails") or predicted.verdict == "error":
        fault = (
            "missed"
            if truth.outcome != "loads"
            else "false fail"
            if predicted.verdict == "fails"
            else "error"
        )
        print(
            prediction.disagreement(f"{fault}: {package.name} on {model}", str(truth), predicted),
            end="",
            flush=True,
        )
    return _Answer(model, truth, predicted)


def _score_imports(names: Sequence[str], hostfit: Path, pool: ThreadPoolExecutor) -> bool:
    userland = pythons.userland_with_python(_USERLAND)
    # What fails on this machine's own CPU too says nothing about old ones.
    packages = [catalog.build(name) for name in names]
    packages = [each for each in packages if real_import.in_userland(each, userland).outcome == "loads"]
    cases = [
        (package, model)
        for model in cpu_fixtures.X86.models
        for package in packages
        if model in _OLD_MODELS or package.name in _ON_ALL_MODELS
    ]
    answers = list(pool.map(lambda case: _ask(case[0], case[1], hostfit), cases))

    def shares(group: Sequence[_Answer]) -> list[Share]:
        working = [each.predicted.verdict for each in group if each.truth.outcome == "loads"]
        dying = [each for each in group if each.truth.outcome != "loads"]
        return [
            Share(working.count("fails"), len(working)),
            Share(sum(each.predicted.verdict == "fails" for each in dying), len(dying)),
            Share(sum(each.predicted.has_line(each.truth.loader_lines) for each in dying), len(dying)),
        ]

    rows = [
        [model, *shares([each for each in answers if each.model == model])]
        for model in cpu_fixtures.X86.models
    ]
    print(f"{len(packages)} packages that import on {_USERLAND} with this machine's CPU:\n")
    print(
        markdown.table(
            ["CPU", "False fails", "Deaths predicted", "... with the same line"],
            [*rows, ["All", *shares(answers)]],
        )
    )
    false_fails, caught, _ = shares(answers)
    has_errors = any(each.predicted.verdict == "error" for each in answers)
    return false_fails.part == 0 and caught.part >= _CAUGHT_GOAL * caught.whole and not has_errors
