"""`tools/accuracy locks`: the wheels that hostfit takes from a real lock, against those that uv installs."""

import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from harness import cache, markdown
from harness.accuracy import remedies
from harness.accuracy.scoring import Share
from harness.userlands import pythons

# Small ones, since both tools download them all. Several have more than one wheel for a platform.
_PROJECTS = (
    ("cryptography",), ("bcrypt", "pynacl"), ("pydantic",), ("aiohttp",), ("uvicorn[standard]",),
    ("sqlalchemy[asyncio]", "pyyaml"), ("black",), ("pyzmq", "msgpack"), ("argon2-cffi", "regex"),
    ("coverage", "psutil", "markupsafe"),
)  # fmt: skip
# hostfit's name for each, and uv's.
_PLATFORMS = {
    "centos:7": "x86_64-manylinux_2_17",
    "debian:12": "x86_64-manylinux_2_36",
    "rhel:8/aarch64": "aarch64-manylinux_2_28",
    "alpine:3.20": "x86_64-unknown-linux-musl",
}


def run(hostfit: Path) -> int:
    """Prints the disagreements and the table. Returns 1 if there is one."""
    answers = []
    for requirements in _PROJECTS:
        project = _locked_project(requirements)
        for target, platform in _PLATFORMS.items():
            ours, theirs = _taken_by_hostfit(hostfit, project, target), _taken_by_uv(project, platform)
            answers.append(ours == theirs)
            if ours != theirs:
                print(f"{' '.join(requirements)} on {target}\n  hostfit: {ours}\n  uv:      {theirs}")
    rows = [["The same wheels as uv, or the same refusal", Share(sum(answers), len(answers))]]
    print(markdown.table([f"{len(_PROJECTS)} locks, {len(_PLATFORMS)} platforms", "hostfit"], rows), end="")
    return 0 if all(answers) else 1


def _locked_project(requirements: Sequence[str]) -> Path:
    def make(folder: Path) -> None:
        folder.mkdir()
        head = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.10"\n'
        (folder / "pyproject.toml").write_text(f"{head}dependencies = {list(requirements)}\n")
        cache.run([*pythons.tool("uv"), "lock", "--no-build"], cwd=folder)

    return cache.entry(f"locks/{cache.digest(requirements)}", make)


def _taken_by_hostfit(hostfit: Path, project: Path, target: str) -> list[str] | None:
    """Each run has an empty cache, which then holds just what it chose."""
    folder = project / "chosen"
    cache.run(["rm", "-rf", folder])
    command = [str(hostfit), "check", str(project / "uv.lock"), "--target", target, "--python", "3.11"]
    environment = remedies.environment_with_uv() | {"XDG_CACHE_HOME": str(folder)}
    report = subprocess.run(command, capture_output=True, text=True, env=environment).stdout
    if re.search(r"\[(wheel-missing|source-only)\]", report):
        return None
    return sorted(path.name for path in folder.glob("hostfit/wheels/*/*.whl"))


def _taken_by_uv(project: Path, platform: str) -> list[str] | None:
    options = [
        "--frozen",
        "--no-build",
        "--no-cache",
        "--reinstall",
        "--verbose",
        "--python-platform",
        platform,
    ]
    command = [*pythons.tool("uv"), "sync", *options, "--python", "3.11"]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True)
    return sorted(set(re.findall(r"/([\w.+!-]+\.whl)", done.stderr))) if done.returncode == 0 else None
