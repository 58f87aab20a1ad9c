"""`tools/accuracy fix` and `why`: the steps are really taken, and the errors are real ones."""

import fnmatch
import functools
import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness import cache, markdown
from harness.accuracy import mended_projects, prediction
from harness.accuracy.mended_projects import Outcome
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
# A later set: requirements, what is imported, and where.
_MORE_LIBRARY_USERS = {
    "opuslib-next": ("opuslib_next", "debian-11"),
    "openslide-python": ("openslide", "debian-12"),
    "pyzbar": ("pyzbar.pyzbar", "debian-11"),
    "python-rtmidi": ("rtmidi", "debian-13"),
    "mfusepy": ("mfusepy", "debian-13"),
    "weasyprint": ("weasyprint", "debian-11"),
    "wand": ("wand.image", "debian-13"),
    "libarchive-c": ("libarchive", "debian-13"),
    "pyenchant": ("enchant", "debian-11"),
    "pyrealsense2": ("pyrealsense2", "debian-13"),
    "psycopg": ("psycopg", "debian-11"),
    "pyodbc": ("pyodbc", "debian-13"),
    "cairocffi": ("cairocffi", "debian-13"),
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


def ask(hostfit: Path, *arguments: str | Path, log: str = "", folder: Path | None = None) -> dict[str, Any]:
    command = [hostfit.resolve(), *arguments, "--format", "json"]
    done = subprocess.run(
        command, input=log, capture_output=True, text=True, env=environment_with_uv(), cwd=folder
    )
    report: dict[str, Any] = json.loads(done.stdout)
    return report


def run_fix(
    names: Sequence[str], userland_names: Sequence[str], patterns: Sequence[str], hostfit: Path, jobs: int
) -> int:
    """Prints each case, and the table. Returns 1 if one is not mended."""
    partial = functools.partial

    def of_user(name: str, module: str, userland_name: str) -> Outcome | None:
        userland = pythons.userland_with_python(userland_name)
        case = Case(name, [module], _installed([name], "2.31"), userland)
        return None if case.really_import(userland).outcome == "loads" else _install(case, hostfit)

    trials: dict[str, Callable[[], Outcome | None]] = {}
    for case in _failing(names, userland_names) if _is_chosen("system/", patterns) else []:
        trials[f"system/{case.name}@{case.userland.name}"] = partial(_install, case, hostfit)
    for place, users in _HOST_LIBRARY_USERS.items():
        trials |= {f"system/{name}@{place}": partial(of_user, name, users[name], place) for name in users}
    for place, pins in _PINS.items():
        trials |= {f"old-glibc/{name}": partial(_pin, place, name, pins[name], hostfit) for name in pins}
    for name, (module, place) in _MORE_LIBRARY_USERS.items():
        trials[f"more-system/{name}@{place}"] = partial(of_user, name, module, place)
    for name, project in mended_projects.CASES.items():
        trials[f"project/{name}"] = partial(mended_projects.mend, project, partial(_plan_in, hostfit))

    def shown(name: str) -> tuple[str, Outcome | None]:
        outcome = trials[name]()
        print(f"{name}: {outcome or 'works as it is'}", flush=True)
        return name.partition("/")[0], outcome

    with ThreadPoolExecutor(jobs) as pool:
        done = list(pool.map(shown, [name for name in trials if _is_chosen(name, patterns)]))
    rows = []
    for group in dict.fromkeys(group for group, _ in done):
        outcomes = [outcome for each, outcome in done if each == group and outcome]
        verified = [outcome.works for outcome in outcomes if outcome.is_verified]
        works = Share(sum(outcome.works for outcome in outcomes), len(outcomes))
        rows.append([group, works, Share(sum(verified), len(verified))])
    print(markdown.table(["Cases", "The real import then works", "Of those called verified"], rows), end="")
    return 0 if all(outcome.works for _, outcome in done if outcome) else 1


def _is_chosen(name: str, patterns: Sequence[str]) -> bool:
    """A name that ends in a slash stands for any of its group."""
    if name.endswith("/"):
        patterns = [pattern.partition("/")[0] + "/" for pattern in patterns]
    return not patterns or any(fnmatch.fnmatch(name, pattern) for pattern in patterns)


def _plan_in(hostfit: Path, folder: Path, arguments: Sequence[str]) -> dict[str, Any]:
    return ask(hostfit, "fix", *arguments, folder=folder)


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


def _installed(requirements: Sequence[str], glibc: str, *, is_dated: bool = True) -> Path:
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
            *(["--exclude-newer", _AS_OF] if is_dated else []),
            "--target",
            str(folder / pythons.SITE_PACKAGES),
        ]
        cache.run([*pythons.tool("uv"), "pip", "install", *platform, *options, *requirements])

    return cache.entry(f"environments/by-uv-{cache.digest([*requirements, glibc])}", make)


def _install(case: Case, hostfit: Path) -> Outcome:
    steps = ask(hostfit, "fix", *case.arguments())["steps"]
    script = " && ".join(
        step["command"] for step in steps if step["kind"] == "system-packages" and step["command"]
    )
    name = f"{case.userland.name}+{cache.digest(script)}"
    pins = [pin for step in steps if step["kind"] == "pin" for pin in step["packages"]]
    if pins:
        case = replace(case, environment=_installed([case.name, *pins], "2.31", is_dated=False))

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

    try:
        outcome = cache.remembered(f"fixed/{case.environment.name}@{name}", observe) if steps else "no step"
    except cache.HarnessError as error:
        outcome = f"the command fails: {str(error)[-150:]}"
    return Outcome(" ".join([script, *pins]), any(step["verified"] for step in steps), outcome)


def _pin(userland_name: str, requirement: str, module: str, hostfit: Path) -> Outcome | None:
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
    return Outcome(" ".join(pins), bool(pins), outcome)
