"""`tools/accuracy sound`: intact environments on a host that has all that they need."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from harness import markdown
from harness.accuracy import environments, prediction
from harness.accuracy.prediction import Prediction
from harness.accuracy.scoring import Share
from harness.userlands import pythons, real_import, wheels
from harness.userlands.catalog import Package

_SEEN_GOAL = 0.99
_UNKNOWN_GOAL = 0.02


@dataclass(frozen=True)
class _Answer:
    package: Package
    with_import: Prediction
    without_import: Prediction
    loaded: set[Path]
    unseen: set[Path]
    # Of the modules that are said to fail without --import: whether the real import does.
    confirmed: dict[str, bool]


def run(names: Sequence[str], hostfit: Path, jobs: int) -> int:
    """Prints the disagreements and the table. Returns 1 if a goal is missed."""
    with ThreadPoolExecutor(jobs) as pool:
        answers = list(pool.map(lambda each: _ask(hostfit, each), environments.sound_packages(names, pool)))
    for answer in answers:
        _print_disagreements(answer)

    verdicts = [answer.with_import.verdict for answer in answers]
    loaded = sum(len(answer.loaded) for answer in answers)
    seen = Share(loaded - sum(len(answer.unseen) for answer in answers), loaded)
    false_fails = Share(verdicts.count("fails") + verdicts.count("error"), len(answers))
    unknown = Share(verdicts.count("unknown"), len(answers))
    confirmations = [is_real for answer in answers for is_real in answer.confirmed.values()]
    doubted = sum(answer.without_import.verdict == "unknown" for answer in answers)
    rows = [
        ["Native files really loaded that are in `--tree`", seen],
        ["False fails", false_fails],
        ["Unknown", unknown],
        [
            "Without `--import`: modules said to fail that really do",
            Share(sum(confirmations), len(confirmations)),
        ],
        ["Without `--import`: unknown", Share(doubted, len(answers))],
    ]
    print(markdown.table(["Sound environments", "hostfit"], rows), end="")
    is_met = seen.part >= _SEEN_GOAL * seen.whole and unknown.part <= _UNKNOWN_GOAL * unknown.whole
    return 0 if is_met and false_fails.part == 0 and all(confirmations) else 1


def _ask(hostfit: Path, package: Package) -> _Answer:
    site_packages = wheels.site_packages(package)
    userland = environments.userland()

    def on_this_machine(paths: Sequence[str]) -> set[Path]:
        return {
            (userland.root / path[1:] if path.startswith("/") else site_packages / path).resolve()
            for path in paths
        }

    with_import = environments.ask(hostfit, site_packages, package.modules, "--tree")
    without_import = environments.ask(hostfit, site_packages, [])
    # The tree leaves out the interpreter's own modules and their libraries.
    really = real_import.in_userland(package, userland).loaded
    loaded = on_this_machine(
        [path for path in really if not PurePosixPath(path).is_relative_to(pythons.PREFIX)]
    )
    confirmed = {
        module: real_import.of_modules(
            [module], package.key, lambda: wheels.environment(package), userland
        ).outcome
        != "loads"
        for module in without_import.failing_modules
    }
    if without_import.verdict in ("fails", "error") and not confirmed:
        confirmed["no module"] = False
    return _Answer(
        package, with_import, without_import, loaded, loaded - on_this_machine(with_import.tree), confirmed
    )


def _print_disagreements(answer: _Answer) -> None:
    name = answer.package.name
    if answer.with_import.verdict != "loads":
        print(prediction.disagreement(f"{name}, with --import", "imports", answer.with_import), end="")
    if answer.unseen:
        print(f"{name}: not in the tree: {' '.join(sorted(path.name for path in answer.unseen))}\n")
    for module in (module for module, is_real in answer.confirmed.items() if not is_real):
        title = f"{name}, without --import"
        print(prediction.disagreement(title, f"{module} imports", answer.without_import), end="")
    if answer.without_import.verdict == "unknown":
        print(prediction.disagreement(f"{name}, without --import", "imports", answer.without_import), end="")
