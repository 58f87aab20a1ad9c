"""The projects: each is a case (cases/*.toml) laid over the code of an application (applications/*.toml)."""

import tempfile
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from harness import cache
from harness.accuracy.locks import installers
from harness.services.recipes import Recipe
from harness.userlands import python_builds

_FOLDER = Path(__file__).parent
PARTS = ("tuning", "held-out", "all")


@dataclass(frozen=True)
class Project:
    recipe: Recipe
    held_out: bool
    # What was broken on purpose. Empty in a sound one.
    fault: str
    # Words of the build's error, for one that is meant not to build.
    fails_to_build: str
    locker: Literal["uv", "poetry"] | None
    # Otherwise a file is executable if it begins with `#!`.
    modes: Mapping[str, int]

    @property
    def name(self) -> str:
        return self.recipe.name

    def folder(self) -> Path:
        """Kept, so that a printed command can be run. It must not be written to."""
        key = cache.digest(self.recipe.dockerfile, self.recipe.files, self.locker, self.modes)
        return cache.entry(f"dockerfiles/projects/{self.name}-{key}", self.write)

    def write(self, folder: Path) -> None:
        files = {**self.recipe.files, "Dockerfile": self.recipe.dockerfile}
        if self.locker:
            files[f"{self.locker}.lock"] = _lock(self.locker, files["pyproject.toml"]).read_text()
        for name, text in files.items():
            path = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            path.chmod(self.modes.get(name, 0o755 if text.startswith("#!") else 0o644))


def _lock(locker: str, manifest: str) -> Path:
    """Made by the real tool, once."""

    def make(lock: Path) -> None:
        with tempfile.TemporaryDirectory() as name:
            Path(name, "pyproject.toml").write_text(manifest)
            python = ["--python", str(_newest_python())] if locker == "uv" else []
            done = installers.run([*installers.command(locker), "lock", *python], Path(name), {}, False)
            if done.returncode != 0:
                raise cache.HarnessError(f"{locker} cannot lock:\n{manifest}\n{done.stdout}")
            lock.write_text(Path(name, f"{locker}.lock").read_text())

    return cache.entry(f"dockerfiles/locks/{locker}-{cache.digest(manifest)}", make)


def _newest_python() -> Path:
    """uv locks only with an interpreter that the project admits."""
    return python_builds.whole_interpreter(next(b for b in python_builds.BUILDS if b.startswith("3.13.")))


def _read(path: Path) -> Project:
    case = tomllib.loads(path.read_text())
    # A held-out case has its code in its own file.
    shared = _FOLDER / f"applications/{case.get('application')}.toml"
    application = tomllib.loads(shared.read_text()) if "application" in case else case
    recipe = Recipe(
        name=path.stem,
        dockerfile=case["dockerfile"],
        files={**application["files"], **case.get("files", {})},
        kind=application["kind"],
        routes=tuple(application.get("routes", ())),
        ready_line=application.get("ready_line", ""),
    )
    return Project(
        recipe,
        held_out=path.parent.name == "held-out",
        fault=case.get("fault", ""),
        fails_to_build=case.get("fails_to_build", ""),
        locker=case.get("locker"),
        modes=case.get("modes", {}),
    )


ALL = {path.stem: _read(path) for path in sorted(_FOLDER.glob("cases/**/*.toml"))}


def select(names: list[str], part: str) -> list[Project]:
    """Those that are named, or else the whole part."""
    if names:
        return [ALL[name] for name in names]
    return [each for each in ALL.values() if part in ("all", "held-out" if each.held_out else "tuning")]
