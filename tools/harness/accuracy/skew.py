"""`tools/accuracy skew`: pairs of real packages, at versions that match and at versions that do not."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import markdown
from harness.accuracy import environments, prediction
from harness.accuracy.prediction import Prediction
from harness.accuracy.scoring import Share
from harness.userlands import pairs, pythons, real_import, wheels
from harness.userlands.pairs import Install
from harness.userlands.real_import import Truth

_CAUGHT_GOAL = 0.9


def run(names: Sequence[str], hostfit: Path, jobs: int) -> int:
    """Prints the disagreements and the table. Returns 1 if a goal is missed."""
    installs = [each for each in pairs.installs() if not names or each.pair.package_name in names]
    wheels.download(wheel for each in installs for wheel in each.wheels)
    failing: list[str] = []
    working: list[str] = []
    with ThreadPoolExecutor(jobs) as pool:
        answers = pool.map(lambda each: _try(each, hostfit), installs)
        for install, (truth, predicted) in zip(installs, answers, strict=True):
            (working if truth.outcome == "loads" else failing).append(predicted.verdict)
            if predicted.verdict != ("loads" if truth.outcome == "loads" else "fails"):
                print(prediction.disagreement(install.name, truth.summary, predicted), end="", flush=True)

    not_passed = Share(len(failing) - failing.count("loads"), len(failing))
    false_fails = Share(working.count("fails") + working.count("error"), len(working))
    rows = [
        ["The import fails, and hostfit does not pass it", not_passed],
        ["... and says that it fails", Share(failing.count("fails"), len(failing))],
        ["The import works, and hostfit says it fails", false_fails],
        ["The import works, and hostfit says unknown", Share(working.count("unknown"), len(working))],
    ]
    print(markdown.table([f"Version skew, {len(installs) // 2} pairs", "hostfit"], rows), end="")
    return 0 if false_fails.part == 0 and not_passed.part >= _CAUGHT_GOAL * not_passed.whole else 1


def _try(install: Install, hostfit: Path) -> tuple[Truth, Prediction]:
    modules = [install.pair.module]
    venv = wheels.install(install.key, install.wheels)
    truth = real_import.of_modules(modules, install.key, lambda: venv, environments.userland())
    return truth, environments.ask(hostfit, venv / pythons.SITE_PACKAGES, modules)
