"""The pairs of `tools/accuracy skew` (pairs.tsv), and the wheels of their environments (pair-wheels.tsv)."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement

from harness import cache

LOCK = Path(__file__).with_name("pair-wheels.tsv")


@dataclass(frozen=True)
class Pair:
    module: str
    package: str  # requirements, of which the first is the package
    matched: str
    mismatched: str

    @property
    def package_name(self) -> str:
        return Requirement(self.package.split()[0]).name

    def name_with(self, partner: str) -> str:
        return f"{self.package.split()[0]},{partner}"


@dataclass(frozen=True)
class Install:
    pair: Pair
    name: str
    wheels: tuple[str, ...]

    @property
    def key(self) -> str:
        return f"{self.pair.package_name}-pair-{cache.digest(self.wheels)}"


def _rows(path: Path) -> list[list[str]]:
    return [line.split("\t") for line in path.read_text().splitlines() if not line.startswith("#")][1:]


def listed() -> list[Pair]:
    return [Pair(*row) for row in _rows(Path(__file__).with_name("pairs.tsv"))]


def locked() -> dict[str, list[str]]:
    """The wheels of each environment, which may be out of date."""
    wheels = defaultdict(list)
    for wheel, names in _rows(LOCK):
        for name in names.split():
            wheels[name].append(wheel)
    return dict(wheels)


def installs() -> list[Install]:
    wheels = locked()
    names = [(pair, pair.name_with(each)) for pair in listed() for each in (pair.matched, pair.mismatched)]
    if stale := [name for _, name in names if name not in wheels]:
        raise cache.HarnessError(f"run `tools/accuracy lock`: {' '.join(stale)} changed")
    return [Install(pair, name, tuple(wheels[name])) for pair, name in names]
