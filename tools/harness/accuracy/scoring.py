"""Holds predictions against real imports, and counts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

from harness.accuracy.prediction import Prediction
from harness.userlands.catalog import Package
from harness.userlands.real_import import Truth
from harness.userlands.roots import Userland

Answer = tuple[Truth, Prediction]


@dataclass(frozen=True)
class Case:
    package: Package
    userland: Userland
    truth: Truth
    tag_refuses: bool

    def __str__(self) -> str:
        return f"{self.package.name} on {self.userland.name}"


@dataclass(frozen=True)
class Share:
    part: int
    whole: int

    def __str__(self) -> str:
        return f"{self.part} of {self.whole} ({self.part / self.whole:.1%})" if self.whole else "no case"


@dataclass(frozen=True)
class Score:
    false_fails: Share
    caught: Share
    caught_by_tag_too: Share
    caught_beyond_tag: Share
    same_line: Share
    false_passes: Share
    unknown: Share
    errors: Share
    python_errors_called_fails: Share

    @classmethod
    def of(cls, answers: Sequence[tuple[Case, Prediction]]) -> Self:
        def share(among: Callable[[Case], bool], verdict: str) -> Share:
            verdicts: list[str] = [predicted.verdict for case, predicted in answers if among(case)]
            return Share(verdicts.count(verdict), len(verdicts))

        failures = [(case.truth, predicted) for case, predicted in answers if _loader_fails(case)]
        return cls(
            false_fails=share(lambda case: case.truth.outcome == "loads", "fails"),
            caught=share(_loader_fails, "fails"),
            caught_by_tag_too=share(lambda case: _loader_fails(case) and case.tag_refuses, "fails"),
            caught_beyond_tag=share(lambda case: _loader_fails(case) and not case.tag_refuses, "fails"),
            same_line=Share(sum(miss(*answer) is None for answer in failures), len(failures)),
            false_passes=share(lambda case: case.truth.outcome != "loads", "loads"),
            unknown=share(lambda _: True, "unknown"),
            errors=share(lambda _: True, "error"),
            python_errors_called_fails=share(lambda case: case.truth.outcome == "python", "fails"),
        )


def wrong_verdict(truth: Truth, predicted: Prediction) -> str | None:
    """The kind of miss, if there is one, whatever the error line."""
    if predicted.verdict in ("error", "unknown"):
        return predicted.verdict
    if truth.outcome == "loads":
        return "false fail" if predicted.verdict == "fails" else None
    return "false pass" if predicted.verdict == "loads" else None


def miss(truth: Truth, predicted: Prediction) -> str | None:
    """The kind of miss, if there is one."""
    if kind := wrong_verdict(truth, predicted):
        return kind
    first_lines = [message.strip().partition("\n")[0] for message in truth.messages]
    if truth.outcome == "loads" or predicted.has_line(truth.loader_lines or [*truth.messages, *first_lines]):
        return None
    return "other line"


def failing(answers: Sequence[Answer], *verdicts: str) -> Share:
    """Of the imports that really fail, those with one of the verdicts."""
    return _given([predicted for truth, predicted in answers if truth.outcome != "loads"], verdicts)


def working(answers: Sequence[Answer], *verdicts: str) -> Share:
    """Of the imports that really work, those with one of the verdicts."""
    return _given([predicted for truth, predicted in answers if truth.outcome == "loads"], verdicts)


def _given(predictions: Sequence[Prediction], verdicts: Sequence[str]) -> Share:
    return Share(sum(each.verdict in verdicts for each in predictions), len(predictions))


def _loader_fails(case: Case) -> bool:
    return case.truth.outcome == "loader"
