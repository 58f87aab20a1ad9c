"""The hostfit programs that are measured."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import cache

TOP = Path(__file__).resolve().parents[2]
DEFAULT = TOP / "build/hostfit"


def require(hostfit: Path) -> None:
    if not hostfit.is_file():
        raise cache.HarnessError(f"{hostfit} does not exist: run tools/build, or give --hostfit")


@dataclass(frozen=True)
class Revision:
    commit: str
    program: Path

    @property
    def short(self) -> str:
        return self.commit[:7]


def of_revision(name: str) -> Revision:
    """The program of a git revision, built once for each commit."""
    commit = cache.run(["git", "rev-parse", "--verify", f"{name}^{{commit}}"], cwd=TOP).strip()

    def build(program: Path) -> None:
        cache.progress(f"building {name}")
        with tempfile.TemporaryDirectory(dir=program.parent, prefix=".") as scratch:
            source = Path(scratch)
            cache.run(["git", "archive", "--output", source / "source.tar", commit], cwd=TOP)
            cache.run(["tar", "--extract", "--file", "source.tar"], cwd=source)
            cache.run(["tools/install-packages", "build"], cwd=source)
            cache.run(["cmake", "--preset", "default", "-DHOSTFIT_TESTS=OFF"], cwd=source)
            cache.run(["cmake", "--build", "build", "--target", "hostfit"], cwd=source)
            (source / "build/hostfit").rename(program)

    return Revision(commit, cache.entry(f"revisions/{commit}/hostfit", build))
