"""Start-up code that is followed along the ways that succeed. Expected answers come from qemu-user."""

import re
import subprocess
import sys
import sysconfig

import pytest

from cpu.test_cpu_findings import AT_LOAD, AVX2, agreed, library
from harness import cache
from harness.accuracy.cpu_fixtures import ARM, SOURCES, X86
from workshop import SUFFIX, finding, rules

_INCLUDE = ("-I", sysconfig.get_path("include"))


def _dies(shop, model):
    return X86.run(model, [sys.executable, "-S", "-c", "import subject"], shop.folder).returncode < 0


def _cython(shop, *flags):
    source = (SOURCES / "modules/with_cython.pyx").read_text()
    (shop.folder / "subject.pyx").write_text(source + "cdef double step = len(os.sep)\nLAST = step * 1.5\n")
    cache.run(["cython3", "-3", "subject.pyx"], shop.folder)
    return shop.compile(f"subject{SUFFIX}", (shop.folder / "subject.c").read_text(), *flags)


def _pybind11(shop, *flags):
    source = (SOURCES / "modules/with_bindings.cc").read_text()
    return shop.compile(f"subject{SUFFIX}", source, "-fvisibility=hidden", *flags, language="c++")


@pytest.mark.plain_build
@pytest.mark.parametrize("make", [_cython, _pybind11])
def test_an_ordinary_module_built_for_v3(shop, make):
    path = make(shop, "-O2", "-march=x86-64-v3", *_INCLUDE)
    assert _dies(shop, "Nehalem") and not _dies(shop, "Haswell")
    assert shop.check(path, "--cpu", "nehalem")["loader_message"] == "Illegal instruction"
    assert shop.check(path, "--cpu", "haswell")["findings"] == []
    wheel = shop.wheel({path.name: path}, tag="cp311-cp311-manylinux_2_36_x86_64")
    assert shop.report("inspect", wheel)[0]["inspections"][0]["cpu"][0]["at_load"]["level"] == "x86-64-v3"


@pytest.mark.parametrize(("other", "verdict"), [(AVX2, "fails"), ("", "unknown")], ids=["both", "one"])
def test_ways_that_cannot_be_told_apart(shop, other, verdict):
    code = f'if (getpid() > 0) {{ {AVX2} puts("a"); }} else {{ puts("b"); {other} }}'
    path = library(shop, X86, "#include <stdio.h>\n#include <unistd.h>\n" + AT_LOAD % code)
    assert X86.run("Nehalem", [X86.opener(shop.folder), path], shop.folder).returncode < 0
    result = shop.check(path, "--cpu", "nehalem")
    assert (result["verdict"], rules(result)[0]) == (
        verdict,
        "illegal-instruction" if other else "cpu-undecided",
    )
    assert shop.check(path, "--cpu", "haswell")["findings"] == []


@pytest.mark.parametrize(("target", "verdict"), [("data", "unknown"), ("code", "loads")])
def test_a_jump_out_of_the_code_ends_the_walk(shop, target, verdict):
    source = f'__asm__(".data; data: .quad 0; .text; code: ret"); void other(void) {{ {AVX2} }}'
    # The loop is long enough to have the function's blocks put in order.
    code = f'for (volatile int n = 0; n < 5000; ++n); __asm__ volatile("jmp {target}");'
    path = library(shop, X86, source + AT_LOAD % code)
    status = X86.run("Nehalem", [X86.opener(shop.folder), path], shop.folder).returncode
    assert (status == 0) == (verdict == "loads")
    assert shop.check(path, "--cpu", "nehalem", timeout=300)["verdict"] == verdict


@pytest.mark.parametrize(("flag", "verdict"), [("-march=armv8.1-a", "fails"), ("-moutline-atomics", "loads")])
def test_an_atomic_behind_what_the_allocator_gave(shop, flag, verdict):
    code = 'char *volatile text = strdup("x");'
    code += "if (text != empty) __atomic_fetch_add(&count, -1, __ATOMIC_ACQ_REL);"
    path = library(shop, ARM, "#include <string.h>\nchar empty[1]; int count = 1;\n" + AT_LOAD % code, flag)
    assert agreed(shop, ARM, "cortex-a72", path)["verdict"] == verdict


@pytest.mark.parametrize("question", ["sysconf(_SC_PAGESIZE)", "getauxval(AT_PAGESZ)", "getpagesize()"])
@pytest.mark.parametrize("size", [4096, 65536])
def test_start_up_code_that_refuses_large_pages(shop, question, size):
    headers = "#include <stdlib.h>\n#include <sys/auxv.h>\n#include <unistd.h>\n"
    path = library(shop, ARM, headers + AT_LOAD % f"if ({question} > 16384) abort();")
    qemu = ["qemu-aarch64-static", "-L", ARM.root, "-p", str(size), "-E", "LD_SHOW_AUXV=1"]
    command = ["prlimit", "--core=0", *qemu, ARM.opener(shop.folder), path]
    output = subprocess.run(command, capture_output=True, text=True).stdout
    if re.search(r"AT_PAGESZ: +(\d+)", output)[1] != str(size):
        pytest.skip("this qemu cannot change the page size")
    dies = "loaded" not in output
    result = shop.check(path, "--target", ARM.root, "--page-size", size)
    assert (dies, rules(result)) == ((True, ["page-size-refused"]) if size > 16384 else (False, []))


@pytest.mark.parametrize(("name", "severity"), [("malloc", "error"), ("pool_malloc", "unknown")])
def test_an_allocator_that_only_complains(shop, name, severity):
    code = 'if (getpagesize() > 4096) write(2, "<pool>: Unsupported system page size\\n", 37);'
    source = f"#include <unistd.h>\nvoid *{name}(size_t size) {{ return 0; }}\n" + AT_LOAD % code
    path = library(shop, ARM, source, "-fno-builtin")
    refusal = finding(shop.check(path, "--target", ARM.root, "--page-size", 65536), "page-size-refused")
    assert (refusal["severity"], refusal["loader_message"]) == (
        severity,
        "<pool>: Unsupported system page size",
    )
    assert shop.check(path, "--target", ARM.root, "--page-size", 4096)["findings"] == []
