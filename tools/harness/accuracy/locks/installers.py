"""The real installers: getting them, and running them with none of the user's settings."""

import functools
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness import cache
from harness.accuracy.locks import server
from harness.userlands import pythons

_LOCKERS = {
    "poetry": ["poetry==2.5.4"],
    # It admits hishel 2, and does not start with it.
    "pdm": ["pdm==2.29.4", "hishel==1.4.0"],
    "pipenv": ["pipenv==2027.0.0"],
}
_SETTINGS = re.compile(r"(UV|PIP|POETRY|PDM|PIPENV|CONDA)_.*|VIRTUAL_ENV|PYTHONPATH|(?i:.*_proxy)")

# Any other failure is the harness's own, and must not be remembered as the installer's answer.
_REFUSALS = re.compile(
    "|".join(
        (
            # uv
            "No solution found",
            "can't be installed because",
            "incompatible with the (project's|script's|locked|`pylock.toml`'s) Python requirement",
            "not compatible with the (locked Python requirement|lockfile's supported environments)",
            "incompatible with the (declared )?conflicts",
            "is not defined in",
            "not supported by the lockfile",
            "Found conflicting (extras|groups|selections)",
            "conflicting (indexes|URLs)",
            # pip
            "ResolutionImpossible",
            "No matching distribution found",
            "requires a different Python",
            "In --require-hashes mode",
            # Poetry, PDM and Pipenv
            "Unable to find installation candidates",
            "version solving failed",
            "No candidate is found",
            "Unable to find a resolution",
            "Resolution impossible",
            "ResolutionFailure",
        )
    )
)


@functools.cache
def command(name: str) -> list[str]:
    if name == "uv":
        return [str(Path(pythons.tool("uv")[0]).with_name("uv"))]
    if name not in _LOCKERS:
        return pythons.tool(name)
    requirements = _LOCKERS[name]

    def make(venv: Path) -> None:
        cache.progress(f"installing {requirements[0]}")
        cache.run([sys.executable, "-m", "venv", venv])
        cache.run([venv / "bin/python", "-m", "pip", "install", *requirements])

    return [str(cache.entry(f"tools/{requirements[0].replace('==', '-')}", make) / "bin/python"), "-m", name]


def host_python() -> str:
    """The interpreter that pip and the lockers run on, with nothing installed."""

    def make(venv: Path) -> None:
        cache.run([sys.executable, "-m", "venv", "--without-pip", venv])

    return str(cache.entry(f"locks/python-{cache.digest(sys.version)}", make) / "bin/python")


@functools.cache
def program_folder() -> Path:
    """The pinned uv and pip, for hostfit's PATH."""

    def make(folder: Path) -> None:
        folder.mkdir()
        (folder / "uv").symlink_to(command("uv")[0])
        (folder / "pip").write_text(f'#!/bin/sh\nexec {shlex.join(command("pip"))} "$@"\n')
        (folder / "pip").chmod(0o755)

    return cache.entry(f"locks/bin-{cache.digest(command('uv'), command('pip'))}", make)


def environment(variables: Mapping[str, str], loopback_only: bool, cache_name: str) -> dict[str, str]:
    settings = dict(os.environ)
    if loopback_only:
        settings = {name: value for name, value in settings.items() if not _SETTINGS.fullmatch(name)}
        # The server is no proxy, so a request for any other host fails without leaving the machine.
        proxies = {"http_proxy": server.ORIGIN, "https_proxy": server.ORIGIN, "no_proxy": "127.0.0.1"}
        settings |= proxies | {name.upper(): value for name, value in proxies.items()}
        settings["XDG_CONFIG_HOME"] = str(cache.directory() / "locks/no-configuration")
        settings["PIP_CONFIG_FILE"] = os.devnull
    return settings | {
        "PATH": f"{program_folder()}:{Path(sys.executable).parent}:{os.defpath}",
        "XDG_CACHE_HOME": str(cache.directory() / "locks/caches" / cache_name),
        "XDG_STATE_HOME": str(cache.directory() / "locks/state"),
        "XDG_DATA_HOME": str(cache.directory() / "locks/state"),
        "UV_PYTHON_DOWNLOADS": "never",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "NO_COLOR": "1",
        **variables,
    }


def run(
    words: Sequence[str], folder: Path, variables: Mapping[str, str], loopback_only: bool = True
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        words,
        cwd=folder,
        env=environment(variables, loopback_only, "installers"),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def refusal(done: subprocess.CompletedProcess[str]) -> str | None:
    """The installer's words, if it refused."""
    if done.returncode == 0:
        return None
    words = " ".join(done.stdout.split())
    if not (found := _REFUSALS.search(words)):
        raise cache.HarnessError(
            f"`{shlex.join(done.args)}` exited with {done.returncode}:\n{done.stdout[-3000:]}"
        )
    start = max(words.lower().rfind("error:", 0, found.start()), found.start() - 150, 0)
    return words[start : start + 500]
