"""The least machine. The check passes at it, and fails one step below."""

import shutil
import subprocess

import pytest

from gpu.fatbin_writer import as_c, container, cubin
from workshop import MACHINE, finding

pytestmark = pytest.mark.skipif(MACHINE != "x86_64", reason="the versions and levels are those of x86-64")

AVX2 = '__asm__ volatile("vpbroadcastd %%xmm1, %%xmm0" ::: "xmm0");'


def floor_of(shop, *arguments, status=0):
    report, real_status = shop.report("floor", *arguments)
    assert real_status == status, report
    return {name: part["value"] for name, part in report["floor"].items()}, report["floor"]


def test_a_plain_module_binds_nothing_but_its_tag(shop):
    wheel = shop.package(shop.module("native"), tag="cp38-abi3-manylinux_2_28_x86_64")
    values, parts = floor_of(shop, wheel, "--python", "3.11")
    assert (values["glibc"], parts["glibc"]["because"]) == ("2.28", wheel.name)
    assert (values["cpu"], values["glibcxx"], values["gpus"], values["libraries"]) == ("x86-64", None, [], [])


def test_each_part_has_the_file_that_sets_it(shop):
    outside = shop.library("libdep.so.1")
    code = "#include <math.h>\nvolatile double x;"
    module = shop.module("native", code, "-lm", outside, init="x = exp(x);" + AVX2)
    wheel = shop.package(module)
    values, parts = floor_of(shop, wheel)
    assert (values["glibc"], values["libraries"]) == ("2.29", ["libdep.so.1"])
    assert parts["glibc"]["because"] == parts["libraries"]["because"][0] == f"pkg/{module.name}"


def test_the_cpu_is_the_least_that_passes(shop):
    wheel = shop.package(shop.module("native", init=AVX2))
    assert floor_of(shop, wheel)[0]["cpu"] == "x86-64-v3"
    assert shop.check(wheel, "--cpu", "x86-64-v2")["verdict"] == "fails"
    assert "cpu-cpuid.X86_64_V3" in shop.run("floor", wheel, "--format", "kubernetes").stdout
    assert finding(shop.check(wheel, "-t", "debian:12"), "cpu-unnamed")["severity"] == "unknown"
    assert shop.check(wheel, "-t", "rhel:10", "--python", "3.11")["verdict"] == "loads"


def test_an_optional_module_does_not_count(shop):
    module = shop.module("fast", "#include <math.h>\nvolatile double x;", "-lm", init="x = exp(x);")
    source = "try:\n from . import fast\nexcept ImportError: pass"
    wheel = shop.wheel({"pkg/__init__.py": source, f"pkg/{module.name}": module})
    assert floor_of(shop, wheel, "--import", "pkg")[0]["glibc"] is None


def test_a_file_whose_error_is_caught_counts_when_the_import_then_gives_up(shop):
    library = shop.library("libx.so", "#include <math.h>\ndouble f(double x) { return exp(x); }", "-lm")
    source = """import ctypes, os
try: library = ctypes.CDLL(os.path.dirname(__file__) + '/libx.so')
except OSError: library = None
if library is None: raise ImportError('no libx')"""
    _, parts = floor_of(
        shop, shop.wheel({"pkg/__init__.py": source, "pkg/libx.so": library}), "--import", "pkg"
    )
    assert parts["glibc"] == {"value": "2.29", "because": "pkg/libx.so", "unknown_from": None}


def test_a_step_below_that_is_only_unknown_is_told(shop):
    module = shop.module("fast", "#include <math.h>\nvolatile double x;", "-lm", init="x = exp(x);")
    source = "import random\nif random.random() > 0.5: from . import fast"
    wheel = shop.wheel({"pkg/__init__.py": source, f"pkg/{module.name}": module})
    glibc = floor_of(shop, wheel, "--import", "pkg")[1]["glibc"]
    assert glibc["value"] == "2.31" and glibc["unknown_from"] is not None
    assert shop.check(wheel, "--import", "pkg", "-t", "rhel:8", "--python", "3.11")["verdict"] == "unknown"


def test_an_older_glibc_is_not_bought_with_a_library(shop):
    module = shop.module("fast", "#include <math.h>\nvolatile double x;", "-lm", init="x = exp(x);")
    source = "import ctypes\ntry: from . import fast\nexcept ImportError: ctypes.CDLL('libslow.so.1')"
    wheel = shop.wheel({"pkg/__init__.py": source, f"pkg/{module.name}": module})
    values, _ = floor_of(shop, wheel, "--import", "pkg")
    assert (values["glibc"], values["libraries"]) == ("2.29", [])


