"""Without --import, a broken file fails the check exactly when importing some public module really fails."""

import pytest

from workshop import finding

GUARDED = "try:\n from . import {}\nexcept ImportError:\n pass"
OPENS = "import ctypes, os\ndef load(): ctypes.CDLL(os.path.dirname(__file__) + '/libbad.so')\n"

# The broken part, __init__.py, other sources, and the modules that a user may import.
CASES = {
    "imported by the package": ("_bad", "from . import _bad", {}, "pkg"),
    "imported by a public module": ("_bad", "", {"api": "from . import _bad"}, "pkg.api"),
    "by way of a private one": (
        "_bad",
        "",
        {"_core": "import pkg._bad", "api": "from ._core import *"},
        "pkg.api",
    ),
    "nothing refers to it": ("_bad", "", {"api": "# _bad is fast"}, "pkg._bad"),
    "a docstring refers to it": ("_bad", '"""Users import _bad themselves."""', {}, "pkg._bad"),
    "another module has its name": ("_bad", "def f():\n from json import _bad", {}, "pkg._bad"),
    "swallowed": ("_bad", GUARDED.format("_bad"), {}, "pkg"),
    "swallowed here but not there": (
        "_bad",
        GUARDED.format("_bad"),
        {"api": "from . import _bad"},
        "pkg, pkg.api",
    ),
    "its importer is guarded": ("_bad", GUARDED.format("fast"), {"fast": "from . import _bad"}, "pkg"),
    "on demand": ("_bad", "", {"api": "def f():\n from . import _bad"}, "pkg.api"),
    "private importer on demand": (
        "_bad",
        "def f():\n from . import _core",
        {"_core": "import pkg._bad"},
        "pkg",
    ),
    "a variant": (
        "_bad",
        "import sys\n__import__('pkg.' + {'linux': 'good', 'aix': '_bad'}[sys.platform])",
        {},
        "pkg",
    ),
    "library opened at import": ("libbad.so", OPENS + "load()", {}, "pkg"),
    "library opened by a public module": ("libbad.so", "", {"api": OPENS + "load()"}, "pkg.api"),
    "library opened on demand": ("libbad.so", OPENS, {}, "pkg"),
    "a plug-in": ("libbad.so", "from . import good", {}, "pkg"),
}


@pytest.mark.parametrize(("broken", "init", "sources", "modules"), CASES.values(), ids=CASES.keys())
def test_role(shop, package, broken, init, sources, modules):
    wheel = package(init, ("good", broken), {f"pkg/{name}.py": text for name, text in sources.items()})
    error = shop.really(f"import {modules}")
    for path in (wheel, shop.folder / "site"):
        result = shop.check(path)
        assert (result["verdict"], result["loader_message"]) == ("fails" if error else "loads", error)
        missing = finding(result, "library-missing")
        assert missing["severity"] == ("error" if error else "warning")
        assert error or broken in missing["lost"]


@pytest.mark.parametrize(("part", "verdict"), [("_bad", "fails"), ("good", "loads")])
def test_it_does_not_matter_whether_the_files_lie_inside_the_target(shop, package, root, part, verdict):
    wheel = package("", (part,), {"pkg/api.py": f"from . import {part}"})
    for site in ("site", root / "site"):
        assert shop.check(shop.unpack(wheel, site=site), "-t", root)["verdict"] == verdict


@pytest.mark.parametrize("source", ["", "import helper"])
def test_a_dependency_may_lack_an_optional_module_unless_it_is_imported(shop, source):
    helper = shop.wheel({"helper/__init__.py": "import absent"}, "helper-1.0")
    app = shop.wheel({"app/__init__.py": source}, "app-1.0", metadata=["Requires-Dist: helper"])
    assert shop.check(app, helper)["loader_message"] == shop.really("import app", shop.unpack(app, helper))
    assert shop.check(helper)["verdict"] == "fails"


def test_library_that_the_package_has_loaded_is_not_missing(shop, package):
    base = shop.library("libbase.so")
    user = shop.module("user", "", "-lbase")
    init = "import ctypes, os\nctypes.CDLL(os.path.dirname(__file__) + '/lib/libbase.so')"
    wheel = package(init, (), {"pkg/lib/libbase.so": base, f"pkg/{user.name}": user})
    assert shop.really("import pkg.user") is None
    assert shop.check(wheel)["findings"] == []


def test_top_level_extension_is_judged_after_its_package(shop, package):
    base = shop.library("libbase.so")
    kernels = shop.module("kernels", "", "-lbase")
    init = "import ctypes, os\nctypes.CDLL(os.path.dirname(__file__) + '/libbase.so')\nimport kernels"
    wheel = package(init, (), {"pkg/libbase.so": base, kernels.name: kernels})
    assert shop.really("import pkg") is None
    assert shop.check(wheel)["findings"] == []


def test_in_a_wheel_of_libraries_alone_each_is_opened(shop, package):
    result = shop.check(package("", ("libgood.so", "libbad.so")))
    assert result["verdict"] == "fails"
    assert result["loader_message"] == shop.really(
        f"import ctypes; ctypes.CDLL('{shop.folder}/site/pkg/libbad.so')"
    )


def test_absent_module_fails_a_pure_package_but_not_its_tests(shop, package):
    assert shop.check(package("", (), {"tests/__init__.py": "import absent"}))["verdict"] == "loads"
    result = shop.check(package("import absent", ()))
    assert result["loader_message"] == shop.really("import pkg")
    assert finding(result, "module-missing")["severity"] == "error"


def test_libraries_alone_are_opened_unless_they_are_a_dependency(shop, package, parts):
    libraries = shop.wheel({"libs/libbad.so": parts["libbad.so"]}, "libs-1.0")
    assert shop.check(libraries, package("from . import good", ("good",)))["verdict"] == "fails"
    user = package("from . import good", ("good",), metadata=["Requires-Dist: libs"])
    assert shop.check(libraries, user)["verdict"] == "loads"


def test_library_that_a_plug_in_links_to_has_a_role_of_its_own(shop, package, parts):
    plug_in = shop.library("libplug.so", "", parts["libbad.so"], "-Wl,-rpath,$ORIGIN")
    wheel = package("", ("good", "libbad.so"), {"pkg/libplug.so": plug_in, "pkg/api.py": OPENS + "load()"})
    result = shop.check(wheel)
    assert result["verdict"] == "fails"
    assert result["loader_message"] == shop.really("import pkg.api")
