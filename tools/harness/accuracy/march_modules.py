"""What was built for a newer CPU, imported under qemu-user on older ones: small builds, and real releases."""

import sys
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness import cache, markdown, programs
from harness.accuracy import cpu_fixtures, prediction
from harness.accuracy.march_builds import Build
from harness.userlands import arm_python, newer_cpus, pythons, real_import, wheels
from harness.userlands.installs import Install

# For each level, the models that lack it.
_OLDER = {
    "x86-64-v2": ("core2duo",),
    "x86-64-v3": ("Nehalem", "SandyBridge"),
    "x86-64-v4": ("Haswell",),
    "armv8.2-a": ("cortex-a72",),
}
_RELEASE_MODELS = ("core2duo", "Nehalem", "SandyBridge")
_CAUGHT_GOAL = 0.95
_UNKNOWN_GOAL = 0.1


@dataclass(frozen=True)
class _Answer:
    group: str
    dies: bool
    verdict: str


def _answer(group: str, title: str, dies: bool, hostfit: Path, arguments: Sequence[str]) -> _Answer:
    predicted = prediction.ask_hostfit(hostfit, arguments)
    if predicted.verdict != ("fails" if dies else "loads"):
        print(prediction.disagreement(title, "dies" if dies else "imports", predicted), end="", flush=True)
    return _Answer(group, dies, predicted.verdict)


def _compare_build(build: Build, model: str, hostfit: Path) -> _Answer:
    folder, machine = build.folder(), build.machine
    if machine is cpu_fixtures.ARM:
        done, target = arm_python.run(["-cpu", model], folder, "import subject"), arm_python.target_options()
    else:
        done, target = machine.run(model, [sys.executable, "-c", "import subject"], folder), []
    if done.returncode > 0:
        raise cache.HarnessError(f"{build} does not import: {done.stderr}")
    arguments = [str(folder), "--import=subject", f"--cpu={machine.models[model]}", *target]
    answer = _answer(build.subject.tool, f"{build} on {model}", done.returncode < 0, hostfit, arguments)
    # A target that names no CPU is taken to have what these have.
    if answer.dies and model in ("Nehalem", "cortex-a72"):
        unnamed = prediction.ask_hostfit(hostfit, [*arguments[:2], *(target or ["--target=debian:12"])])
        if unnamed.verdict == "loads":
            print(prediction.disagreement(f"{build} with no CPU named", "dies", unnamed), end="", flush=True)
            return _Answer(answer.group, True, "loads")
    return answer


def _compare_release(install: Install, hostfit: Path) -> list[_Answer]:
    userland = pythons.userland_with_python("debian-12")
    environment = wheels.install(install.key, install.wheels)

    def truth(model: str) -> real_import.Truth:
        return real_import.of_modules(install.modules, install.key, lambda: environment, userland, model)

    if truth("").outcome != "loads":
        raise cache.HarnessError(f"{install.name} does not import on this machine's CPU: {truth('')}")
    arguments = [str(environment / pythons.SITE_PACKAGES), *(f"--import={each}" for each in install.modules)]
    arguments += pythons.target_options(userland)
    return [
        _answer(
            model,
            f"{install.name} on {model}: {truth(model)}",
            truth(model).outcome != "loads",
            hostfit,
            [*arguments, f"--cpu={cpu_fixtures.X86.models[model]}"],
        )
        for model in _RELEASE_MODELS
    ]


def _report(title: str, answers: Sequence[_Answer]) -> bool:
    columns = [(dies, verdict) for dies in (True, False) for verdict in ("fails", "unknown", "loads")]
    header = [f"{'Dies' if dies else 'Imports'}: {verdict}" for dies, verdict in columns]
    counts = Counter((each.group, each.dies, each.verdict) for each in answers)
    total = Counter((each.dies, each.verdict) for each in answers)
    groups = dict.fromkeys(each.group for each in answers)
    rows = [[group, *(counts[group, *column] for column in columns)] for group in groups]
    print(markdown.table([title, *header], [*rows, ["All", *(total[column] for column in columns)]]))
    deaths = sum(each.dies for each in answers)
    return (
        not (total[True, "loads"] or total[False, "fails"] or total[True, "error"] or total[False, "error"])
        and total[True, "fails"] >= _CAUGHT_GOAL * deaths
        and total[False, "unknown"] < _UNKNOWN_GOAL * (len(answers) - deaths)
    )


def score_builds(builds: Sequence[Build], hostfit: Path, pool: ThreadPoolExecutor) -> bool:
    cache.run([programs.TOP / "tools/install-packages", "cross"])
    # Cargo uses every core by itself, and two builds must not share its folder.
    for build in builds:
        if build.subject.tool == "PyO3":
            build.folder()
    cases = [(build, model) for build in builds for model in _OLDER[build.level]]
    return _report(
        f"{len(builds)} builds", list(pool.map(lambda case: _compare_build(case[0], case[1], hostfit), cases))
    )


def score_releases(hostfit: Path, pool: ThreadPoolExecutor) -> bool:
    installs = newer_cpus.installs()
    answers = pool.map(lambda install: _compare_release(install, hostfit), installs)
    return _report(f"{len(installs)} releases", [each for some in answers for each in some])
