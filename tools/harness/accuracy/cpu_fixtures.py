"""Builds each style of CPU guard beside its unguarded twin, really runs it under qemu-user, and compares."""

import itertools
import json
import signal
import subprocess
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import cache, programs

SOURCES = programs.TOP / "fixtures/cpu"
_CPU_RULES = ("illegal-instruction", "cpu-refused", "cpu-in-use", "code-unread")
_MODULE_ENTRIES = ("init", "exec", "method")
_IMPORT = "import subject; print('loaded', flush=True); subject.use()"


@dataclass(frozen=True)
class Machine:
    name: str
    root: str
    models: dict[str, str]  # qemu's name for each CPU, and hostfit's

    def compiler(self, name: str) -> list[str]:
        if name == "clang":
            return ["clang", f"--target={self.name}-linux-gnu"]
        return [f"{self.name}-linux-gnu-gcc"]

    def run(self, model: str, argv: Sequence[str | Path], cwd: Path) -> subprocess.CompletedProcess[str]:
        command = ["prlimit", "--core=0", f"qemu-{self.name}-static", "-L", self.root, "-cpu", model]
        return subprocess.run(
            [*command, *argv], cwd=cwd, env={"PATH": "/usr/bin"}, capture_output=True, text=True
        )

    def opener(self, folder: Path) -> Path:
        """A program that opens a library, and calls its `use`."""
        program = folder / f"open-{self.name}"
        if not program.exists():
            cache.run([*self.compiler("gcc"), SOURCES / "open.c", "-o", program])
        return program


X86 = Machine(
    "x86_64",
    "/",
    {"core2duo": "core2", "Nehalem": "nehalem", "SandyBridge": "sandybridge", "Haswell": "haswell"},
)
# qemu's Cortex cores have the optional cryptography.
ARM = Machine(
    "aarch64",
    "/usr/aarch64-linux-gnu",
    {"cortex-a53": "cortex-a53-crypto", "cortex-a72": "cortex-a72-crypto", "neoverse-n1": "neoverse-n1"},
)
MACHINES = {machine.name: machine for machine in (X86, ARM)}


@dataclass(frozen=True)
class Behaviour:
    failure: str | None = None  # how loading it ends, when it does not load
    crashes_in_use: bool = False


@dataclass(frozen=True)
class Fixture:
    machine: str
    guard: str  # a header of fixtures/cpu/guards
    twin: str  # "sound", "weak" or "unguarded"
    entry: str
    compiler: str
    optimisation: int
    stripped: bool
    feature: int

    def __str__(self) -> str:
        build = f"{self.compiler}-O{self.optimisation}{'-stripped' if self.stripped else ''}"
        return f"{self.machine}-{self.guard}-{self.twin}-{self.entry}-{build}-feature{self.feature}"

    def build(self, folder: Path) -> Path:
        tested = {"sound": self.feature, "weak": self.feature - 1, "unguarded": 0}[self.twin]
        command = [*MACHINES[self.machine].compiler(self.compiler), f"-O{self.optimisation}", "-fPIC"]
        command += [f"-DFEATURE={self.feature}", f"-DTESTED={tested}", "-s" if self.stripped else "-g"]
        options = [
            f'-DGUARD="guards/{self.guard}.h"',
            f"-DENTRY_{self.entry}",
            "-I",
            sysconfig.get_path("include"),
        ]
        if self.guard == "library":
            cache.run([*command, "-shared", SOURCES / "kernels.c", "-o", folder / "libkernels.so"])
            options += [f"-L{folder}", "-lkernels", "-Wl,-rpath,$ORIGIN"]
        path = folder / ("subject" if self.entry == "main" else "subject.so")
        cache.run(
            [
                *command,
                SOURCES / "entries.c",
                *options,
                "-pie" if self.entry == "main" else "-shared",
                "-o",
                path,
            ]
        )
        return path


def _twins(machine: Machine, guard: str) -> list[str]:
    # hostfit cannot tell what these guards test, so it has to trust a weak one.
    is_opaque = guard in ("handler", "unseen") or (machine is ARM and guard == "resolver")
    return ["sound", "unguarded"] + ([] if is_opaque else ["weak"])


def _kinds() -> Iterator[tuple[str, str, str, str]]:
    guards = sorted(path.stem for path in (SOURCES / "guards").iterdir())
    for machine, guard in itertools.product(MACHINES.values(), guards):
        entries = ["constructor", "export", "main", *(_MODULE_ENTRIES if machine is X86 else ())]
        if guard == "raise":
            entries = [entry for entry in entries if entry in _MODULE_ENTRIES]
        if guard != "builtin" or machine is X86:
            yield from itertools.product([machine.name], [guard], _twins(machine, guard), entries)


def fixtures(whole: bool) -> list[Fixture]:
    """Each guard and twin as a constructor in all 16 builds, and from each other entry point in one of them.

    Unless `whole`, each guard and twin comes once, with the entry points and builds taken in turn.
    """
    builds = list(itertools.product(["gcc", "clang"], range(4), [False, True]))
    turn = itertools.count()
    chosen = []
    for number, (_, group) in enumerate(itertools.groupby(_kinds(), key=lambda kind: kind[:3])):
        kinds = list(group)
        for kind in kinds if whole else [kinds[(number + number // 6) % len(kinds)]]:
            for _ in builds if whole and kind[3] == "constructor" else builds[:1]:
                index = next(turn)
                # The first feature has none before it for a weak guard to test, and every Arm core has it.
                feature = (
                    2 + index // 3 % 2 if kind[2] == "weak" or kind[0] == ARM.name else 1 + index // 2 % 3
                )
                chosen.append(Fixture(*kind, *builds[index * 7 % len(builds)], feature))
    return chosen


def really(machine: Machine, model: str, argv: Sequence[str | Path], cwd: Path) -> Behaviour:
    done = machine.run(model, argv, cwd)
    if "loaded" in done.stdout or done.returncode == 0:
        return Behaviour(crashes_in_use=done.returncode == -signal.SIGILL)
    if done.returncode < 0:
        return Behaviour(signal.strsignal(-done.returncode))
    return Behaviour(done.stderr.strip().splitlines()[-1].split(": ", 1)[-1])


def behaviour_in(result: dict[str, Any]) -> Behaviour:
    """What one result of `hostfit check` predicts."""
    if result["verdict"] != "loads":
        return Behaviour(result["loader_message"] or result["verdict"])
    return Behaviour(crashes_in_use=any(finding["rule"] in _CPU_RULES for finding in result["findings"]))


def compare(fixture: Fixture, hostfit: Path, folder: Path) -> dict[str, tuple[Behaviour, Behaviour]]:
    """For each CPU model, what really happens and what hostfit predicts. It builds in `folder`."""
    machine = MACHINES[fixture.machine]
    path = fixture.build(folder)
    argv: list[str | Path] = [path]
    if fixture.entry in _MODULE_ENTRIES:
        argv = [sys.executable, "-S", "-c", _IMPORT]
    elif fixture.entry != "main":
        argv = [machine.opener(folder), path]

    answers = {}
    for model, cpu in machine.models.items():
        check = [str(hostfit), "check", str(path), "--target", machine.root, "--cpu", cpu, "--format", "json"]
        done = subprocess.run(check, capture_output=True, text=True)
        if done.returncode not in (0, 1, 3):
            raise cache.HarnessError(f"`{' '.join(check)}` exited with {done.returncode}: {done.stderr}")
        answers[model] = (
            really(machine, model, argv, folder),
            behaviour_in(json.loads(done.stdout)["results"][0]),
        )
    return answers
