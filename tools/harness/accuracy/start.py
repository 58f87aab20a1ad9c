"""`tools/accuracy start`: service images, sound and sabotaged, each really started."""

import shlex
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness import cache, markdown, programs
from harness.accuracy import prediction
from harness.accuracy.misses import Ledger
from harness.accuracy.prediction import Prediction
from harness.accuracy.scoring import Share
from harness.services import building, real_start, recipes, sabotages
from harness.services.image import Image
from harness.services.real_start import Start
from harness.services.recipes import Recipe


@dataclass(frozen=True)
class Case:
    recipe: Recipe
    image: Image
    sabotage: str = ""

    def __str__(self) -> str:
        return f"{self.recipe.name}, {self.sabotage}" if self.sabotage else self.recipe.name

    def folder(self) -> Path:
        """Kept, so that the printed command can be run. Its layers are shared."""
        return cache.entry(f"services/cases/{self.recipe.name}-{self.image.key}", self.image.write_folder)


@dataclass(frozen=True)
class _Result:
    case: Case
    truth: Start
    with_run: Prediction
    without_run: Prediction


def run(names: Sequence[str], seed: int, hostfit: Path, jobs: int, ledger: Ledger) -> None:
    """Prints the disagreements and the table."""
    programs.require(hostfit)
    results = []
    with ThreadPoolExecutor(jobs) as pool:
        for result in pool.map(lambda case: _try(case, hostfit), list(cases(names, seed))):
            results.append(result)
            _record(result, ledger)
    print(_table(results), end="")


def cases(names: Sequence[str], seed: int) -> Iterator[Case]:
    for name, image in building.images([recipes.ALL[name] for name in names]).items():
        recipe = recipes.ALL[name]
        if (sound := real_start.of(recipe, image)).stopped:
            raise cache.HarnessError(f"the sound image {name} does not start: {sound}\n{sound.output}")
        yield Case(recipe, image)
        for sabotage, harmed in sabotages.of(recipe, image, seed).items():
            yield Case(recipe, harmed, sabotage)


def miss(truth: Start, predicted: Prediction, *, sabotaged: bool, with_run: bool) -> str | None:
    """Without --run the question is wider: a survivor may well hold a module that cannot load."""
    if predicted.verdict == "error":
        return "error"
    if not truth.stopped and sabotaged and not with_run:
        return None
    if predicted.verdict == "unknown":
        return "unknown"
    if not truth.stopped:
        return "false fail" if predicted.verdict == "fails" else None
    if predicted.verdict == "loads":
        return "false pass"
    return "other line" if with_run and not predicted.has_line(truth.messages()) else None


def _try(case: Case, hostfit: Path) -> _Result:
    folder = case.folder()
    return _Result(
        case,
        real_start.of(case.recipe, case.image),
        prediction.ask_hostfit(hostfit, [folder, "--run", shlex.join(case.image.command)]),
        prediction.ask_hostfit(hostfit, [folder]),
    )


def _record(result: _Result, ledger: Ledger) -> None:
    for with_run, predicted in ((True, result.with_run), (False, result.without_run)):
        kind = miss(result.truth, predicted, sabotaged=bool(result.case.sabotage), with_run=with_run)
        name = str(result.case) if with_run else f"{result.case}, without --run"
        ledger.record(name, kind, str(result.truth), predicted)


def _table(results: Sequence[_Result]) -> str:
    def given(answers: Sequence[tuple[Start, Prediction]], *verdicts: str) -> Share:
        return Share(sum(predicted.verdict in verdicts for _, predicted in answers), len(answers))

    def column(with_run: bool) -> dict[str, object]:
        answers = [(each, (each.truth, each.with_run if with_run else each.without_run)) for each in results]
        sound = [answer for each, answer in answers if not each.case.sabotage]
        stops = [answer for each, answer in answers if each.truth.stopped]
        survivors = [answer for each, answer in answers if each.case.sabotage and not each.truth.stopped]
        caught = [
            predicted.has_line(truth.messages()) for truth, predicted in stops if predicted.verdict == "fails"
        ]
        scored = with_run or None
        return {
            "A sound image, and hostfit says it fails": given(sound, "fails", "error"),
            "A sound image, and hostfit says unknown": given(sound, "unknown"),
            "The start is stopped, and hostfit passes it": given(stops, "loads"),
            "The start is stopped, and hostfit says unknown": given(stops, "unknown", "error"),
            "The start is stopped, and hostfit says it fails": given(stops, "fails"),
            "... of those, with the real error line": Share(sum(caught), len(caught)),
            "The start survives, and hostfit says it fails": scored and given(survivors, "fails", "error"),
            "The start survives, and hostfit says unknown": scored and given(survivors, "unknown"),
        }

    with_run, without_run = column(True), column(False)
    rows = [[title, share, without_run[title] or "not scored"] for title, share in with_run.items()]
    trials = sum(bool(each.case.sabotage) for each in results)
    title = f"Start, {len(results) - trials} images and {trials} sabotages"
    return markdown.table([title, "hostfit --run", "hostfit, no --run"], rows)
