"""`tools/accuracy skew` and `aged`: real packages beside releases that they were not made for."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import markdown
from harness.accuracy import environments, scoring
from harness.accuracy.misses import Ledger
from harness.accuracy.prediction import Prediction
from harness.accuracy.scoring import Share
from harness.userlands import pythons, real_import, wheels
from harness.userlands.installs import Install
from harness.userlands.real_import import Truth


def run(title: str, installs: Sequence[Install], hostfit: Path, jobs: int, ledger: Ledger) -> None:
    """Prints the disagreements and the table."""
    wheels.download(wheel for each in installs for wheel in each.wheels)
    answers = []
    with ThreadPoolExecutor(jobs) as pool:
        tried = pool.map(lambda each: _try(each, hostfit), installs)
        for install, (truth, predicted) in zip(installs, tried, strict=True):
            answers.append((truth, predicted))
            ledger.record(install.name, scoring.miss(truth, predicted), str(truth), predicted)

    caught = [answer for answer in answers if answer[0].outcome != "loads" and answer[1].verdict == "fails"]
    same_line = Share(sum(scoring.miss(*answer) is None for answer in caught), len(caught))
    rows = [
        ["The import fails, and hostfit does not pass it", scoring.failing(answers, "fails", "unknown")],
        ["... and says that it fails", scoring.failing(answers, "fails")],
        ["... of those, with the same error line", same_line],
        ["... and says unknown", scoring.failing(answers, "unknown")],
        ["The import works, and hostfit says it fails", scoring.working(answers, "fails", "error")],
        ["The import works, and hostfit says unknown", scoring.working(answers, "unknown")],
    ]
    print(markdown.table([f"{title}, {len(installs)} environments", "hostfit"], rows), end="")


def _try(install: Install, hostfit: Path) -> tuple[Truth, Prediction]:
    venv = wheels.install(install.key, install.wheels)
    truth = real_import.of_modules(install.modules, install.key, lambda: venv, environments.userland())
    return truth, environments.ask(hostfit, venv / pythons.SITE_PACKAGES, install.modules)
