"""`tools/accuracy sabotage`: breaks one loaded file or removes one distribution, and really imports."""

import random
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness import cache, markdown
from harness.accuracy import damage, environments, prediction
from harness.accuracy.prediction import Prediction
from harness.accuracy.scoring import Share
from harness.userlands import pythons, real_import, wheels
from harness.userlands.catalog import Package
from harness.userlands.real_import import Truth

_FAILS_GOAL = 0.95
_REMOVAL = "uninstall"
_SHARE_OF_REMOVALS = 1 / 3


@dataclass(frozen=True)
class _Trial:
    package: Package
    harm: str
    victim: str  # relative to site-packages

    def __str__(self) -> str:
        return f"{self.package.name}: {self.harm} {self.victim}"


@dataclass(frozen=True)
class _Result:
    trial: _Trial
    truth: Truth
    predicted: Prediction

    @property
    def really_fails(self) -> bool:
        return self.truth.outcome != "loads"

    @property
    def is_right(self) -> bool:
        return self.predicted.verdict == ("fails" if self.really_fails else "loads")


def run(names: Sequence[str], seed: int, trials_each: int, hostfit: Path, jobs: int) -> int:
    """Prints the disagreements and the table. Returns 1 if a goal is missed."""
    with ThreadPoolExecutor(jobs) as pool:
        packages = environments.sound_packages(names, pool)
        trials = [trial for package in packages for trial in _choose(package, seed, trials_each)]
        results = []
        for result in pool.map(lambda trial: _try(trial, hostfit), trials):
            results.append(result)
            if not result.is_right:
                title = str(result.trial)
                print(prediction.disagreement(title, str(result.truth), result.predicted), end="", flush=True)

    def share(really_fails: bool, *verdicts: str) -> Share:
        group = [result for result in results if result.really_fails == really_fails]
        return Share(sum(result.predicted.verdict in verdicts for result in group), len(group))

    passed, caught, false_fails = share(True, "loads"), share(True, "fails"), share(False, "fails", "error")
    rows = [
        ["The import fails, and hostfit says so", caught],
        ["The import fails, and hostfit says unknown", share(True, "unknown", "error")],
        ["The import fails, and hostfit passes it", passed],
        ["The import survives, and hostfit says it fails", false_fails],
        ["The import survives, and hostfit says unknown", share(False, "unknown")],
    ]
    print(markdown.table([f"Sabotage, {len(results)} trials", "hostfit"], rows), end="")
    return 0 if passed.part == false_fails.part == 0 and caught.part >= _FAILS_GOAL * caught.whole else 1


def _choose(package: Package, seed: int, count: int) -> list[_Trial]:
    """A distribution is drawn before its file, or most trials would break NumPy or SciPy."""
    draw = random.Random(f"{seed} {package.name}")
    loaded = set(real_import.in_userland(package, environments.userland()).loaded)
    distributions = sorted(wheels.site_packages(package).glob("*.dist-info"))
    groups = [files for each in distributions if (files := sorted(loaded & set(damage.files_of(each))))]
    trials = []
    for _ in range(count):
        if not groups or (len(distributions) > 1 and draw.random() < _SHARE_OF_REMOVALS):
            trials.append(_Trial(package, _REMOVAL, draw.choice(distributions).name))
        else:
            trials.append(
                _Trial(package, draw.choice(list(damage.OF_A_FILE)), draw.choice(draw.choice(groups)))
            )
    return list(dict.fromkeys(trials))


def _try(trial: _Trial, hostfit: Path) -> _Result:
    key = f"{trial.package.key}-{cache.digest(trial.harm, trial.victim)}"

    def make(venv: Path) -> None:
        cache.link_tree(wheels.environment(trial.package), venv)
        real_import.make_venv(venv)
        harm = damage.uninstall if trial.harm == _REMOVAL else damage.OF_A_FILE[trial.harm]
        harm(venv / pythons.SITE_PACKAGES / trial.victim)

    venv = cache.entry(f"sabotaged/{key}", make)
    modules = trial.package.modules
    truth = real_import.of_modules(modules, key, lambda: venv, environments.userland())
    result = _Result(trial, truth, environments.ask(hostfit, venv, modules))
    # One that hostfit gets wrong is kept, so that the printed command can be run.
    if result.is_right:
        shutil.rmtree(venv)
    return result
