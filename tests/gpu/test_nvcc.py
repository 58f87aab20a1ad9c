"""Files that nvcc really builds."""

import re
import shutil
import subprocess

import pytest

from workshop import MACHINE, TOP

NVCC = shutil.which("nvcc")
pytestmark = pytest.mark.skipif(NVCC is None, reason="nvcc is not on PATH")


def test_an_object_linked_by_a_bare_nvcc(lab, shop):
    def nvcc(*arguments):
        return subprocess.run([NVCC, *arguments], cwd=shop.folder, check=True, capture_output=True, text=True)

    release = re.search(r"release (\d+\.\d+)", nvcc("--version").stdout)[1]
    targets = ["-gencode=arch=compute_80,code=[sm_80,sm_86]", "-gencode=arch=compute_90,code=sm_90"]
    nvcc("-c", "-Xcompiler=-fPIC", *targets, TOP / "fixtures/gpu/kernel.cu")
    # This adds an empty cubin for nvcc's default GPU, which is older.
    nvcc("-shared", "kernel.o", "-o", "libkernel.so")
    library = shop.folder / "libkernel.so"
    (file,) = lab.needs(library)["files"]
    assert (file["cubins"], file["ptx"], file["toolkit"]) == (["sm_80", "sm_86", "sm_90"], [], release)
    assert file["static_runtime"] == (release if MACHINE == "x86_64" else "unknown")
    assert any(each["role"] == "empty" for each in file["entries"])
    verdicts = [shop.check(library, "--gpu", gpu)["verdict"] for gpu in ("A100", "L4", "H100", "V100", "T4")]
    assert verdicts == ["loads", "loads", "loads", "fails", "fails"]
