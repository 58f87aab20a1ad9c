"""A rule case: a small scene, and what it is meant to show."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from harness.differential.builder import Elf
from harness.differential.loaders import Loader
from harness.differential.scene import MAIN, SYSTEM, Entry, Scene

LOADS = "loads"
NOT_FOUND = "cannot open shared object file: No such file or directory"
MUSL_NOT_FOUND = "No such file or directory (needed by"

EMPTY = Elf()
# It fails with its own path in the error line, and so tells which of several copies a loader took.
TELLTALE = Elf(calls="telltale")


@dataclass(frozen=True)
class Since:
    """An outcome that changed with a version of the C library."""

    version: tuple[int, ...]
    outcome: str
    before: str


@dataclass(frozen=True)
class Case:
    """`glibc` and `musl` are LOADS or a part of the real error on Debian 12 and 13.

    They never judge hostfit, which is held against the real loader's whole line. They make a case fail
    when it no longer exercises its rule. A case about one C library states nothing for the other, and is
    compared there all the same.
    """

    name: str
    scene: Scene | Callable[[Loader], Scene]
    glibc: str | Since | None = None
    musl: str | Since | None = None
    only_where: Callable[[Loader], bool] = lambda _: True

    def scene_for(self, loader: Loader) -> Scene:
        return self.scene if isinstance(self.scene, Scene) else self.scene(loader)

    def missed_point(self, loader: Loader, real: str | None) -> str | None:
        """Says so if the real loader did not do what the case is meant to show."""
        meant = self.musl if loader.libc == "musl" else self.glibc
        if isinstance(meant, Since):
            meant = meant.outcome if loader.version >= meant.version else meant.before
        if meant is None or not _is_of_debian_12_or_13(loader):
            return None
        meant = meant.replace(SYSTEM, loader.system_folder)
        shown = real is None if meant == LOADS else real is not None and meant in real
        return None if shown else f"meant to show `{meant}`, but the real loader gave `{real or LOADS}`"


def _is_of_debian_12_or_13(loader: Loader) -> bool:
    return loader.libc == "musl" or (
        loader.version in ((2, 36), (2, 41)) and "-linux-" in loader.system_folder
    )


def on_both(name: str, scene: Scene, outcome: str) -> Case:
    return Case(name, scene, outcome, outcome)


def on_glibc(loader: Loader) -> bool:
    return loader.libc == "glibc"


def program(main: Elf) -> Elf:
    return replace(main, program=True, needs=f"{main.needs} libc.so.6")


def beside(main: Elf, env: Mapping[str, str] | None = None, **libraries: Entry) -> Scene:
    """A scene where searching is not the point: `a=...` is /app/liba.so, and every library finds the rest."""
    files = {f"/app/lib{name}.so": entry for name, entry in libraries.items()}
    return Scene({MAIN: replace(main, rpath="/app"), **files}, env=env or {})


def rivals(main: Elf, folders: str, env: Mapping[str, str] | None = None) -> Scene:
    """A scene with a telltale liba.so in each of the folders."""
    return Scene({MAIN: main, **{f"{each}/liba.so": TELLTALE for each in folders.split()}}, env=env or {})
