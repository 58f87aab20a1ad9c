"""`tools/accuracy stacks`: real GPU stacks, each beside a twin that works, and real drivers' functions.

No GPU runs them: what is expected of a stack is read from its source.
"""

import json
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import cache, markdown, programs
from harness.userlands import drivers, pythons

_STACKS = {
    "ctranslate2": ("ctranslate2==4.9.4",),
    "ctranslate2 with cuBLAS": ("ctranslate2==4.9.4", "nvidia-cublas-cu12==12.4.5.8"),
    "jax": ("jax==0.6.2", "jax-cuda12-plugin==0.6.2"),
    "jax with CUDA": ("jax[cuda12]==0.6.2",),
    "torch": ("torch==2.6.0", "xformers==0.0.29.post3", "bitsandbytes==0.45.5", "setuptools"),
}
_CUBLAS_ON_PATH = "--env=LD_LIBRARY_PATH=/stack/nvidia/cublas/lib"
# The stack, the module, the GPU and driver, more options, and the errors and warnings that are expected.
_CASES = (
    ("ctranslate2", "ctranslate2", "A100 570", "", "error gpu-library-missing"),
    ("ctranslate2 with cuBLAS", "ctranslate2", "A100 570", "", "error gpu-library-missing"),
    ("ctranslate2 with cuBLAS", "ctranslate2", "A100 570", _CUBLAS_ON_PATH, "none"),
    ("jax", "jax", "A100 470", "", "warning driver-too-old, warning gpu-library-missing"),
    ("jax", "jax", "A100 570", "", "warning gpu-library-missing"),
    ("jax with CUDA", "jax", "A100 580", "", "none"),
    ("torch", "bitsandbytes", "A100 550", "--env=BNB_CUDA_VERSION=118", "warning library-missing"),
    ("torch", "bitsandbytes", "A100 550", "", "none"),
    ("torch", "xformers.ops", "A100 550", "", "warning kernel-missing"),
    ("torch", "xformers.ops", "H100 550", "", "none"),
    ("torch", "torch", "B200 580", "", "error kernel-missing"),
    ("torch", "torch", "A100 470", "", "error driver-too-old"),
    ("torch", "torch", "A100 550", "", "none"),
)


def run(hostfit: Path) -> int:
    programs.require(hostfit)
    rows = [*_drivers(hostfit), *_stacks(hostfit)]
    print(markdown.table(["Case", "Expected", "hostfit"], [list(row) for row in rows]))
    return 0 if all(expected == answer for _, expected, answer in rows) else 1


def _check(hostfit: Path, *arguments: str | Path) -> Any:
    done = subprocess.run([hostfit, "check", *arguments, "--format=json"], capture_output=True)
    return json.loads(done.stdout)["results"][0]


def _installed(name: str) -> Path:
    def make(site: Path) -> None:
        cache.progress(f"installing {name}")
        options = [
            "--quiet",
            "--no-cache",
            "--only-binary=:all:",
            "--python-version=3.11",
            f"--target={site}",
        ]
        cache.run([*pythons.tool("uv"), "pip", "install", *options, *_STACKS[name]])

    return cache.entry(f"environments/stack-{cache.digest(_STACKS[name])}", make)


def _stacks(hostfit: Path) -> Iterator[tuple[str, str, str]]:
    """In a bare Debian, since this machine may have CUDA libraries of its own."""
    userland = pythons.userland_with_python("debian-12")
    for stack, module, hardware, option, expected in _CASES:
        gpu, driver = hardware.split()
        with tempfile.TemporaryDirectory(dir=cache.directory(), prefix=".") as scratch:
            root = Path(scratch)
            cache.link_tree(userland.root, root)
            cache.link_tree(_installed(stack), root / "stack")
            options = [f"--import={module}", f"--gpu={gpu}", f"--driver={driver}", *option.split()]
            result = _check(
                hostfit, root / "stack", f"--target={root}", f"--python={pythons.INTERPRETER}", *options
            )
        findings = {
            (each["severity"], each["rule"]) for each in result["findings"] if each["severity"] != "note"
        }
        worst = {each for each in findings if each[0] == "error"} or findings
        answer = ", ".join(map(" ".join, sorted(worst))) or "none"
        yield f"{stack}: import {module}, {hardware} {option}".strip(), expected, answer


def _drivers(hostfit: Path) -> Iterator[tuple[str, str, str]]:
    """A library calls every function of the newest driver. What does it lack on each older one?"""
    real = list(drivers.libcuda_by_release().values())
    listed = (programs.TOP / "data/cuda-driver-api.tsv").read_text().split()
    names = sorted(drivers.exports(real[-1]).intersection(listed))
    with tempfile.TemporaryDirectory() as scratch:
        user = Path(scratch, "libuser.so")
        Path(scratch, "user.c").write_text(
            "".join(f"void {name}(void); void *use_{name} = {name};" for name in names)
        )
        cache.run(["cc", "-shared", "-fPIC", "user.c", real[-1], "-o", user], Path(scratch))
        for library in real:
            version = library.name.removeprefix("libcuda.so.")
            result = _check(hostfit, user, "--target=debian:12", f"--driver={version}")
            ours = {symbol["name"] for each in result["findings"] for symbol in each["symbols"]}
            lacking = set(names) - drivers.exports(library)
            expected = f"lacks {len(lacking)} of {len(names)}"
            yield (
                f"driver {version}",
                expected,
                expected if ours == lacking else f"differs on {sorted(ours ^ lacking)}",
            )
