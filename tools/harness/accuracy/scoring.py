"""Holds predictions against real imports, and counts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

from harness.accuracy.prediction import Prediction
from harness.userlands.catalog import Package
from harness.userlands.real_import import Truth
from harness.userlands.roots import Userland

_CAUGHT_GOAL = 0.98
_UNKNOWN_GOAL = 0.03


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
    unknown: Share
    errors: Share
    python_errors_called_fails: Share

    @classmethod
    def of(cls, answers: Sequence[tuple[Case, Prediction]]) -> Self:
        def share(among: Callable[[Case], bool], verdict: str) -> Share:
            verdicts: list[str] = [predicted.verdict for case, predicted in answers if among(case)]
            return Share(verdicts.count(verdict), len(verdicts))

        failures = [(case, predicted) for case, predicted in answers if _loader_fails(case)]
        return cls(
            false_fails=share(lambda case: case.truth.outcome == "loads", "fails"),
            caught=share(_loader_fails, "fails"),
            caught_by_tag_too=share(lambda case: _loader_fails(case) and case.tag_refuses, "fails"),
            caught_beyond_tag=share(lambda case: _loader_fails(case) and not case.tag_refuses, "fails"),
            same_line=Share(sum(fault(*answer) is None for answer in failures), len(failures)),
            unknown=share(lambda _: True, "unknown"),
            errors=share(lambda _: True, "error"),
            python_errors_called_fails=share(lambda case: case.truth.outcome == "python", "fails"),
        )

    @property
    def meets_goal(self) -> bool:
        return (
            self.false_fails.part == 0
            and self.errors.part == 0
            and self.same_line.part >= _CAUGHT_GOAL * self.same_line.whole
            and self.unknown.part <= _UNKNOWN_GOAL * self.unknown.whole
        )


def fault(case: Case, predicted: Prediction) -> str | None:
    """The kind of disagreement, if there is one."""
    if predicted.verdict in ("error", "unknown"):
        return predicted.verdict
    if case.truth.outcome == "loads":
        return "false fail" if predicted.verdict == "fails" else None
    if case.truth.outcome == "python":
        return None  # not the loader's doing, so neither answer is wrong
    if predicted.verdict == "loads":
        return "missed"
    return None if predicted.has_line(case.truth.loader_lines) else "other line"


def _loader_fails(case: Case) -> bool:
    return case.truth.outcome == "loader"
