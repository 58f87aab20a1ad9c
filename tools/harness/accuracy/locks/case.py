"""One question, put to hostfit and to a real installer, and the form of their answers."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.userlands import python_builds


@dataclass(frozen=True)
class Answer:
    wheels: Sequence[str] = ()
    built: Sequence[str] = ()
    refusal: str | None = None
    # A crash, or output that is no report. It agrees with nothing.
    fault: str | None = None

    def agrees_with(self, real: "Answer") -> bool:
        if self.fault is not None:
            return False
        if self.refusal is not None or real.refusal is not None:
            return self.refusal is not None and real.refusal is not None
        return (set(self.wheels), set(self.built)) == (set(real.wheels), set(real.built))


@dataclass(frozen=True)
class Platform:
    target: str
    uv_name: str
    python: str

    def __str__(self) -> str:
        return f"{self.target.replace('/', '-')}-{self.python}"

    def hostfit_options(self) -> list[str]:
        return ["--target", self.target, "--python", self.python]

    def uv_options(self) -> list[str]:
        build = next(build for build in python_builds.BUILDS if build.startswith(f"{self.python}."))
        return ["--python-platform", self.uv_name, "--python", str(python_builds.bare_interpreter(build))]


# No Python is its target's own, whose patch level would differ from that of the interpreter that uv is given.
PLATFORMS = (
    Platform("centos:7", "x86_64-manylinux_2_17", "3.11"),
    Platform("debian:12", "x86_64-manylinux_2_36", "3.13"),
    Platform("rhel:8/aarch64", "aarch64-manylinux_2_28", "3.12"),
    Platform("alpine:3.20", "x86_64-unknown-linux-musl", "3.10"),
)


@dataclass(frozen=True)
class Selection:
    """What is asked for beyond the default, and from which folder of the project."""

    extras: Sequence[str] = ()
    groups: Sequence[str] = ()
    within: str = "."

    def __str__(self) -> str:
        place = [] if self.within == "." else [f"in-{Path(self.within).name}"]
        words = [*place, *(f"extra-{e}" for e in self.extras), *(f"group-{g}" for g in self.groups)]
        return "+".join(words) or "default"

    def options(self) -> list[str]:
        """hostfit and uv spell them alike."""
        pairs = [*(("--extra", e) for e in self.extras), *(("--group", g) for g in self.groups)]
        return [word for pair in pairs for word in pair]


@dataclass(frozen=True)
class Case:
    name: str
    # In the cache, under a name that changes with its contents. Each program gets a copy.
    project: Path
    # What follows `hostfit check`.
    arguments: Sequence[str]
    # The real installer's command, and what runs it in a copy and reads the outcome.
    command: Sequence[str]
    judge: Callable[["Case", Path], Answer]
    variables: Mapping[str, str] = field(default_factory=dict)
    within: str = "."
    loopback_only: bool = True

    def shell_line(self, words: Sequence[str]) -> str:
        return shlex.join([*(f"{name}={value}" for name, value in self.variables.items()), *words])
