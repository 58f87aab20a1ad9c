"""`tools/accuracy targets`: profiles, images, built-in targets and the portable build."""

import json
import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness import cache, markdown, programs
from harness.accuracy import scoreboard
from harness.accuracy.prediction import Prediction
from harness.userlands import catalog, core_libraries, images, pythons, real_import, roots, wheels
from harness.userlands.roots import Userland

# The built-in target that stands for each userland. Debian's musl is held against the Alpine of its version.
BUILT_IN = {
    "glibc-2.12": "centos:6",
    "glibc-2.17": "centos:7",
    "glibc-2.28": "almalinux:8",
    "glibc-2.34": "almalinux:9",
    "glibc-2.39": "almalinux:10",
    "debian-11": "debian:11",
    "debian-12": "debian:12",
    "debian-13": "debian:13",
    "musl": "alpine:3.17",
    "musl-1.2.5": "alpine:3.20",
}
# One imports, one lacks a library, and one needs a newer C++ runtime than Debian 12 has.
_AARCH64_CASES = {
    "numpy": ["numpy==2.2.6"],
    "cv2": ["numpy==2.2.6", "opencv-python==4.12.0.88"],
    "shiboken6": ["shiboken6==6.9.0"],
}
_ASSUMED = ("libstdc++.so.6", "libgcc_s.so.1", "libz.so.1")
_OPENER = """
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>
int main(int count, char** words) {
  puts(dlopen(words[1], RTLD_NOW) ? "" : dlerror());
  fflush(stdout);
  _exit(0);
}
"""


@dataclass
class Tally:
    title: str
    counts: Counter[str] = field(default_factory=Counter)

    def add(self, outcome: str, case: str = "", *details: object) -> None:
        self.counts[outcome] += 1
        if outcome == "wrong":
            print(f"wrong ({self.title}): {case}", *details, sep="\n  ", end="\n\n", flush=True)

    def judge(self, case: str, real_lines: Sequence[str], result: dict[str, Any]) -> None:
        """No real line means that it loaded."""
        predicted = Prediction(result["verdict"], result["loader_message"])
        severities = {finding["severity"] for finding in result["findings"]}
        if predicted.verdict == "unknown":
            self.add("unknown")
        elif real_lines and predicted.verdict == "fails" and "unknown" in severities:
            self.add("fails alike")  # which error comes first hangs on what cannot be seen
        elif predicted.has_line(real_lines) if real_lines else predicted.verdict == "loads":
            self.add("fails alike" if real_lines else "loads alike")
        else:
            self.add("wrong", case, f"really: {real_lines or 'loads'}", f"predicted: {predicted}")


def run(hostfit: Path, names: Sequence[str]) -> int:
    packages = [package for package in catalog.packages() if package.name in names]
    with tempfile.TemporaryDirectory() as scratch:
        tallies = [
            _compare_kinds(hostfit, packages, Path(scratch)),
            _open_bundled_libraries(hostfit, packages),
            _import_on_built_in(hostfit, packages),
            _import_under_qemu(hostfit),
            _use_portable_build(hostfit, Path(scratch)),
        ]
    columns = ["loads alike", "fails alike", "unknown", "left out", "wrong"]
    rows = [[tally.title, *(tally.counts[column] for column in columns)] for tally in tallies]
    print(markdown.table(["Comparison", *(column.capitalize() for column in columns)], rows))
    return 1 if any(tally.counts["wrong"] for tally in tallies) else 0


def _results(command: Sequence[str | Path]) -> list[dict[str, Any]]:
    done = subprocess.run([*command, "--format=json"], capture_output=True, text=True)
    report = json.loads(done.stdout or "{}")
    if not report or report["errors"]:
        raise cache.HarnessError(f"hostfit could not answer: {done.stderr}")
    return list(report["results"])


def _import_arguments(package: catalog.Package) -> list[str]:
    return [str(wheels.site_packages(package)), *(f"--import={module}" for module in package.modules)]


def _compare_kinds(hostfit: Path, packages: Sequence[catalog.Package], scratch: Path) -> Tally:
    tally = Tally("A root, its profile and its image")
    for name in scoreboard.USERLANDS:
        userland = pythons.userland_with_python(name)
        cache.run([hostfit, "profile", userland.root, "--python", pythons.INTERPRETER, "-o", scratch / name])
        targets = [f"--target={target}" for target in (userland.root, scratch / name, images.of(userland))]
        for package in (package for package in packages if package.libc == userland.libc):
            options = [*_import_arguments(package), "--python", pythons.INTERPRETER, "--tree", *targets]
            root, *others = _results([hostfit, "check", *options])
            differing = [
                (other["target"]["kind"], key)
                for other in others
                for key in root
                if key != "target" and root[key] != other.get(key)
            ]
            outcome = {"loads": "loads alike", "fails": "fails alike"}.get(root["verdict"], "unknown")
            tally.add("wrong" if differing else outcome, f"{package.name} on {name}", differing)
    return tally


def _opener(libc: str) -> Path:
    def make(folder: Path) -> None:
        folder.mkdir()
        (folder / "open.c").write_text(_OPENER)
        oldest = roots.fetch("glibc-2.12").root
        compiler = ["musl-gcc"] if libc == "musl" else ["gcc", f"--sysroot={oldest}", f"-B{oldest}/usr/lib64"]
        cache.run([*compiler, "open.c", "-o", "open", "-ldl"], cwd=folder)

    return cache.entry(f"tools/opener-{libc}-{cache.digest(_OPENER)}", make)


