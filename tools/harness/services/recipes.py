"""The services (recipes/*.toml): a Dockerfile, the files beside it, and what shows that it has started."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

_FOLDER = Path(__file__).with_name("recipes")


@dataclass(frozen=True)
class Recipe:
    name: str
    dockerfile: str
    # A script's `#!` follows the opening quotes. On a line of its own, it would mislead tools/lint.
    files: Mapping[str, str]
    # A server answers on its routes, a worker prints its ready line, a handler returns, a program exits 0.
    kind: Literal["server", "worker", "handler", "program"]
    sabotages: int = 15
    port: int = 8000
    routes: tuple[str, ...] = ()
    ready_line: str = ""


def _read(path: Path) -> Recipe:
    settings = tomllib.loads(path.read_text())
    return Recipe(name=path.stem, routes=tuple(settings.pop("routes", ())), **settings)


ALL = {path.stem: _read(path) for path in sorted(_FOLDER.rglob("*.toml"))}
HELD_OUT = frozenset(path.stem for path in _FOLDER.glob("held-out/*.toml"))
