"""An AArch64 root with CPython 3.11, which runs under qemu-user."""

import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from harness import cache
from harness.userlands import pythons

_CROSS_LIBRARIES = Path("/usr/aarch64-linux-gnu/lib")


def root() -> Path:
    def make(folder: Path) -> None:
        prefix = folder / pythons.PREFIX.lstrip("/")
        options = ["--platform=linux-aarch64", "--relocate-prefix", pythons.PREFIX, "--no-pyc"]
        cache.conda_create(prefix, ["python=3.11", "libstdcxx"], *options, glibc="2.36")
        shutil.rmtree(prefix / pythons.SITE_PACKAGES, ignore_errors=True)
        (folder / "lib").mkdir()
        for library in _CROSS_LIBRARIES.glob("*.so.*"):
            shutil.copy(library, folder / "lib", follow_symlinks=False)

    return cache.entry("userlands/aarch64+python", make)


def target_options() -> list[str]:
    return ["--target", str(root()), "--python", pythons.INTERPRETER]


def run(qemu_options: Sequence[str], site: Path, program: str) -> subprocess.CompletedProcess[str]:
    emulator = ["prlimit", "--core=0", "qemu-aarch64-static", "-L", str(root()), *qemu_options]
    command = [*emulator, f"{root()}{pythons.INTERPRETER}", "-c", program]
    environment = {"PATH": "/usr/bin", "PYTHONPATH": str(site), "OPENBLAS_NUM_THREADS": "1"}
    return subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace")
