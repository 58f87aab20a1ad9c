"""`tools/accuracy imports`: real imports of popular packages in real userlands, against the predictions."""

import functools
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness import cache, markdown, programs
from harness.accuracy import prediction, rivals, scoring
from harness.accuracy.misses import Ledger
from harness.accuracy.prediction import Prediction
from harness.accuracy.scoring import Case, Score
from harness.userlands import catalog, pythons, real_import, roots, wheels
from harness.userlands.catalog import Package
from harness.userlands.roots import Userland

USERLANDS = (
    "glibc-2.17",
    "glibc-2.28",
    "debian-11",
    "debian-12",
    "debian-13",
    roots.EQUIPPED,
    "musl",
    "musl-1.2.5",
)
JUDGES = {
    "hostfit": "hostfit --import",
    "hostfit-whole": "hostfit, no --import",
    "tag": "Wheel tag",
    "ldd": "ldd -r",
    "auditwheel": "auditwheel show",
}
_RIVALS = {"tag": rivals.tag, "ldd": rivals.ldd, "auditwheel": rivals.auditwheel}
_ROWS = {
    "false_fails": "False fails",
    "false_passes": "False passes",
    "caught": "Loader failures caught",
    "caught_by_tag_too": "... of those that the tag predicts",
    "caught_beyond_tag": "... of the rest",
    "same_line": "... with the same error line",
    "unknown": "Unknown",
    "errors": "Could not answer",
    "python_errors_called_fails": "Other failures called fails",
}


@dataclass(frozen=True)
class Selection:
    packages: Sequence[str]
    userlands: Sequence[str]
    judges: Sequence[str]


def run(selection: Selection, hostfit: Path, jobs: int, ledger: Ledger) -> None:
    """Prints the disagreements and the tables. Only hostfit with --import is held to the known misses."""
    if any(judge not in _RIVALS for judge in selection.judges):
        programs.require(hostfit)
    scores = {}
    with ThreadPoolExecutor(jobs) as pool:
        cases = list(pool.map(lambda pair: _observe(*pair), _pairs(selection)))
        for judge in selection.judges:
            cache.progress(f"asking {JUDGES[judge]} about {len(cases)} cases")
            answers = list(zip(cases, pool.map(_asker(judge, hostfit), cases), strict=True))
            scores[judge] = Score.of(answers)
            if judge == "hostfit":
                for case, predicted in answers:
                    ledger.record(str(case), _miss(case, predicted), str(case.truth), predicted)
            elif judge == "hostfit-whole":
                _print_wrong_verdicts(judge, answers)
    print(_truth_table(cases), _score_table(scores), sep="\n", end="")


def _pairs(selection: Selection) -> list[tuple[Package, Userland]]:
    userlands = [pythons.userland_with_python(name) for name in selection.userlands]
    pairs = [
        (package, userland)
        for package in catalog.packages()
        for userland in userlands
        if package.name in selection.packages and package.libc == userland.libc
    ]
    if not pairs:
        raise cache.HarnessError("none of these packages has a build for these userlands")
    wheels.download(wheel for package, _ in pairs for wheel in package.wheels)
    return pairs


def _observe(package: Package, userland: Userland) -> Case:
    tag_refuses = rivals.tag(package, userland).verdict == "fails"
    return Case(package, userland, real_import.in_userland(package, userland), tag_refuses)


def _asker(judge: str, hostfit: Path) -> Callable[[Case], Prediction]:
    if judge in _RIVALS:
        return lambda case: _RIVALS[judge](case.package, case.userland)
    return functools.partial(_ask_hostfit, hostfit, with_import=judge == "hostfit")


def _ask_hostfit(hostfit: Path, case: Case, with_import: bool) -> Prediction:
    arguments = [str(wheels.site_packages(case.package)), "--ignore-tags"]
    if with_import:
        arguments += [word for module in case.package.modules for word in ("--import", module)]
    # The real import ran on this CPU, and a root has none of its own.
    return prediction.ask_hostfit(hostfit, [*arguments, *pythons.target_options(case.userland), "--cpu=host"])


def _miss(case: Case, predicted: Prediction) -> str | None:
    # Where a package words its own error for an absent library, hostfit names the library instead.
    judge = scoring.wrong_verdict if case.truth.outcome == "python" else scoring.miss
    return judge(case.truth, predicted)


def _print_wrong_verdicts(judge: str, answers: Sequence[tuple[Case, Prediction]]) -> None:
    # Without --import, any module of the environment may rightly supply the first error.
    for case, predicted in answers:
        if kind := scoring.wrong_verdict(case.truth, predicted):
            title = f"{kind} ({JUDGES[judge]}): {case}"
            print(prediction.disagreement(title, str(case.truth), predicted), end="", flush=True)


def _truth_table(cases: Sequence[Case]) -> str:
    def row(title: str, group: Sequence[Case]) -> list[object]:
        outcomes = Counter(case.truth.outcome for case in group)
        by_tag = sum(case.tag_refuses for case in group if case.truth.outcome == "loader")
        return [title, len(group), outcomes["loads"], by_tag, outcomes["loader"] - by_tag, outcomes["python"]]

    rows = []
    for userland in dict.fromkeys(case.userland for case in cases):
        version = ".".join(map(str, userland.glibc_version or ()))
        title = f"{userland.name} (glibc {version})" if version not in userland.name else userland.name
        rows.append(row(title, [case for case in cases if case.userland == userland]))
    rows.append(row(f"All, {len({case.package.name for case in cases})} packages", cases))
    header = ["Userland", "Cases", "Import", "Loader fails, as the tag predicts", "Loader fails otherwise"]
    return markdown.table([*header, "Other failures"], rows)


def _score_table(scores: Mapping[str, Score]) -> str:
    rows = [
        [title]
        + [
            "not scored" if field == "same_line" and judge != "hostfit" else getattr(score, field)
            for judge, score in scores.items()
        ]
        for field, title in _ROWS.items()
    ]
    return markdown.table(["", *(JUDGES[judge] for judge in scores)], rows)
