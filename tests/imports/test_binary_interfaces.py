"""Modules built for another NumPy or another kind of Python, and the stable ABIs' file names."""

import subprocess
import sysconfig

import numpy as np
import pytest

from workshop import MACHINE, SUFFIX, finding, rules

USES_NUMPY = """
#include <Python.h>
#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "native", NULL, -1};
PyMODINIT_FUNC PyInit_native(void) { import_array(); return PyModule_Create(&definition); }
"""
# A module's definition as a free-threaded Python lays it out.
WITHOUT_GIL = """
static struct { long thread; int flags; unsigned count; long shared; void* empty[4]; const char* name; }
  definition = {0, 0, -1, 0, {0}, "native"};
void* PyInit_native(void) { return &definition; }
"""


@pytest.mark.skipif(MACHINE != "x86_64", reason="the level is read from x86-64 code")
@pytest.mark.parametrize("compiler", [("gcc", "-O1"), ("gcc", "-O3"), ("clang", "-O2")])
def test_numpy_that_is_too_old(shop, compiler):
    """Debian's NumPy 1.24 and 2.2 both build for the C API of NumPy 1.20 or later."""
    module = shop.folder / f"native{SUFFIX}"
    includes = ["-I", sysconfig.get_path("include"), "-I", np.get_include()]
    command = [*compiler, "-shared", "-fPIC", *includes, "-xc", "-", "-o", module]
    subprocess.run(command, input=USES_NUMPY, text=True, check=True)
    wheel = shop.package(module)

    def with_numpy(version):
        files = {f"numpy/{name}.py": "" for name in ("__init__", "core/__init__", "core/_multiarray_umath")}
        return shop.check(wheel, shop.wheel(files, f"numpy-{version}"))

    refused = finding(with_numpy("1.19.5"), "numpy-abi")
    assert refused["severity"] == "error"
    assert refused["loader_message"].endswith("core.multiarray failed to import")
    assert refused["fixes"][0].startswith("install numpy>=1.2")
    assert rules(with_numpy("1.26.4")) == []


def on_python(shop, version, name, module):
    wheel = shop.wheel({"pkg/__init__.py": "from . import native", f"pkg/{name}": module}, tag="py3-none-any")
    return shop.check(wheel, "-t", "debian:13", "--python", version)


@pytest.mark.parametrize("name", ["native.so", "native.abi3.so"])
def test_a_gil_build_on_a_free_threaded_python(shop, name):
    module = shop.module("native")
    assert finding(on_python(shop, "3.13t", name, module), "gil-build")["severity"] == "error"
    assert rules(on_python(shop, "3.13", name, module)) == []
    assert rules(on_python(shop, "3.13t", name, shop.compile("other.so", WITHOUT_GIL))) == []


@pytest.mark.parametrize("abi", ["abi3", "abi3t"])
def test_stable_abi_suffixes_with_a_platform(shop, abi):
    """They are among those that `_imp.extension_suffixes()` of Python 3.15.1 gives."""
    module = shop.compile("module.so", WITHOUT_GIL)
    name = f"native.{abi}-{MACHINE}-linux-gnu.so"
    assert rules(on_python(shop, "3.15", name, module)) == []
    assert rules(on_python(shop, "3.14", name, module)) == ["suffix-mismatch"]
    assert rules(on_python(shop, "3.15", f"native.{abi}-s390x-linux-gnu.so", module)) == ["suffix-mismatch"]

    for minor, expected in [(15, 0), (14, 1)]:
        wheel = shop.wheel({f"pkg/{name}": module}, tag=f"cp3{minor}-{abi}-linux_{MACHINE}")
        assert shop.run("audit", wheel).returncode == expected


@pytest.mark.skipif(MACHINE != "x86_64", reason="the level is read from x86-64 code")
@pytest.mark.parametrize(("handler", "severity"), [("pass", "warning"), ("raise", "error")])
def test_the_refusal_of_numpy_can_be_caught(shop, handler, severity):
    includes = ["-I", sysconfig.get_path("include"), "-I", np.get_include()]
    module = shop.compile(f"native{SUFFIX}", USES_NUMPY, "-O2", *includes)
    init = f"try: from . import native\nexcept ImportError: {handler}"
    wheel = shop.package(module, {"pkg/__init__.py": init})
    files = {f"numpy/{name}.py": "" for name in ("__init__", "core/__init__", "core/_multiarray_umath")}
    old = shop.wheel(files, "numpy-1.19.5")
    shop.unpack(wheel, old)
    assert (shop.really("import pkg") is None) == (severity == "warning")
    assert finding(shop.check(wheel, old, "--import", "pkg"), "numpy-abi")["severity"] == severity


SELF_TEST = """
#include <stdio.h>
#include <stdlib.h>
__attribute__((constructor)) static void test_self(void) {
  FILE* mode = fopen("/proc/sys/crypto/fips_enabled", "r");
  if (!getenv("OPENSSL_FORCE_FIPS_MODE") && !(mode && fgetc(mode) == '1')) return;
  fputs("OpenSSL internal error: FATAL FIPS SELFTEST FAILURE", stderr);
  abort();
}
"""


@pytest.mark.parametrize("environment", [{"OPENSSL_FORCE_FIPS_MODE": "1"}, {}])
def test_a_bundled_openssl_in_fips_mode(shop, environment):
    library = shop.library("libcrypto-1.so", SELF_TEST)
    module = shop.module("native", "", "-lcrypto-1", "-Wl,-rpath,$ORIGIN")
    wheel = shop.package(module, {"pkg/libcrypto-1.so": library})
    shop.unpack(wheel)
    expected = ["fips-self-test"] if shop.really("import pkg", env=environment) else []
    assert bool(expected) == bool(environment)
    assert rules(shop.check(wheel, env=environment)) == expected
