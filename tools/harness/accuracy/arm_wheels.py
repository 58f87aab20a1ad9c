"""AArch64 wheels, really imported under qemu-user: on a Cortex-A72, and with pages of 64 KiB."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import cache, markdown
from harness.accuracy import prediction
from harness.userlands import arm_python, catalog, pythons

# qemu's options, and hostfit's.
_MACHINES = {
    "cortex-a72": (["-cpu", "cortex-a72"], ["--cpu=cortex-a72-crypto"]),
    "64 KiB pages": (["-cpu", "neoverse-n1", "-p", "65536"], ["--cpu=neoverse-n1", "--page-size=65536"]),
}
# Releases that are known to die on one of them, and the ones before.
_OLD_RELEASES = {
    "torch==2.4.0": ("torch",),
    "torch==2.3.1": ("torch",),
    "polars==0.14.31": ("polars",),
}


def score(names: Sequence[str], hostfit: Path, pool: ThreadPoolExecutor) -> bool:
    """Of the scoreboard's releases, those that have a wheel for AArch64 and import on a newer CPU."""
    cases: dict[str, Sequence[str]] = dict(_OLD_RELEASES)
    for package in map(catalog.build, names):
        if package.name not in ("torch", "tensorflow"):  # with CUDA, they come to gigabytes
            cases["{}=={}".format(*package.own_wheel.split("-")[:2])] = package.modules
    answers = Counter(
        each
        for found in pool.map(lambda case: _compare(case[0], case[1], hostfit), cases.items())
        for each in found
    )
    columns = [(dies, verdict) for dies in (False, True) for verdict in ("loads", "unknown", "fails")]
    header = [f"{'Dies' if dies else 'Imports'}: {verdict}" for dies, verdict in columns]
    rows = [[machine, *(answers[machine, *column] for column in columns)] for machine in _MACHINES]
    print(markdown.table(["AArch64", *header], rows))
    return not any(verdict in ("error", "loads" if dies else "fails") for _, dies, verdict in answers)


def _installed(requirement: str) -> Path:
    """Empty when there is no wheel."""

    def make(site: Path) -> None:
        options = ["--only-binary=:all:", "--python-version=3.11", "--python-platform=aarch64-manylinux_2_34"]
        try:
            cache.run(
                [
                    *pythons.tool("uv"),
                    "pip",
                    "install",
                    "--no-cache",
                    *options,
                    f"--target={site}",
                    requirement,
                ]
            )
        except cache.HarnessError as error:
            if "No solution found" not in str(error):
                raise
            site.mkdir(exist_ok=True)

    return cache.entry(f"environments/aarch64-{requirement}", make)


def _really(requirement: str, modules: Sequence[str], qemu: Sequence[str]) -> str:
    """The last words of an import that fails; else empty."""

    def run() -> str:
        done = arm_python.run(qemu, _installed(requirement), "import " + ", ".join(modules))
        return (done.stderr.strip() or f"status {done.returncode}")[-300:] if done.returncode else ""

    return str(cache.remembered(f"truths/aarch64-{requirement}-{cache.digest(qemu, modules)}", run))


def _compare(requirement: str, modules: Sequence[str], hostfit: Path) -> list[tuple[str, bool, str]]:
    if _really(requirement, modules, ["-cpu", "neoverse-n1"]):
        return []
    answers: list[tuple[str, bool, str]] = []
    for machine, (qemu, options) in _MACHINES.items():
        real = _really(requirement, modules, qemu)
        arguments = [str(_installed(requirement)), *(f"--import={module}" for module in modules), *options]
        predicted = prediction.ask_hostfit(hostfit, [*arguments, *arm_python.target_options()])
        if predicted.verdict != ("fails" if real else "loads"):
            print(
                prediction.disagreement(f"{requirement} on {machine}", real or "loads", predicted),
                end="",
                flush=True,
            )
        answers.append((machine, bool(real), predicted.verdict))
    return answers
