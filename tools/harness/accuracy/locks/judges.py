"""The answers of the real installers, each taken from a real installation."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from urllib.parse import unquote

from harness import cache
from harness.accuracy.locks import installers, stand_ins
from harness.accuracy.locks.case import Answer, Case

_NEEDS_BUILD = re.compile(
    r"Distribution `([\w.-]+)[^`]*` can't be installed because it is marked as `--no-build`"
)


def answer(case: Case) -> Answer:
    def ask() -> object:
        with copy_of(case.project) as folder:
            return asdict(case.judge(case, folder))

    key = cache.digest(case.project.name, case.within, case.command, case.variables)
    return Answer(**cache.remembered(f"locks/answers/{case.project.name}/{key}", ask))


@contextmanager
def copy_of(project: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="hostfit-locks-") as scratch:
        yield Path(shutil.copytree(project, Path(scratch, "project")))


def install(case: Case, folder: Path) -> Answer:
    """For generated projects, whose sdists are the harness's own and may be built."""
    refusal = installers.refusal(_run(case, folder, case.command))
    return stand_ins.installed(folder) if refusal is None else Answer(refusal=refusal)


def sync_stand_ins(case: Case, folder: Path) -> Answer:
    """For `uv sync --frozen --no-build` of a lock whose wheels are stand-ins."""
    outcome, _ = _sync_without_building(case, folder)
    return replace(outcome, wheels=stand_ins.installed(folder).wheels)


def sync_real_wheels(case: Case, folder: Path) -> Answer:
    """Real wheels bear no mark, so their names are read from the downloads that uv logs."""
    outcome, log = _sync_without_building(case, folder, "--no-cache", "--verbose")
    return replace(outcome, wheels=sorted({unquote(name) for name in re.findall(r"/([\w.+!%-]+\.whl)", log)}))


def _sync_without_building(case: Case, folder: Path, *options: str) -> tuple[Answer, str]:
    # Under --no-build uv has the same words whether or not there is a source. A frozen dry run tells the
    # two apart, and neither fetches nor builds.
    plan = [*(word for word in case.command if word != "--no-build"), "--dry-run"]
    if refusal := installers.refusal(_run(case, folder, plan)):
        return Answer(refusal=refusal), ""
    # uv names one such package at a time. Leaving it out keeps its dependencies.
    built: list[str] = []
    while True:
        left_out = [f"--no-install-package={name}" for name in built]
        done = _run(case, folder, [*case.command, *options, *left_out])
        if done.returncode == 0:
            return Answer(built=sorted(built)), done.stdout
        found = _NEEDS_BUILD.search(done.stdout)
        if not found or found[1] in built:
            raise cache.HarnessError(f"{case.name}: uv failed after its dry run:\n{done.stdout[-3000:]}")
        built.append(found[1])


def _run(case: Case, folder: Path, words: Sequence[str]) -> subprocess.CompletedProcess[str]:
    return installers.run(words, folder / case.within, case.variables, case.loopback_only)
