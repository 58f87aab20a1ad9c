"""`tools/accuracy sound`: intact environments on a host that has all that they need."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from harness import markdown
from harness.accuracy import environments, plug_ins, scoring
from harness.accuracy.misses import Ledger
from harness.accuracy.prediction import Prediction
from harness.accuracy.scoring import Share
from harness.userlands import pythons, real_import, wheels
from harness.userlands.catalog import Package
from harness.userlands.real_import import Truth

_IMPORTS = Truth("loads")


@dataclass(frozen=True)
class _Answer:
    package: Package
    with_import: Prediction
    without_import: Prediction
    loaded: set[Path]
    unseen: set[Path]
    plug_ins: set[Path]
    # The real imports of the modules that are said to fail without --import.
    accused: Mapping[str, Truth]

    @property
    def miss_without_import(self) -> str | None:
        """A sound environment may fail only for a native file that really does not load."""
        outcomes = {truth.outcome for truth in self.accused.values()}
        if self.without_import.verdict != "fails" or not outcomes or "loads" in outcomes:
            return scoring.wrong_verdict(_IMPORTS, self.without_import)
        return "not a native failure" if "python" in outcomes else None


def run(names: Sequence[str], hostfit: Path, jobs: int, ledger: Ledger) -> None:
    """Prints the disagreements and the table."""
    answers = []
    with ThreadPoolExecutor(jobs) as pool:
        for answer in pool.map(lambda each: _ask(hostfit, each), environments.sound_packages(names, pool)):
            answers.append(answer)
            _record(answer, ledger)

    def seen(files: Callable[[_Answer], set[Path]]) -> Share:
        counts = [(len(files(answer) - answer.unseen), len(files(answer))) for answer in answers]
        return Share(sum(part for part, _ in counts), sum(whole for _, whole in counts))

    def share(holds: Callable[[_Answer], bool]) -> Share:
        return Share(sum(map(holds, answers)), len(answers))

    accused = [truth.outcome for answer in answers for truth in answer.accused.values()]
    rows = [
        ["Native files really loaded that are in `--tree`", seen(lambda each: each.loaded)],
        ["... with the plug-in tables' files set aside", seen(lambda each: each.loaded - each.plug_ins)],
        ["False fails", share(lambda each: each.with_import.verdict in ("fails", "error"))],
        ["Unknown", share(lambda each: each.with_import.verdict == "unknown")],
        [
            "Without `--import`: false fails",
            share(lambda each: each.miss_without_import not in (None, "unknown")),
        ],
        ["Without `--import`: unknown", share(lambda each: each.miss_without_import == "unknown")],
        [
            "Without `--import`: modules said to fail that really do not load",
            Share(accused.count("loader"), len(accused)),
        ],
    ]
    print(markdown.table([f"Sound, {len(answers)} environments", "hostfit"], rows), end="")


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
    unseen = loaded - on_this_machine(with_import.tree)
    accused = {
        module: real_import.of_modules([module], package.key, lambda: wheels.environment(package), userland)
        for module in without_import.failing_modules
    }
    return _Answer(package, with_import, without_import, loaded, unseen, plug_ins.among(loaded), accused)


def _record(answer: _Answer, ledger: Ledger) -> None:
    name = answer.package.name
    ledger.record(name, scoring.wrong_verdict(_IMPORTS, answer.with_import), "imports", answer.with_import)
    if answer.unseen:
        real = f"also loads {' '.join(sorted(path.name for path in answer.unseen))}"
        ledger.record(name, "unseen files", real, answer.with_import)
    real = "; ".join(f"{module}: {truth}" for module, truth in answer.accused.items()) or "imports"
    ledger.record(f"{name}, without --import", answer.miss_without_import, real, answer.without_import)
