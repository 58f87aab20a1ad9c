"""Failures are explained in people's terms, and each is also really met."""

import pytest

from workshop import finding, rules


def failure(shop, *wheels, code="import pkg", env=None):
    shop.unpack(*wheels)
    result = shop.check(*wheels, env=env)
    assert result["loader_message"] == shop.really(code, env=env) != None  # noqa: E711
    return result["findings"][0]


def extension_of_framework(shop, declared, defined, *flags):
    """A module built against one declaration, and a wheel whose library has another."""
    source = "#include <string>\nnamespace frame { %s }"
    library = shop.library("libframe.so", source % defined, language="c++")
    module = shop.module(
        "native", source % declared, "-lframe", "-Wl,-rpath,$ORIGIN/../frame", *flags, language="c++"
    )
    return shop.package(module), shop.wheel({"frame/libframe.so": library}, "frame-2.0")


def test_other_string_abi(shop):
    wheels = extension_of_framework(
        shop,
        "void log(std::string); auto use = log;",
        "void log(std::string) {}",
        "-D_GLIBCXX_USE_CXX11_ABI=0",
    )
    found = failure(shop, *wheels)
    assert "built for the other C++ string ABI" in found["cause"]
    assert found["fixes"] == ["rebuild it with -D_GLIBCXX_USE_CXX11_ABI=1"]
    assert found["symbols"] == [{"name": "_ZN5frame3logESs", "demangled": "frame::log(std::string)"}]


def test_other_release_of_a_framework(shop):
    found = failure(
        shop, *extension_of_framework(shop, "void resize(int); auto use = resize;", "void resize(long) {}")
    )
    assert found["cause"] == "it was built against a different frame: this one has frame::resize(long)"


def test_ld_library_path_hides_the_bundled_copy(shop):
    shop.library("old/libjit.so", "int link_1;", versions="JIT{link_1;};")
    library = shop.library("libjit.so", "int link_1, link_2;", versions="JIT{link_1;link_2;};")
    module = shop.module("native", "extern int link_2; int* use = &link_2;", "-ljit", "-Wl,-rpath,$ORIGIN")
    found = failure(
        shop, shop.package(module, {"pkg/libjit.so": library}), env={"LD_LIBRARY_PATH": f"{shop.folder}/old"}
    )
    assert (
        found["cause"]
        == f"LD_LIBRARY_PATH brings an older libjit.so from {shop.folder}/old, which hides pkg/libjit.so"
    )


def test_the_interpreters_own_copy_wins(shop):
    library = shop.library("libz.so.1", "int newer;", versions="ZLIB_9{newer;};")
    module = shop.module("native", "extern int newer; int* use = &newer;", library, "-Wl,-rpath,$ORIGIN")
    assert "loaded earlier" in failure(shop, shop.package(module, {"pkg/libz.so.1": library}))["cause"]


def test_under_linking(shop):
    module = shop.module("native", "int GOMP_barrier(); void* use = GOMP_barrier;")
    assert failure(shop, shop.package(module))["fixes"] == [
        "link it with -fopenmp",
        "start with LD_PRELOAD=libgomp.so.1",
    ]


def test_removed_c_api(shop):
    module = shop.module(
        "native", "int PyParser_SimpleParseStringFlags(); void* use = PyParser_SimpleParseStringFlags;"
    )
    assert "removed after Python 3.9" in failure(shop, shop.package(module))["cause"]


@pytest.mark.parametrize("fast", [False, True])
def test_fast_math_start_up_code(shop, fast):
    wheel = shop.package(shop.module("native", "", *(["-l:crtfastmath.o"] if fast else [])))
    shop.unpack(wheel)
    flushes = shop.really("tiny = float('1e-308'); import pkg; assert tiny / 4 > 0, 'flushed'") == "flushed"
    assert flushes == fast
    assert rules(shop.check(wheel)) == (["fast-math"] if flushes else [])


@pytest.mark.parametrize(("second", "expected"), [("libomp-a.so", []), ("libomp-b.so", ["openmp-clash"])])
def test_two_openmp_runtimes(shop, second, expected):
    wheels = []
    for name, runtime in (("one", "libomp-a.so"), ("two", second)):
        library = shop.library(runtime, "void omp_get_num_threads() {} void GOMP_parallel_start() {}")
        module = shop.module("native", "", library, "-Wl,-rpath,$ORIGIN")
        wheels.append(shop.package(module, {f"{name}/{runtime}": library}, name))
    assert rules(shop.check(*wheels, "--import", "one", "--import", "two")) == expected


@pytest.mark.parametrize(
    ("looks_in", "numpy", "fails"),
    [("numpy.core", "2.0", True), ("numpy.core", "1.26", False), ("numpy._core", "2.0", False)],
)
def test_numpy_1_build(shop, looks_in, numpy, fails):
    # The constants that import_array() leaves in a module.
    complaint = "module compiled against ABI version 0x%x but this version of numpy is 0x%x"
    code = f'const char* texts[] = {{"{looks_in}._multiarray_umath", "{complaint}"}};'
    result = shop.check(
        shop.package(shop.module("native", code)), shop.wheel({"numpy/__init__.py": ""}, f"numpy-{numpy}")
    )
    assert (result["verdict"] == "fails") == fails
    if fails:
        assert finding(result, "numpy-abi")["cause"] == "it was built for NumPy 1"
