"""The hostfit programs that are measured."""

from pathlib import Path

from harness import cache

TOP = Path(__file__).resolve().parents[2]
DEFAULT = TOP / "build/hostfit"


def require(hostfit: Path) -> None:
    if not hostfit.is_file():
        raise cache.HarnessError(f"{hostfit} does not exist: run tools/build, or give --hostfit")
