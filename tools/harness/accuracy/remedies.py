"""`tools/accuracy fix` and `why`: the steps are really taken, and the errors are real ones."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness import cache, markdown
from harness.accuracy import prediction
from harness.accuracy.scoring import Share
from harness.userlands import catalog, pythons, real_import, wheels
from harness.userlands.catalog import Package
from harness.userlands.roots import Userland

# Releases with no wheel for an old glibc, and what is imported.
_PINS = {
    "glibc-2.17": {
        "numpy==2.3.5": "numpy",
        "pillow==12.0.0": "PIL.Image",
        "pyarrow==22.0.0": "pyarrow",
        "h5py==3.15.1": "h5py",
        "duckdb==1.4.1": "duckdb",
        "contourpy==1.3.3": "contourpy",
        "onnxruntime==1.23.2": "onnxruntime",
        "greenlet==3.2.4": "greenlet",
        "pyzmq==27.1.0": "zmq",
        "av==16.0.1": "av",
    },
}


def environment_with_uv() -> dict[str, str]:
    """Puts the pinned uv on PATH, and hostfit's cache of wheels into the harness's."""
    folder = Path(pythons.tool("uv")[0]).parent
    links = cache.entry("tools/uv-alone", Path.mkdir)
    if not (links / "uv").is_symlink():
        (links / "uv").symlink_to(folder / "uv")
    return {**os.environ, "PATH": f"{links}:{os.environ['PATH']}", "XDG_CACHE_HOME": str(cache.directory() / "xdg")}


def ask(hostfit: Path, *arguments: str | Path, log: str = "") -> dict[str, Any]:
    command = [hostfit, *arguments, "--format", "json"]
    done = subprocess.run(command, input=log, capture_output=True, text=True, env=environment_with_uv())
    report: dict[str, Any] = json.loads(done.stdout)
    return report


def run_fix(names: Sequence[str], userland_names: Sequence[str], hostfit: Path, jobs: int) -> int:
    """Prints each case that is not mended, and the table. Returns 1 if there is one."""
    with ThreadPoolExecutor(jobs) as pool:
        installs = list(pool.map(lambda case: _install(*case, hostfit), _failing(names, userland_names)))
        cases = [(name, *row) for name, rows in _PINS.items() for row in rows.items()]
        pins = list(pool.map(lambda case: _pin(*case, hostfit), cases))
    rows = [
        ["The real import works after the commands for system packages", Share(sum(installs), len(installs))],
        ["The pinned release really imports", Share(sum(pins), len(pins))],
    ]
    print(markdown.table(["", "hostfit fix"], rows), end="")
    return 0 if all(installs + pins) else 1


def run_why(names: Sequence[str], userland_names: Sequence[str], hostfit: Path, jobs: int) -> int:
    """Holds the rule that `why` reads from each real error against the one that `check` finds."""

    def agrees(package: Package, userland: Userland) -> bool:
        truth = real_import.in_userland(package, userland)
        log = "\n".join([truth.summary, *truth.loader_lines[:1]])
        named = ask(hostfit, "why", "-", log=log)["results"][0]
        found = prediction.ask_hostfit(hostfit, _arguments(package, userland))
        is_right = named["verdict"] == "fails" and found.reason.startswith(f"[{named['findings'][0]['rule']}]")
        if not is_right:
            print(f"{package.name} on {userland.name}: {log[:200]}\n  why: {named['findings'][0]['rule']}; check: {found.reason[:80]}")
        return is_right

    with ThreadPoolExecutor(jobs) as pool:
        answers = list(pool.map(lambda case: agrees(*case), _failing(names, userland_names)))
    print(markdown.table(["", "hostfit why"], [["Names the rule of `check`", Share(sum(answers), len(answers))]]), end="")
    return 0 if all(answers) else 1


def _failing(names: Sequence[str], userland_names: Sequence[str]) -> list[tuple[Package, Userland]]:
    return [
        (package, userland)
        for userland in map(pythons.userland_with_python, userland_names)
        for package in catalog.packages()
        if package.name in names and package.libc == userland.libc
        if real_import.in_userland(package, userland).outcome != "loads"
    ]


def _arguments(package: Package, userland: Userland) -> list[str | Path]:
    imports = ["--import", ",".join(package.modules)]
    return [wheels.site_packages(package), *imports, "--ignore-tags", *pythons.target_options(userland)]


def _install(package: Package, userland: Userland, hostfit: Path) -> bool:
    steps = ask(hostfit, "fix", *_arguments(package, userland), "--offline")["steps"]
    script = " && ".join(step["command"] for step in steps if step["kind"] == "system-packages" and step["verified"])

    def observe() -> str:
        with tempfile.TemporaryDirectory(dir=cache.directory()) as scratch:
            root = Path(scratch, "root")
            cache.run(["cp", "--archive", userland.root, root])
            for name in ("etc/resolv.conf", "etc/hosts"):
                shutil.copy(f"/{name}", root / name)
            mounts = ["--bind", str(root), "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp"]
            cache.run(["bwrap", *mounts, "--setenv", "DEBIAN_FRONTEND", "noninteractive", "sh", "-c", script])
            mended = replace(userland, name=f"{userland.name}+{cache.digest(script)}", root=root)
            return str(real_import.in_userland(package, mended))

    outcome = cache.remembered(f"fixed/{package.key}@{userland.name}+{cache.digest(script)}", observe) if script else "no command"
    if outcome != "imports":
        print(f"{package.name} on {userland.name}: {script}\n  then: {outcome[:200]}")
    return bool(outcome == "imports")


def _pin(userland_name: str, requirement: str, module: str, hostfit: Path) -> bool:
    userland = pythons.userland_with_python(userland_name)
    with tempfile.TemporaryDirectory(dir=cache.directory()) as scratch:
        wanted = Path(scratch, "requirements.txt")
        wanted.write_text(requirement)
        plan = ask(hostfit, "fix", wanted, "--import", module, *pythons.target_options(userland))
        pins = [pin for step in plan["steps"] if step["kind"] == "pin" for pin in step["packages"]]
        outcome = "no pin"
        if any(re.split("[=<]", pin)[0] == requirement.partition("=")[0] for pin in pins):
            platform = f"x86_64-manylinux_{userland_name.removeprefix('glibc-').replace('.', '_')}"
            options = ["--python-platform", platform, "--python-version", "3.11", "--only-binary", ":all:"]
            cache.run([*pythons.tool("uv"), "pip", "install", *options, "--target", Path(scratch, pythons.SITE_PACKAGES), *pins])
            outcome = str(real_import.of_modules([module], f"pinned-{cache.digest(pins)}", lambda: Path(scratch), userland))
    print(f"{requirement} on {userland_name}: {' '.join(pins)}: {outcome[:200]}")
    return outcome == "imports"