def _open_bundled_libraries(hostfit: Path, packages: Sequence[catalog.Package]) -> Tally:
    tally = Tally("Built-in targets, and dlopen of bundled libraries")
    seen = set()
    for package in packages:
        site = wheels.site_packages(package)
        matching = [root for root in map(roots.fetch, BUILT_IN) if root.libc == package.libc]
        targets = [f"--target={BUILT_IN[root.name]}" for root in matching]
        for library in sorted(site.glob("*.libs/*.so*")):
            if library.name in seen:
                continue
            seen.add(library.name)
            for root, result in zip(matching, _results([hostfit, "check", library, *targets]), strict=True):
                binds = {str(_opener(root.libc)): "/opener", str(site): "/site"}
                command = root.command(["/opener/open", f"/site/{library.relative_to(site)}"], binds)
                done = subprocess.run(command, capture_output=True, text=True)
                real = done.stdout.strip().replace("/site/", f"{site}/") or (
                    "Segmentation fault" if done.returncode == 139 else ""
                )
                # The Enterprise Linux roots hold glibc alone, where a built-in target assumes more.
                if real.startswith(_ASSUMED):
                    tally.add("left out")
                else:
                    tally.judge(f"{library} on {root.name}", [real] if real else [], result)
    return tally


def _import_on_built_in(hostfit: Path, packages: Sequence[catalog.Package]) -> Tally:
    tally = Tally("Built-in targets, and real imports")
    for package in packages:
        matching = [
            root
            for root in map(pythons.userland_with_python, scoreboard.USERLANDS)
            if root.libc == package.libc
        ]
        targets = [f"--target={BUILT_IN[root.name]}" for root in matching]
        results = _results([hostfit, "check", *_import_arguments(package), "--python=3.11", *targets])
        for root, result in zip(matching, results, strict=True):
            truth = real_import.in_userland(package, root)
            # The real interpreter brings a newer C++ runtime than the distribution's, and a sysroot has none.
            has_newer = (result["loader_message"] or "").split(": ")[0].endswith(_ASSUMED)
            has_none = any(
                line.startswith(f"{name}: cannot open") for line in truth.loader_lines for name in _ASSUMED
            )
            if truth.outcome == "python" or has_newer or has_none:
                tally.add("left out")
            else:
                tally.judge(f"{package.name} on {root.name}", truth.loader_lines, result)
    return tally


def _aarch64_wheels(requirements: Sequence[str]) -> Path:
    """A folder of the wheels, which are also unpacked in its `site`."""

    def make(folder: Path) -> None:
        options = ["--no-deps", "--only-binary=:all:", "--python-version=3.11", "--dest", str(folder)]
        options += ["--platform=manylinux2014_aarch64", "--platform=manylinux_2_39_aarch64"]
        cache.run([*pythons.tool("pip"), "download", *options, *requirements])
        for wheel in folder.glob("*.whl"):
            shutil.unpack_archive(wheel, folder / "site", "zip")

    return cache.entry(f"environments/aarch64-{cache.digest(requirements)}", make)


def _import_under_qemu(hostfit: Path) -> Tally:
    tally = Tally("An aarch64 root, and imports under qemu-aarch64")
    root = Userland(
        "debian-12", core_libraries.debian("bookworm", "aarch64", "python3.11,libstdc++6"), "glibc"
    )
    for module, requirements in _AARCH64_CASES.items():
        folder = _aarch64_wheels(requirements)
        binds = {str(folder / "site"): "/site", "/usr/bin": "/host"}
        program = f"try: import {module}\nexcept ImportError as error: print(error)"
        python = ["/host/qemu-aarch64-static", "/usr/bin/python3.11", "-B", "-c", program]
        real = cache.run(root.command(python, binds, {"PYTHONPATH": "/site"})).strip().replace("/site/", "")
        options = ["--ignore-tags", "--import", module, "--target", str(root.root)]
        (result,) = _results([hostfit, "check", *folder.glob("*.whl"), *options])
        tally.judge(module, [real] if real else [], result)
    return tally


def _use_portable_build(hostfit: Path, scratch: Path) -> Tally:
    tally = Tally("The portable build inside glibc 2.17, and real imports")
    cache.run(["env", f"HOSTFIT={hostfit.resolve()}", programs.TOP / "tools/portable", scratch])
    userland = pythons.userland_with_python("glibc-2.17")
    program = "/work/hostfit-portable/hostfit"
    python = ["--python", pythons.INTERPRETER]
    cache.run(userland.command([program, "profile", *python, "-o", "/work/inside"], {scratch: "/work"}))
    for package in map(catalog.build, ("numpy", "cryptography", "h5py", "pyyaml")):
        truth = real_import.in_userland(package, userland)
        options = [*python, *(f"--import={module}" for module in package.modules)]
        binds = {scratch: "/work", wheels.site_packages(package): "/site"}
        for target in ("host", "/work/inside"):
            (result,) = _results(userland.command([program, "check", "/site", "-t", target, *options], binds))
            tally.judge(f"{package.name} on {target}", truth.loader_lines, result)
    return tally
