"""`tools/accuracy sabotage`: breaks one loaded file or removes one distribution, and really imports."""

import random
import shutil
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness import cache, markdown
from harness.accuracy import damage, environments, prediction, scoring
from harness.accuracy.misses import Ledger
from harness.accuracy.prediction import Prediction
from harness.userlands import catalog, pythons, real_import, wheels
from harness.userlands.catalog import Package
from harness.userlands.real_import import Truth

_REMOVAL = "uninstall"
_SHARE_OF_REMOVALS = 1 / 3
_OUTSIDE = "without --import"
_INSIDE = "without --import, in an image"


@dataclass(frozen=True)
class _Trial:
    package: Package
    harm: str
    victim: str  # relative to site-packages

    def __str__(self) -> str:
        return f"{self.package.name}: {self.harm} {self.victim}"

    @property
    def harms_a_public_module(self) -> bool:
        parts = [part for module in self.package.modules for part in module.split(".")]
        return self.harm != _REMOVAL and not any(part.startswith("_") for part in parts)


@dataclass(frozen=True)
class _Result:
    trial: _Trial
    truth: Truth
    with_import: Prediction
    # Asked only if a public module fails. Otherwise the one real import does not tell the right answer.
    without_import: Mapping[str, Prediction]


def run(names: Sequence[str], seed: int, trials_each: int, hostfit: Path, jobs: int, ledger: Ledger) -> None:
    """Prints the disagreements and the table."""
    results = []
    with ThreadPoolExecutor(jobs) as pool:
        trials = [
            trial
            for package in environments.sound_packages(names, pool)
            for trial in _choose(package, seed, trials_each if package.name in catalog.NATIVE else 1)
        ]
        for result in pool.map(lambda trial: _try(trial, hostfit), trials):
            results.append(result)
            _record(result, ledger)

    answers = [(result.truth, result.with_import) for result in results]
    rows = [
        ["The import fails, and hostfit says so", scoring.failing(answers, "fails")],
        ["The import fails, and hostfit says unknown", scoring.failing(answers, "unknown", "error")],
        ["The import fails, and hostfit passes it", scoring.failing(answers, "loads")],
        ["The import survives, and hostfit says it fails", scoring.working(answers, "fails", "error")],
        ["The import survives, and hostfit says unknown", scoring.working(answers, "unknown")],
    ]
    for way, where in ((_OUTSIDE, "outside"), (_INSIDE, "inside")):
        answers = [(each.truth, each.without_import[way]) for each in results if each.without_import]
        title = f"Without `--import`: a public module's broken file fails, {where} an image"
        rows.append([title, scoring.failing(answers, "fails")])
    print(markdown.table([f"Sabotage, {len(results)} trials", "hostfit"], rows), end="")


def _record(result: _Result, ledger: Ledger) -> None:
    cases = {str(result.trial): result.with_import}
    cases |= {f"{result.trial}, {way}": predicted for way, predicted in result.without_import.items()}
    for case, predicted in cases.items():
        ledger.record(case, scoring.wrong_verdict(result.truth, predicted), str(result.truth), predicted)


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
    with_import = environments.ask(hostfit, venv, modules)
    without_import = {}
    if trial.harms_a_public_module and truth.outcome != "loads":
        without_import = {_OUTSIDE: environments.ask(hostfit, venv, []), _INSIDE: _ask_inside(hostfit, venv)}
    # One that hostfit gets wrong is kept, so that the printed command can be run.
    if not any(scoring.wrong_verdict(truth, each) for each in (with_import, *without_import.values())):
        shutil.rmtree(venv)
    return _Result(trial, truth, with_import, without_import)


def _ask_inside(hostfit: Path, venv: Path) -> Prediction:
    """A root folder that is given alone is judged as an image is."""

    def make(root: Path) -> None:
        cache.link_tree(environments.userland().root, root)
        cache.link_tree(venv, root / real_import.VENV.lstrip("/"))

    root = cache.entry(f"sabotaged/{venv.name}+root", make)
    predicted = prediction.ask_hostfit(hostfit, [root, "--ignore-tags", "--cpu=host"])
    if predicted.verdict == "fails":
        shutil.rmtree(root)
    return predicted
