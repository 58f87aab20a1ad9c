"""Puts every case to both programs, and prints the differences and the table."""

import fnmatch
import functools
import shlex
import shutil
import signal
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from harness import cache, markdown, programs
from harness.accuracy.locks import (
    installers,
    judges,
    locker_cases,
    prediction,
    public_cases,
    real_wheel_cases,
    requirement_cases,
    server,
    uv_cases,
)
from harness.accuracy.locks.case import Answer, Case
from harness.accuracy.scoring import Share

# Each kind of random project, with its number of seeds. The lockers take seconds for each.
_SEEDED: dict[str, tuple[Callable[[int], Iterator[Case]], int]] = {
    "project": (uv_cases.projects, 24),
    "script": (uv_cases.scripts, 10),
    "pylock": (uv_cases.pylocks, 12),
    "uv-requirements": (requirement_cases.by_uv, 24),
    "pip-requirements": (requirement_cases.by_pip, 24),
    "poetry": (functools.partial(locker_cases.cases, "poetry"), 5),
    "pdm": (functools.partial(locker_cases.cases, "pdm"), 5),
    "pipenv": (functools.partial(locker_cases.cases, "pipenv"), 4),
}


def run(hostfit: Path, seeds: int | None, patterns: Sequence[str], serve: bool) -> int:
    """Returns 1 if any answer differs. With `serve`, the indexes stay up until it is interrupted."""
    programs.require(hostfit)
    outcomes: dict[str, list[tuple[Case, Answer, bool]]] = defaultdict(list)
    with server.running():
        for kind, case in _cases(seeds, patterns):
            real, ours = judges.answer(case), prediction.answer(hostfit, case)
            agrees = ours.agrees_with(real)
            outcomes[kind].append((case, real, agrees))
            if not agrees:
                print(_difference(hostfit, case, ours, real), flush=True)
        if not outcomes:
            raise cache.HarnessError("no case has such a name")
        everything = [outcome for some in outcomes.values() for outcome in some]
        rows = [_row(kind, some) for kind, some in [*outcomes.items(), ("all", everything)]]
        header = ["Kind", "Projects", "The same wheels and builds", "Refusals shared", "All"]
        print(markdown.table(header, rows), end="", flush=True)
        differs = not all(agrees for _, _, agrees in everything)
        if serve:
            cache.progress(f"serving on {server.ORIGIN} until interrupted")
            signal.signal(signal.SIGINT, lambda *_: None)
            signal.pause()
        elif differs:
            cache.progress("To try those commands, keep the indexes up: --case NAME --serve")
    return int(differs)


def _cases(seeds: int | None, patterns: Sequence[str]) -> Iterator[tuple[str, Case]]:
    """A case is named KIND-PROJECT/..., and a pattern matches its leading parts."""
    projects: list[tuple[str, object, Callable[[], Iterator[Case]]]] = [
        (kind, seed, functools.partial(make, seed))
        for kind, (make, count) in _SEEDED.items()
        for seed in range(1, (count if seeds is None else seeds) + 1)
    ]
    projects += [
        ("public", name, functools.partial(public_cases.cases, name)) for name in public_cases.PROJECTS
    ]
    projects += [
        ("real", name, functools.partial(real_wheel_cases.cases, name)) for name in real_wheel_cases.PROJECTS
    ]

    def wanted(name: str) -> bool:
        return any(
            all(map(fnmatch.fnmatchcase, name.split("/"), pattern.split("/")))
            for pattern in patterns or ["*"]
        )

    for kind, project, make_cases in projects:
        if wanted(f"{kind}-{project}"):
            named = (replace(case, name=f"{kind}-{project}/{case.name}") for case in make_cases())
            yield from ((kind, case) for case in named if wanted(case.name))


def _row(kind: str, outcomes: Sequence[tuple[Case, Answer, bool]]) -> list[object]:
    installs = [agrees for _, real, agrees in outcomes if real.refusal is None]
    refusals = [agrees for _, real, agrees in outcomes if real.refusal is not None]
    projects = {case.name.split("/")[0] for case, _, _ in outcomes}
    return [
        kind,
        len(projects),
        *(Share(sum(some), len(some)) for some in (installs, refusals, installs + refusals)),
    ]


def _difference(hostfit: Path, case: Case, ours: Answer, real: Answer) -> str:
    # A copy, since the real installer will write there.
    folder = cache.directory() / "locks/differences" / case.name.replace("/", ",").replace(":", "-")
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(case.project, folder)
    path = f"PATH={shlex.quote(str(installers.program_folder()))}:$PATH"
    lines = [
        case.name,
        f"  hostfit:   {_describe(ours, real)}",
        f"  installer: {_describe(real, ours)}",
        f"    cd {shlex.quote(str(folder / case.within))}",
        f"    {path} {case.shell_line(prediction.command(hostfit, case))}",
        f"    {case.shell_line(case.command)}",
    ]
    return "\n".join(lines)


def _describe(answer: Answer, other: Answer) -> str:
    if answer.fault is not None:
        return answer.fault
    if answer.refusal is not None:
        return f"refuses: {answer.refusal}"
    words = f"takes {len(answer.wheels)} wheels and builds {len(answer.built)}"
    if other.fault is not None or other.refusal is not None:
        return words
    alone = [
        *sorted(set(answer.wheels) - set(other.wheels)),
        *(f"{name} (built)" for name in sorted(set(answer.built) - set(other.built))),
    ]
    return f"{words}; it alone has {', '.join(alone)}" if alone else words
