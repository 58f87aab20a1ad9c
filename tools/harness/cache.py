"""The cache outside the tree. An entry is either whole or absent, whoever else is making it."""

import fcntl
import hashlib
import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any


class HarnessError(Exception):
    """Something that a measurement needs could not be fetched, built or run."""


def directory() -> Path:
    """$HOSTFIT_CACHE, or ~/.cache/hostfit."""
    return Path(os.environ.get("HOSTFIT_CACHE") or Path.home() / ".cache/hostfit").resolve()


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def digest(*parts: object) -> str:
    """A short name for the inputs of an entry, so that changing them makes a new one."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def entry(name: str, make: Callable[[Path], object]) -> Path:
    """The cached file or folder `name`. If it is absent, `make` creates it at the path that it is given."""
    path = directory() / name
    if path.exists():
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    with _locked(path.with_name(f".{path.name}.lock")):
        if not path.exists():
            partial = path.with_name(f".{path.name}.partial")
            _remove(partial)
            try:
                make(partial)
                partial.rename(path)
            finally:
                _remove(partial)
    return path


def remembered(name: str, compute: Callable[[], Any]) -> Any:
    """The result of `compute`, kept as JSON so that an interrupted run resumes."""
    path = entry(f"{name}.json", lambda file: file.write_text(json.dumps(compute(), indent=1)))
    return json.loads(path.read_text())


def run(argv: Sequence[str | Path], cwd: Path | None = None) -> str:
    """Runs a tool that has to succeed, and returns its standard output."""
    words = [str(word) for word in argv]
    try:
        done = subprocess.run(
            words, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
        )
    except FileNotFoundError as error:
        raise HarnessError(f"{words[0]} is needed, and is not installed") from error
    if done.returncode != 0:
        output = (done.stdout[-2000:] + done.stderr[-4000:]).strip()
        raise HarnessError(f"`{shlex.join(words)}` exited with {done.returncode}:\n{output}")
    return done.stdout


def conda_create(prefix: Path, specs: Sequence[str], *options: str, glibc: str | None = None) -> None:
    """Installs conda-forge packages into a new prefix, choosing builds that run on `glibc` if it is given."""
    override = ["env", f"CONDA_OVERRIDE_GLIBC={glibc}"] if glibc else []
    channel = ["--override-channels", "--channel", "conda-forge"]
    run([*override, "micromamba", "create", "--yes", "--prefix", prefix, *channel, *options, *specs])


def link_tree(source: Path, destination: Path) -> None:
    """Merges a folder into another by hard links, which cost no disk. A later file replaces an earlier."""
    destination.mkdir(parents=True, exist_ok=True)
    run(["cp", "--archive", "--link", "--remove-destination", f"{source}/.", destination])


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    with path.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
