"""The pairs of `tools/accuracy skew` (pairs.tsv), and the wheels of their environments (pair-wheels.tsv)."""

from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement

from harness.userlands.installs import Install, Lock, rows

LOCK = Lock(Path(__file__).with_name("pair-wheels.tsv"), "pairs.tsv")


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


def listed() -> list[Pair]:
    return [Pair(*row) for row in rows(Path(__file__).with_name("pairs.tsv"))]


def installs() -> list[Install]:
    names = [(pair, pair.name_with(each)) for pair in listed() for each in (pair.matched, pair.mismatched)]
    wheels = LOCK.require(name for _, name in names)
    return [Install(pair.package_name, name, (pair.module,), wheels[name]) for pair, name in names]
