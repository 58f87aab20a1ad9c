"""`tools/accuracy fix` and `why`: the steps are really taken, and the errors are real ones."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness import cache, markdown
from harness.accuracy import prediction
from harness.accuracy.scoring import Share
from harness.userlands import catalog, pythons, real_import, wheels
from harness.userlands.roots import Userland

# Beside the scoreboard's, more packages that take a library from their host, and what is imported.
_HOST_LIBRARY_USERS = {
    "debian-11": {
        "cairosvg": "cairosvg",
        "discid": "discid",
        "hid": "hid",
        "libnacl": "libnacl",
        "pulsectl": "pulsectl",
        "pylibdmtx": "pylibdmtx.pylibdmtx",
        "skia-python": "skia",
        "opencv-contrib-python": "cv2",
    },
    "debian-13": {
        "dearpygui": "dearpygui.dearpygui",
        "jack-client": "jack",
        "pyacoustid": "chromaprint",
        "pyfluidsynth": "fluidsynth",
        "pyopengl": "OpenGL.GL",
        "glfw": "glfw",
        "ghostscript": "ghostscript",
    },
}
# Loose requirements are resolved as of this day, so that a run can be repeated.
_AS_OF = "2026-12-01"
# Releases with no wheel for an old glibc, and what is imported.
_PINS = {
    "glibc-2.17": {
        "numpy==2.3.5": "numpy",
        "pillow==12.0.0": "PIL.Image",
        "scipy==1.17.0": "scipy.linalg",
        "scikit-learn==1.8.0": "sklearn",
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


@dataclass(frozen=True)
class Case:
    name: str
    modules: Sequence[str]
    environment: Path
    userland: Userland

    def really_import(self, userland: Userland) -> real_import.Truth:
        return real_import.of_modules(self.modules, self.environment.name, lambda: self.environment, userland)

    def arguments(self) -> list[str | Path]:
        site = self.environment / pythons.SITE_PACKAGES
        return [
            site,
            "--import",
            ",".join(self.modules),
            "--ignore-tags",
            "--cpu=host",
            *pythons.target_options(self.userland),
        ]


def environment_with_uv() -> dict[str, str]:
    """Puts the pinned uv on PATH, and hostfit's cache of wheels into the harness's."""
    folder = Path(pythons.tool("uv")[0]).parent
    links = cache.entry("tools/uv-alone", Path.mkdir)
    if not (links / "uv").is_symlink():
        (links / "uv").symlink_to(folder / "uv")
    return {
        **os.environ,
        "PATH": f"{links}:{os.environ['PATH']}",
        "XDG_CACHE_HOME": str(cache.directory() / "xdg"),
    }


def ask(hostfit: Path, *arguments: str | Path, log: str = "") -> dict[str, Any]:
    command = [hostfit, *arguments, "--format", "json"]
    done = subprocess.run(command, input=log, capture_output=True, text=True, env=environment_with_uv())
    report: dict[str, Any] = json.loads(done.stdout)
    return report


def run_fix(names: Sequence[str], userland_names: Sequence[str], hostfit: Path, jobs: int) -> int:
    """Prints each case that is not mended, and the table. Returns 1 if there is one."""
    cases = _failing(names, userland_names)
    for userland_name, users in _HOST_LIBRARY_USERS.items():
        userland = pythons.userland_with_python(userland_name)
        more = [Case(name, [module], _installed([name], "2.31"), userland) for name, module in users.items()]
        cases += [case for case in more if case.really_import(userland).outcome != "loads"]
    with ThreadPoolExecutor(jobs) as pool:
        installs = list(pool.map(lambda case: _install(case, hostfit), cases))
        wanted = [(name, *row) for name, rows in _PINS.items() for row in rows.items()]
        pins = [
            pin
            for pin in pool.map(lambda row: _pin(row[0], row[1], row[2], hostfit), wanted)
            if pin is not None
        ]
    rows = [
        ["The real import works after the commands for system packages", Share(sum(installs), len(installs))],
        ["The pinned release really imports", Share(sum(pins), len(pins))],
    ]
    print(markdown.table(["", "hostfit fix"], rows), end="")
    return 0 if all(installs + pins) else 1


def run_why(names: Sequence[str], userland_names: Sequence[str], hostfit: Path, jobs: int) -> int:
    """Holds the rule that `why` reads from each real error against the one that `check` finds."""

    def agrees(case: Case) -> list[bool]:
        truth = case.really_import(case.userland)
        log = "\n".join([truth.summary, *truth.loader_lines[:1]])
        found = prediction.ask_hostfit(hostfit, case.arguments())
        answers = []
        for environment in ([], case.arguments()):
            named = ask(hostfit, "why", "-", *environment, log=log)["results"][0]
            rule = named["findings"][0]["rule"]
            answers.append(named["verdict"] == "fails" and found.reason.startswith(f"[{rule}]"))
        if not answers[1] or (not answers[0] and truth.loader_lines != ("Segmentation fault",)):
            print(
                f"{case.name} on {case.userland.name}: {log[:200]}\n  why: {rule}; check: {found.reason[:80]}"
            )
        return answers

    with ThreadPoolExecutor(jobs) as pool:
        alone, given = zip(*pool.map(agrees, _failing(names, userland_names)), strict=True)
    rows = [
        ["From the error alone", Share(sum(alone), len(alone))],
        ["With the environment", Share(sum(given), len(given))],
    ]
    print(markdown.table(["Names the rule of `check`", "hostfit why"], rows), end="")
    return 0 if all(given) else 1


def _failing(names: Sequence[str], userland_names: Sequence[str]) -> list[Case]:
    return [
        Case(package.name, package.modules, wheels.environment(package), userland)
        for userland in map(pythons.userland_with_python, userland_names)
        for package in catalog.packages()
        if package.name in names and package.libc == userland.libc
        if real_import.in_userland(package, userland).outcome != "loads"
    ]


def _installed(requirements: Sequence[str], glibc: str) -> Path:
    def make(folder: Path) -> None:
        platform = [
            "--python-platform",
            f"x86_64-manylinux_{glibc.replace('.', '_')}",
            "--python-version",
            "3.11",
        ]
        options = [
            "--only-binary",
            ":all:",
            "--exclude-newer",
            _AS_OF,
            "--target",
            str(folder / pythons.SITE_PACKAGES),
        ]
        cache.run([*pythons.tool("uv"), "pip", "install", *platform, *options, *requirements])

    return cache.entry(f"environments/by-uv-{cache.digest([*requirements, glibc])}", make)


def _install(case: Case, hostfit: Path) -> bool:
    steps = ask(hostfit, "fix", *case.arguments(), "--offline")["steps"]
    script = " && ".join(
        step["command"] for step in steps if step["kind"] == "system-packages" and step["verified"]
    )
    name = f"{case.userland.name}+{cache.digest(script)}"

    def observe() -> str:
        with tempfile.TemporaryDirectory(dir=cache.directory()) as scratch:
            root = Path(scratch, "root")
            cache.run(["cp", "--archive", case.userland.root, root])
            for file in ("etc/resolv.conf", "etc/hosts"):
                shutil.copy(f"/{file}", root / file)
            mounts = [
                "--bind",
                str(root),
                "/",
                "--dev",
                "/dev",
                "--proc",
                "/proc",
                "--perms",
                "1777",
                "--tmpfs",
                "/tmp",
            ]
            cache.run(["bwrap", *mounts, "--setenv", "DEBIAN_FRONTEND", "noninteractive", "sh", "-c", script])
            return str(case.really_import(replace(case.userland, name=name, root=root)))

    outcome = cache.remembered(f"fixed/{case.environment.name}@{name}", observe) if script else "no command"
    if outcome != "imports":
        print(f"{case.name} on {case.userland.name}: {script}\n  then: {outcome[:200]}")
    return bool(outcome == "imports")


def _pin(userland_name: str, requirement: str, module: str, hostfit: Path) -> bool | None:
    """None when the requirement really works there as it is."""
    userland = pythons.userland_with_python(userland_name)

    def outcome_of(requirements: Sequence[str]) -> str:
        try:
            environment = _installed(requirements, userland_name.removeprefix("glibc-"))
        except cache.HarnessError:
            return "uv cannot install it"
        return str(Case(requirement, [module], environment, userland).really_import(userland))

    if outcome_of([requirement]) == "imports":
        return None
    with tempfile.TemporaryDirectory(dir=cache.directory()) as scratch:
        wanted = Path(scratch, "requirements.txt")
        wanted.write_text(requirement)
        plan = ask(hostfit, "fix", wanted, "--import", module, *pythons.target_options(userland))
    pins = [
        pin
        for step in plan["steps"]
        if step["kind"] == "pin" and step["verified"]
        for pin in step["packages"]
    ]
    is_pinned = any(pin.partition("=")[0] == requirement.partition("=")[0] for pin in pins)
    outcome = outcome_of(pins) if is_pinned else "no pin"
    print(f"{requirement} on {userland_name}: {' '.join(pins)}: {outcome[:200]}")
    return outcome == "imports"
