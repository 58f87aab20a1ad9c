"""Puts generated projects into the cache, as they are or locked by a real tool."""

import json
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness import cache
from harness.accuracy.locks import installers

Files = Mapping[str, str | Path]


def toml(tables: Mapping[str, Mapping[str, object]]) -> str:
    """Empty tables are left out, and the one named "" has no header."""
    return "\n".join(
        (f"[{name}]\n" if name else "") + "".join(f"{key} = {_value(value)}\n" for key, value in keys.items())
        for name, keys in tables.items()
        if keys
    )


def written(name: str, files: Files) -> Path:
    """A Path among the files is copied."""

    def make(folder: Path) -> None:
        for relative, content in files.items():
            (folder / relative).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Path):
                shutil.copy(content, folder / relative)
            else:
                (folder / relative).write_text(content)

    return cache.entry(f"locks/projects/{name}-{cache.digest(files)}", make)


def after(project: Path, words: Sequence[str], variables: Mapping[str, str]) -> Path | None:
    """A copy of a project in which a locking command has run. None if that found no solution."""

    def make(folder: Path) -> None:
        shutil.copytree(project, folder)
        if refusal := installers.refusal(installers.run(words, folder, variables)):
            shutil.rmtree(folder)
            folder.write_text(refusal)
            return
        # They would name the place where the folder was made.
        shutil.rmtree(folder / ".venv", ignore_errors=True)
        (folder / ".pdm-python").unlink(missing_ok=True)

    entry = cache.entry(f"locks/projects/{project.name}-{cache.digest(words, variables)}", make)
    return entry if entry.is_dir() else None


def _value(value: object) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{key} = {_value(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_value, value)) + "]"
    return json.dumps(value)
