"""Runs cases on two programs, and prints where they differ."""

import difflib
import resource
import shlex
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from harness import cache, markdown
from harness.accuracy.unchanged import answers
from harness.accuracy.unchanged.answers import Answer
from harness.programs import Revision

# A case that both programs refuse is identical and shows nothing, so it is pointed out.
_NO_ANSWER = 2
_DIFF_LINES = 24
_LINE_WIDTH = 200
# difflib is quadratic, and a report can have a hundred thousand lines.
_COMPARED_LINES = 400


@dataclass(frozen=True)
class Case:
    title: str
    arguments: Sequence[str | Path]
    # Each is added to the arguments, for one run.
    forms: Sequence[Sequence[str]] = ((), ("--format=json",))
    reads_host: bool = False  # so an old answer may be out of date

    def command_lines(self) -> list[list[str]]:
        return [[*map(str, self.arguments), *form] for form in self.forms]


class Outcome(Enum):
    IDENTICAL = "identical"
    TEXT_CHANGED = "text changed"
    VERDICT_MOVED = "verdict moved"


def run(suites: dict[str, list[Case]], old: Revision, new: Path, ignored: Collection[str], jobs: int) -> int:
    """Prints each difference and a summary. Returns 1 if there is any."""
    counts: dict[str, Counter[Outcome]] = defaultdict(Counter)
    seconds = {}
    with ThreadPoolExecutor(jobs) as pool:
        for suite, cases in suites.items():
            cache.progress(f"comparing {len(cases)} cases of {suite}")
            start = _processor_seconds()
            compared = pool.map(lambda case: _compare(case, old, new, ignored), cases)
            for case, (outcome, details) in zip(cases, compared, strict=True):
                counts[suite][outcome] += 1
                if details:
                    print(
                        f"{outcome.value} ({suite}): {case.title}",
                        *details,
                        sep="\n  ",
                        end="\n\n",
                        flush=True,
                    )
            seconds[suite] = _processor_seconds() - start

    total = sum(counts.values(), Counter[Outcome]())
    seconds["All"] = sum(seconds.values())
    rows = [
        [suite, count.total(), *(count[outcome] for outcome in Outcome), f"{seconds[suite]:.0f}"]
        for suite, count in (counts | {"All": total}).items()
    ]
    header = [
        f"Against {old.short}",
        "Cases",
        *(outcome.value.capitalize() for outcome in Outcome),
        "CPU seconds",
    ]
    print(markdown.table(header, rows), end="")
    return 0 if total[Outcome.IDENTICAL] == total.total() else 1


def _processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _compare(case: Case, old: Revision, new: Path, ignored: Collection[str]) -> tuple[Outcome, list[str]]:
    moves: list[str] = []
    details: list[str] = []
    for arguments in case.command_lines():
        before = answers.ask(old.program, arguments) if case.reads_host else answers.recall(old, arguments)
        after = answers.ask(new, arguments)
        if before.status == _NO_ANSWER:
            cache.progress(f"{old.short} could not answer for {case.title}: {before.stderr.strip()}")
        if before == after:
            continue
        moves += _moves(before, after)
        before, after = before.without(ignored), after.without(ignored)
        if before != after:
            details.append(f"reproduce: {shlex.join([str(new), *arguments])}")
            details += _diff("stdout", before.stdout, after.stdout, old.short)
            details += _diff("stderr", before.stderr, after.stderr, old.short)
            details += _diff("written file", before.written, after.written, old.short)
    if moves:
        return Outcome.VERDICT_MOVED, [*dict.fromkeys(moves), *details]
    return Outcome.TEXT_CHANGED if details else Outcome.IDENTICAL, details


def _moves(before: Answer, after: Answer) -> Iterator[str]:
    if before.status != after.status:
        yield f"exit status: {before.status} -> {after.status}"
    old, new = before.verdicts(), after.verdicts()
    for name in old | new:
        if old.get(name) != new.get(name):
            yield f"{name}: {old.get(name, 'no result')} -> {new.get(name, 'no result')}"


def _diff(stream: str, before: str, after: str, revision: str) -> list[str]:
    """The start of a unified diff, from just above the first line that differs."""
    if before == after:
        return []
    if "\0" in before or "\0" in after:
        return [f"{stream} is binary, and differs"]
    old, new = before.split("\n"), after.split("\n")
    first = next(
        (at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new))
    )
    start = max(first - 2, 0)
    window = slice(start, start + _COMPARED_LINES)
    old_title, new_title = (
        f"{stream} of {side}, from line {start + 1}" for side in (revision, "this program")
    )
    lines = list(difflib.unified_diff(old[window], new[window], old_title, new_title, n=2, lineterm=""))
    shown = [line[:_LINE_WIDTH].encode(errors="backslashreplace").decode() for line in lines[:_DIFF_LINES]]
    return [*shown, "..."] if len(lines) > _DIFF_LINES else shown
