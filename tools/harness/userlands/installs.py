"""Environments that may not import, and the files that pin their wheels."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import cache


@dataclass(frozen=True)
class Install:
    package_name: str
    name: str
    modules: tuple[str, ...]
    wheels: tuple[str, ...]

    @property
    def key(self) -> str:
        return f"{self.package_name}-{cache.digest(self.wheels)}"


def rows(path: Path) -> list[list[str]]:
    """Of a table, without its comments and its header."""
    return [line.split("\t") for line in path.read_text().splitlines() if not line.startswith("#")][1:]


@dataclass(frozen=True)
class Lock:
    path: Path
    source: str  # where the environments are listed

    def read(self) -> dict[str, tuple[str, ...]]:
        """The wheels of each environment, which may be out of date."""
        wheels = defaultdict(list)
        for wheel, names in rows(self.path):
            for name in names.split():
                wheels[name].append(wheel)
        return {name: tuple(files) for name, files in wheels.items()}

    def require(self, names: Iterable[str]) -> dict[str, tuple[str, ...]]:
        wheels = self.read()
        if stale := [name for name in names if name not in wheels]:
            raise cache.HarnessError(f"run `tools/accuracy lock`: {' '.join(stale)} changed")
        return wheels

    def write(self, environments: Mapping[str, Sequence[str]]) -> None:
        users = defaultdict(list)
        for name, wheels in environments.items():
            for wheel in wheels:
                users[wheel].append(name)
        self.path.write_text(
            f"# Each wheel, and the environments of {self.source} that install it.\n"
            "# Made by `tools/accuracy lock`.\n"
            "wheel\tenvironments\n"
            + "".join(f"{wheel}\t{' '.join(users[wheel])}\n" for wheel in sorted(users))
        )
