"""Holds hostfit against this machine's NVIDIA GPU, by really launching kernels. It needs no network."""

import argparse
import ctypes
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from harness import cache, markdown, programs

Case = tuple[str, str, str]  # its title, the real answer, and hostfit's

_FIXTURES = programs.TOP / "build/gpu-fixtures"
_CUBINS = ("60", "70", "75", "80", "86", "89", "90", "90a", "100", "100f", "120")
_PTX = ("75", "80", "90", "90a", "120")
_SETTINGS: tuple[Mapping[str, str], ...] = ({}, {"CUDA_FORCE_PTX_JIT": "1"}, {"CUDA_DISABLE_PTX_JIT": "1"})
_LAUNCH = """import ctypes, sys
launch = ctypes.CDLL(sys.argv[1]).try_launch
launch.restype = ctypes.c_char_p
print(launch().decode())"""
_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76  # of CUdevice_attribute


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="tools/accuracy gpu", description=__doc__)
    parser.add_argument("command", choices=["gpu"], help=argparse.SUPPRESS)
    parser.add_argument("--hostfit", type=Path, default=programs.DEFAULT, help="the program to judge")
    parser.add_argument("--fixtures", type=Path, default=_FIXTURES, help="their folder")
    parser.add_argument("--prepare", nargs="?", const="nvcc", metavar="NVCC", help="only build the fixtures")
    options = parser.parse_args(argv)
    if options.prepare:
        prepare(options.prepare, options.fixtures)
        return 0
    programs.require(options.hostfit)
    level, capabilities = ask_driver()
    if not any(options.fixtures.glob("*.so")):
        if not shutil.which("nvcc"):
            raise cache.HarnessError(
                f"{options.fixtures} is empty: run --prepare where there is nvcc, and copy it"
            )
        prepare("nvcc", options.fixtures)
    with tempfile.TemporaryDirectory() as scratch:
        profile = Path(scratch, "host.hostfit")
        cache.run([options.hostfit, "profile", "-o", profile])
        cases = [*_capture(options.hostfit, profile, level, capabilities)]
        cases += _launches(options.hostfit, profile, options.fixtures.resolve())
    wrong = [case for case in cases if case[1] != case[2]]
    if wrong:
        print(markdown.table(["Case", "Really", "hostfit"], [list(case) for case in wrong]))
    print(f"{len(cases) - len(wrong)} of {len(cases)} agree, on {' '.join(capabilities)} and CUDA {level}.")
    print("Seen:", "; ".join(sorted({real for title, real, _ in cases if ".so" in title})))
    return 1 if wrong else 0


def prepare(nvcc: str, folder: Path) -> None:
    """Adds one toolkit's builds of the kernel, for the targets that it knows."""
    release = re.findall(r"release ([\d.]+\d)", cache.run([nvcc, "--version"]))[0]
    known = cache.run([nvcc, "--list-gpu-code"]).split()
    builds = {f"sm_{sm}": [f"-gencode=arch=compute_{sm},code=sm_{sm}"] for sm in _CUBINS}
    builds |= {f"compute_{sm}": [f"-gencode=arch=compute_{sm},code=compute_{sm}"] for sm in _PTX}
    builds = {
        name: flags for name, flags in builds.items() if f"sm_{name.split('_')[1].rstrip('af')}" in known
    }
    builds["all"] = ["-arch=all-major", "-Xfatbin=-compress-all"]
    if tuple(map(int, release.split("."))) < (12, 9):
        builds.pop("sm_100f", None)
    folder.mkdir(parents=True, exist_ok=True)
    source = programs.TOP / "fixtures/gpu/kernel.cu"
    common: list[str | Path] = [nvcc, "-shared", "-Xcompiler=-fPIC", source]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(
            pool.map(
                lambda name: cache.run([*common, *builds[name], "-o", folder / f"{release}-{name}.so"]),
                builds,
            )
        )


def ask_driver() -> tuple[str, list[str]]:
    """The driver's CUDA release, and each GPU's compute capability."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise cache.HarnessError(f"this machine has no NVIDIA GPU to compare with: {error}") from error
    if status := driver.cuInit(0):
        raise cache.HarnessError(f"this machine has no NVIDIA GPU to compare with: cuInit gives {status}")

    def number(function: str, *arguments: int) -> int:
        value = ctypes.c_int()
        if status := driver[function](ctypes.byref(value), *arguments):
            raise cache.HarnessError(f"{function} gives {status}")
        return value.value

    version = number("cuDriverGetVersion")
    capabilities = [
        "sm_{}{}".format(
            *(number("cuDeviceGetAttribute", part, device) for part in (_CAPABILITY_MAJOR, _CAPABILITY_MINOR))
        )
        for device in range(number("cuDeviceGetCount"))
    ]
    return f"{version // 1000}.{version % 1000 // 10}", capabilities


def _report(command: Sequence[str | Path]) -> Any:
    done = subprocess.run([*command, "--format=json"], capture_output=True, text=True)
    if done.returncode == 2:
        raise cache.HarnessError(done.stderr.strip())
    return json.loads(done.stdout)


def _capture(hostfit: Path, profile: Path, level: str, capabilities: list[str]) -> Iterator[Case]:
    sections = _report([hostfit, "inspect", profile])["targets"][0]["sections"]
    yield "the GPUs", " ".join(sorted(set(capabilities))), " ".join(sorted(sections.get("GPUs", {})))
    yield "the driver's CUDA", level, sections.get("GPU stack", {}).get("driver's CUDA", "not seen")


def _launches(hostfit: Path, profile: Path, fixtures: Path) -> list[Case]:
    def compare(library: Path, setting: Mapping[str, str]) -> list[Case]:
        environment = {**os.environ, **setting, "CUDA_CACHE_DISABLE": "1"}
        launch = [sys.executable, "-c", _LAUNCH, str(library)]
        done = subprocess.run(launch, env=environment, capture_output=True, text=True)
        real = (done.stdout or done.stderr or f"exit status {done.returncode}").strip().splitlines()[-1]
        options = [f"--env={name}={value}" for name, value in setting.items()]
        results = _report([hostfit, "check", library, "--target=host", f"--target={profile}", *options])[
            "results"
        ]
        answers = [each["loader_message"] or each["verdict"].replace("loads", "no error") for each in results]
        return [
            (" ".join([library.name, *setting, where]), real, answer)
            for where, answer in zip(("live", "saved"), answers, strict=True)
        ]

    with ThreadPoolExecutor(4) as pool:
        jobs = [
            pool.submit(compare, each, setting)
            for each in sorted(fixtures.glob("*.so"))
            for setting in _SETTINGS
        ]
        return [case for job in jobs for case in job.result()]
