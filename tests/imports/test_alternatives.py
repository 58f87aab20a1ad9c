"""A package that tries several names, builds or back ends has one need."""

import pytest

from workshop import SUFFIX, finding, rules

CHOOSER = """
import ctypes, importlib.machinery, importlib.util, os, sys
class Chooser:
    @classmethod
    def find_spec(cls, name, path, target=None):
        if name == "pkg.core":
            variant = "red" if ctypes.CDLL("libc.so.6").getpid() else "blue"
            file = os.path.join(path[0], "core." + variant + importlib.machinery.EXTENSION_SUFFIXES[0])
            return importlib.util.spec_from_file_location(name, file)
{install}
from . import core
"""


@pytest.mark.parametrize(
    ("has_finder", "libraries", "rule"),
    [(True, (), None), (True, ("-lgone",), "library-missing"), (False, (), "suffix-mismatch")],
)
def test_a_finder_chooses_among_builds(shop, package, has_finder, libraries, rule):
    gone = shop.library("libgone.so")
    module = shop.module("core", "", *libraries)
    gone.unlink()
    builds = {f"pkg/core.{variant}{SUFFIX}": module for variant in ("red", "blue")}
    wheel = package(CHOOSER.format(install="sys.meta_path.append(Chooser)" * has_finder), (), builds)
    assert (shop.really("import pkg") is None) == (rule is None)
    assert rules(shop.check(wheel, "--import", "pkg")) == ([rule] if rule else [])


NAMES = """
import ctypes
try: ctypes.CDLL("lib{0}-6.dll")
except OSError:
    try: ctypes.CDLL("lib{0}.6.dylib")
    except OSError:
        try: ctypes.CDLL("lib{0}.so.6")
        except OSError: pass
"""


def test_names_for_other_systems_are_silent_when_one_works(shop, package):
    wheel = package(NAMES.format("m"), ())
    assert shop.really("import pkg") is None
    assert rules(shop.check(wheel)) == []


def test_only_the_linux_name_is_reported(shop, package):
    assert (
        "libgone.so.6" in finding(shop.check(package(NAMES.format("gone"), ())), "library-missing")["message"]
    )


@pytest.mark.parametrize(("front", "verdict"), [("import back", "loads"), (None, "fails")])
def test_a_back_end_that_needs_its_package_first(shop, front, verdict):
    back = "import sys\nif 'front' not in sys.modules: raise ImportError('import front first')"
    wheels = [shop.wheel({"back/__init__.py": back}, "back-1.0", tag="py3-none-any")]
    if front:
        files = {"front/__init__.py": front}
        wheels.append(shop.wheel(files, "front-1.0", tag="py3-none-any", metadata=["Requires-Dist: back"]))
    shop.unpack(*wheels)
    assert shop.really("import back") == "import front first"
    assert (shop.really("import front, back") is None) == (verdict == "loads")
    assert shop.check(*wheels)["verdict"] == verdict


SEARCH = "import ctypes, ctypes.util\nfound = ctypes.util.find_library({!r})\n"
REFUSAL = "if not found: raise ImportError('the library is absent')\n"


@pytest.mark.parametrize("library", ["m", "nosuchlibrary"])
@pytest.mark.parametrize("use", [REFUSAL, "ctypes.CDLL(found).j0 if found else ctypes.CDLL(found).absent"])
def test_a_public_submodule_of_a_pure_package_opens_a_library(shop, package, library, use):
    wheel = package("", (), {"pkg/api.py": SEARCH.format(library) + use})
    line = shop.really("import pkg.api")
    assert (line is None) == (library == "m")
    assert rules(shop.check(wheel)) == (["library-missing"] if line else [])


@pytest.mark.parametrize(
    ("init", "name"),
    [("", "_api"), ("", "darwin"), ("def fall_back():\n from . import backend", "backend")],
)
def test_a_submodule_that_is_not_for_users_here_is_silent(shop, package, init, name):
    wheel = package(init, (), {f"pkg/{name}.py": SEARCH.format("nosuchlibrary") + REFUSAL})
    assert shop.really("import pkg") is None
    assert rules(shop.check(wheel)) == []


def test_the_back_end_that_is_installed_is_blamed(shop, package):
    source = """
        errors = []
        for name in ("fast_backend", "pkg._bad"):
            try: __import__(name)
            except ImportError as error: errors.append(str(error))
        raise ImportError("; ".join(errors))
    """
    result = shop.check(package(source), "--import", "pkg")
    assert rules(result)[0] == "library-missing"
    assert result["loader_message"] in shop.really("import pkg")


def test_a_build_for_another_back_end_is_silent(shop, package, parts):
    builds = {f"pkg/core.red{SUFFIX}": shop.module("core"), f"pkg/core.blue{SUFFIX}": parts["_bad"]}
    wheel = package(CHOOSER.format(install="sys.meta_path.append(Chooser)"), (), builds)
    assert shop.really("import pkg") is None
    assert rules(shop.check(wheel)) == []


LOOP = """
import ctypes
for name in ("lib{0}.so", "lib{0}.so.6", "lib{0}.dylib", "lib{0}-0.dll"):
    try:
        ctypes.cdll._dlltype(name)
        break
    except OSError: pass
else: raise ImportError("no library")
"""


@pytest.mark.parametrize(("word", "expected"), [("m", []), ("gone", ["library-missing"])])
def test_a_loop_over_names_is_one_finding_that_names_the_linux_library(shop, package, word, expected):
    wheel = package(LOOP.format(word), ())
    assert (shop.really("import pkg") is None) == (expected == [])
    result = shop.check(wheel, "--import", "pkg")
    assert rules(result) == expected
    assert all("libgone.so" in each["message"] for each in result["findings"])
