"""The scoreboard's packages: what is imported (packages.toml), and from which wheels (wheels.tsv)."""

import hashlib
import tomllib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import parse_wheel_filename

from harness import cache

LOCK = Path(__file__).with_name("wheels.tsv")
_SETTINGS = tomllib.loads(Path(__file__).with_name("packages.toml").read_text())
SETS: Mapping[str, Mapping[str, list[str]]] = _SETTINGS["imports"]
IMPORTS = {name: modules for members in SETS.values() for name, modules in members.items()}
# These load native code, and are judged on every userland.
NATIVE = frozenset({*SETS["first"], *SETS["second"]})
EXTRA_REQUIREMENTS: Mapping[str, list[str]] = _SETTINGS["extra-requirements"]

# The wheels that `tools/accuracy wheels` checks and `tools/bench` times.
REFERENCE = ("numpy", "scipy", "pyarrow", "onnxruntime", "opencv-python", "cryptography")


@dataclass(frozen=True)
class Package:
    """One build of a package, with everything that it depends on."""

    name: str
    libc: str
    wheels: tuple[str, ...]

    @property
    def modules(self) -> list[str]:
        return IMPORTS[self.name]

    @property
    def own_wheel(self) -> str:
        return next(wheel for wheel in self.wheels if parse_wheel_filename(wheel)[0] == self.name)

    @property
    def key(self) -> str:
        """Names what is cached about this package, and changes when its wheels do."""
        return f"{self.name}-{self.libc}-{cache.digest(self.wheels)}"


def locked() -> list[Package]:
    """What wheels.tsv holds, which may be out of date."""
    closures = defaultdict(list)
    rows = [line.split("\t") for line in LOCK.read_text().splitlines() if not line.startswith("#")]
    for wheel, *users in rows[1:]:
        for libc, names in zip(rows[0][1:], users, strict=True):
            for name in names.split():
                closures[name, libc].append(wheel)
    return [Package(name, libc, tuple(wheels)) for (name, libc), wheels in sorted(closures.items())]


def packages() -> list[Package]:
    found = locked()
    if stale := set(IMPORTS) ^ {package.name for package in found}:
        raise cache.HarnessError(f"run `tools/accuracy lock`: {', '.join(sorted(stale))} changed")
    return found


def build(name: str, libc: str = "glibc") -> Package:
    for package in packages():
        if (package.name, package.libc) == (name, libc):
            return package
    raise cache.HarnessError(f"{LOCK.name} has no {libc} build of {name}")


def held_out() -> set[str]:
    return {name for members in SETS.values() for name in quarter_of(members)}


def quarter_of(members: Collection[str], used: Iterable[str] = ()) -> set[str]:
    """The quarter whose names hash lowest, of those that nothing else has used."""
    candidates = set(members) - {*REFERENCE, "torch", *_SETTINGS["familiar"], *used}
    ranked = sorted(candidates, key=lambda name: hashlib.sha256(name.encode()).digest())
    return set(ranked[: len(members) // 4])