def test_a_library_that_is_carried_under_a_link_binds_nobody(shop):
    shop.library("app/libuser.so", "", shop.library("away/libblas.so.3"), "-Wl,-rpath,$ORIGIN")
    assert floor_of(shop, "app")[0]["libraries"] == ["libblas.so.3"]
    (shop.folder / "app/libblas.so.3").symlink_to(shop.library("app/libopen.so.0").name)
    assert floor_of(shop, "app")[0]["libraries"] == []


def test_the_cpp_runtime_is_sought_apart_from_glibc(shop):
    # Sized delete came with GCC 5, as CXXABI_1.3.9, and CentOS 7 has neither that nor GLIBCXX_3.4.21.
    code = "void _ZdlPvm(void*, unsigned long);\nvoid* use = _ZdlPvm;"
    wheel = shop.package(shop.module("native", code, "-l:libstdc++.so.6"))
    values, _ = floor_of(shop, wheel, "--python", "3.11")
    assert values["glibcxx"] == "3.4.21" and values["glibc"] in (None, "2.2.5")
    assert shop.report("inspect", wheel)[0]["inspections"][0]["oldest_releases"][:2] == [
        "ubuntu:16.04",
        "debian:9",
    ]


@pytest.mark.skipif(not shutil.which("aarch64-linux-gnu-gcc"), reason="needs a cross compiler")
@pytest.mark.parametrize(("alignment", "largest"), [(4096, "4096"), (16384, "16384"), (65536, None)])
def test_the_page_size_is_a_ceiling(shop, alignment, largest):
    (shop.folder / "x.c").write_text("int x = 1;")
    command = ["aarch64-linux-gnu-gcc", "-shared", "-nostdlib", f"-Wl,-z,max-page-size={alignment}", "x.c"]
    subprocess.run([*command, "-o", "libx.so"], cwd=shop.folder, check=True)
    assert floor_of(shop, "libx.so")[0]["page_size"] == largest


def test_gpus_are_a_set_with_a_driver_for_each(shop):
    library = shop.library("libkernels.so", as_c(container(cubin("80"), cubin("90"))))
    values, parts = floor_of(shop, library)
    # NVIDIA's first driver for the H100 was of branch 520.
    assert parts["gpus"]["drivers"][values["gpus"].index("sm_90")] >= "520"
    assert {"sm_80", "sm_86", "sm_90"} <= set(values["gpus"]) and not {"sm_75", "sm_100"} & set(
        values["gpus"]
    )
    assert shop.check(library, "--gpu", "sm_80", "--driver", values["driver"])["verdict"] == "loads"
    assert "__cuda_arch >=8.0" in shop.run("floor", library, "--format", "conda").stdout


@pytest.mark.parametrize(("source", "status"), [("import absent", 1), ("def f(:", 3)])
def test_a_failure_or_an_unknown_is_told(shop, source, status):
    floor_of(shop, shop.wheel({"pkg.py": source}), status=status)


def test_targets_are_listed_by_verdict_and_their_differences_marked(shop):
    wheel = shop.package(shop.module("native", init=AVX2))
    names = ["debian:12,cpu=haswell", "debian:12,cpu=nehalem", "debian:12"]
    targets = [f"--target={name}" for name in names]
    for verdict, name in zip(("loads", "fails", "unknown"), names, strict=True):
        done = shop.run("check", wheel, *targets, "--list", verdict)
        assert (done.stdout, done.returncode) == (name + "\n", 1)
    text = shop.run("check", wheel, *targets).stdout
    assert "nehalem*" in text and "haswell*" not in text


def test_a_profile_that_cannot_be_read_is_listed_as_unknown(shop, root):
    nodes = shop.folder / "nodes"
    nodes.mkdir()
    assert shop.run("profile", root, "-o", nodes / "a.hostfit").returncode == 0
    (nodes / "b.hostfit").write_bytes((nodes / "a.hostfit").read_bytes()[:100])
    library = shop.library("liba.so")
    for verdicts, name in [("loads", "a"), ("fails,unknown", "b")]:
        done = shop.run("check", library, "--target", nodes, "--list", verdicts)
        assert done.stdout == f"{nodes}/{name}.hostfit\n"
