"""Locks of real packages, whose real wheels both programs download."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from harness import cache
from harness.accuracy.locks import installers, judges
from harness.accuracy.locks.case import PLATFORMS, Case

# Small ones, since both tools download them all. Several have more than one wheel for a platform.
_PROJECTS = (
    ("cryptography",), ("bcrypt", "pynacl"), ("pydantic",), ("aiohttp",), ("uvicorn[standard]",),
    ("sqlalchemy[asyncio]", "pyyaml"), ("black",), ("pyzmq", "msgpack"), ("argon2-cffi", "regex"),
    ("coverage", "psutil", "markupsafe"),
)  # fmt: skip
PROJECTS = {requirements[0].split("[")[0]: requirements for requirements in _PROJECTS}


def cases(name: str) -> Iterator[Case]:
    def make(folder: Path) -> None:
        folder.mkdir()
        head = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.10"\n'
        (folder / "pyproject.toml").write_text(f"{head}dependencies = {list(PROJECTS[name])}\n")
        cache.run([*installers.command("uv"), "lock", "--no-build"], cwd=folder)

    folder = cache.entry(f"locks/projects/real-{name}-{cache.digest(PROJECTS[name])}", make)
    for platform in (replace(platform, python="3.11") for platform in PLATFORMS):
        arguments = ["uv.lock", *platform.hostfit_options()]
        command = [*installers.command("uv"), "sync", "--frozen", "--no-build", *platform.uv_options()]
        yield Case(str(platform), folder, arguments, command, judges.sync_real_wheels, loopback_only=False)
