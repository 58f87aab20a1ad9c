"""What one load leaves behind for the next."""

import pytest

from workshop import finding

CALLS_F = "int f(void); void* use = f;"
DEFINES_F = "int f(void) { return 1; }"
OPEN = (
    "import ctypes, os, sys\ndef open_(name, **mode): ctypes.CDLL(os.path.dirname(__file__) + name, **mode)\n"
)


def agrees(shop, *wheels, modules=("pkg",), verdict):
    result = shop.check(*wheels, *(word for module in modules for word in ("--import", module)))
    assert result["loader_message"] == shop.really("import " + ", ".join(modules))
    assert result["verdict"] == verdict
    return result


@pytest.mark.parametrize(("mode", "verdict"), [("ctypes.RTLD_GLOBAL", "loads"), ("0", "fails")])
def test_mode_of_a_preload_decides_the_scope(shop, package, mode, verdict):
    user = shop.module("user", CALLS_F)
    files = {"pkg/libf.so": shop.library("libf.so", DEFINES_F), f"pkg/{user.name}": user}
    agrees(
        shop, package(f"{OPEN}open_('/libf.so', mode={mode})\nfrom . import user", (), files), verdict=verdict
    )


@pytest.mark.parametrize(
    ("flags", "verdict"), [("os.RTLD_NOW | os.RTLD_GLOBAL", "loads"), ("os.RTLD_NOW", "fails")]
)
def test_setdlopenflags(shop, package, flags, verdict):
    modules = [shop.module("giver", DEFINES_F), shop.module("user", CALLS_F)]
    init = f"import os, sys\nsys.setdlopenflags({flags})\nfrom . import giver, user"
    agrees(shop, package(init, (), {f"pkg/{each.name}": each for each in modules}), verdict=verdict)


def test_preload_and_retry_leaves_no_warning(shop, package):
    files = {
        "elsewhere/libf.so": shop.library("libf.so"),
        "pkg/libtop.so": shop.library("libtop.so", "", "-lf"),
    }
    retry = """
try:
    open_('/libtop.so')
except OSError as error:
    for folder in sys.path:
        if 'libf' in error.args[0] and os.path.exists(folder + '/elsewhere/libf.so'):
            ctypes.CDLL(folder + '/elsewhere/libf.so')
    open_('/libtop.so')
"""
    wheel = package(OPEN + retry, (), files)
    assert agrees(shop, wheel, verdict="loads")["findings"] == []
    assert shop.check(wheel)["findings"] == []


def test_first_copy_of_a_soname_wins_and_the_other_order_is_offered(shop):
    wheels = []
    for name, library, code in (("old", "", ""), ("new", DEFINES_F, CALLS_F)):
        shared = shop.library("libshared.so", library)
        module = shop.module("native", code, "-lshared", "-Wl,-rpath,$ORIGIN")
        wheels.append(shop.package(module, {f"{name}/libshared.so": shared}, name))
    shop.unpack(*wheels)
    agrees(shop, *wheels, modules=("new", "old"), verdict="loads")
    result = agrees(shop, *wheels, modules=("old", "new"), verdict="fails")
    assert finding(result, "symbol-missing")["fixes"][0].endswith("import new before old")
    assert shop.check(*wheels)["verdict"] == "loads"


@pytest.mark.parametrize(("first", "verdict"), [("import sqlite3", "fails"), ("", "loads")])
def test_standard_library_brings_its_own_copy(shop, package, first, verdict):
    bundled = shop.library("libsqlite3.so.0", DEFINES_F)
    user = shop.module("user", CALLS_F, bundled, "-Wl,-rpath,$ORIGIN")
    files = {f"pkg/{each.name}": each for each in (bundled, user)}
    agrees(shop, package(f"{first}\nfrom . import user", (), files), verdict=verdict)


def test_compiled_module_imports_numpy_from_its_init(shop, package, parts):
    user = shop.module(
        "user", init='if (!PyImport_ImportModule("numpy._core._multiarray_umath")) return NULL;'
    )
    files = {
        f"pkg/{user.name}": user,
        "numpy/__init__.py": "from . import _bad",
        f"numpy/{parts['_bad'].name}": parts["_bad"],
    }
    agrees(shop, package("from . import user", (), files), verdict="fails")


def test_later_causes_show_in_the_same_round(shop, package):
    lost = shop.library("liblost.so")
    second = shop.module("second", "", "-llost")
    lost.unlink()
    wheel = package("from . import _bad, second\nimport absent", files={f"pkg/{second.name}": second})
    result = agrees(shop, wheel, verdict="fails")
    assert [each["through"][-1] for each in result["findings"]] == ["libgone.so", "liblost.so", "absent"]
