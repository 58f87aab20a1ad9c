"""A package meets another release of its dependency than the one it was written for."""

import pytest

from workshop import SUFFIX, finding, rules

# What a real package has: code that hostfit skips.
GAP = "import re\nre.sub('a', lambda match: '', 'a')\n"
VERSIONEER = 'import json\n__version__ = json.loads(\'{{"dirty": false, "version": "{}"}}\')[\'version\']'
HOOK = "def __getattr__(name):\n if name == '{}': return 1\n raise AttributeError(name)"
PROXY = """
import sys, types
class Proxy(types.ModuleType):
    def __init__(self, module): self.__dict__["_module"] = module
    def __getattr__(self, name): return getattr(self._module, name)
def start({}): pass
if not isinstance(sys.modules[__name__], Proxy): sys.modules[__name__] = Proxy(sys.modules[__name__])
"""

# The package, its dependency with a gap, what makes it fail, and what makes it work.
CASES = {
    "name": ("from engine import start", "def {}(): pass", "begin", "start"),
    "name behind a hook": ("from engine import start", HOOK, "begin", "start"),
    "keyword": ("import engine\nengine.start(speed=1)", "def start({}): pass", "pace", "speed"),
    "keyword of a class": (
        "import engine\nengine.Car(speed=1)",
        "class Car:\n def __init__(self, {}): pass",
        "pace=0",
        "**options",
    ),
    "keyword behind a proxy": ("import engine\nengine.start(speed=1)", PROXY, "pace", "speed"),
    "pattern": (
        "import engine, re\nversion = int(re.match(r'(\\d+)\\.', engine.__version__).group(1))\n"
        "if version < 2: raise RuntimeError(f'engine {version} is too old')",
        VERSIONEER,
        "1.5.3",
        "2.0.0",
    ),
}


def pair(shop, package, source, engine):
    dependency = shop.wheel({"engine/__init__.py": GAP + engine}, "engine-1.0")
    shop.unpack(dependency)
    return shop.check(package(source, ()), dependency, "--import", "pkg")


@pytest.mark.parametrize("case", CASES)
def test_a_mismatch_fails_with_the_real_line(shop, package, case):
    source, engine, bad, _ = CASES[case]
    result = pair(shop, package, source, engine.format(bad))
    assert finding(result, "import-raises")["loader_message"] == shop.really("import pkg")


@pytest.mark.parametrize("case", CASES)
def test_a_match_is_silent(shop, package, case):
    source, engine, _, good = CASES[case]
    assert rules(pair(shop, package, source, engine.format(good))) == []
    assert shop.really("import pkg") is None


def test_a_name_that_skipped_code_may_add_is_no_failure(shop, package):
    engine = "def add(match): globals()['st' + 'art'] = 1\nre.sub('a', add, 'a')"
    assert pair(shop, package, "from engine import start", engine)["verdict"] != "fails"
    assert shop.really("import pkg") is None


@pytest.mark.parametrize("name", ["KEPT", "DROPPED"])
def test_an_attribute_of_a_compiled_module(shop, package, name):
    init = 'PyObject* made = PyModule_Create(&definition); PyModule_AddIntConstant(made, "KEPT", 1);'
    module = shop.module("native", init=init + "return made;")
    wheel = package(f"from . import native\nnative.{name}", (), {f"pkg/{module.name}": module})
    assert shop.check(wheel)["loader_message"] == shop.really("import pkg")


@pytest.mark.parametrize("group", ["pkg.engines", "other"])
def test_an_entry_point(shop, package, group):
    source = "from importlib.metadata import entry_points\nentry_points(group='pkg.engines')['fast'].load()"
    wheel = package(source, (), {"pkg-1.0.dist-info/entry_points.txt": f"[{group}]\nfast = os:getcwd\n"})
    assert shop.check(wheel)["loader_message"] == shop.really("import pkg")


@pytest.mark.parametrize(("last_line", "verdict"), [("native.need()", "unknown"), ("", "loads")])
def test_a_swallowed_error_and_then_compiled_code(shop, package, last_line, verdict):
    code = """
        static PyObject* need(PyObject* self, PyObject* none) { return PyErr_Format(PyExc_KeyError, "op"); }
        static PyMethodDef methods[] = {{"need", need, METH_NOARGS}, {0}};
    """
    module = shop.module("native", code, init="definition.m_methods = methods;")
    operators = shop.library("ops.so", "int gone(void); int use(void) { return gone(); }")
    source = "import ctypes\nfrom . import native\n"
    source += f"try: ctypes.CDLL(__path__[0] + '/ops.so')\nexcept OSError: pass\n{last_line}"
    wheel = package(source, (), {f"pkg/native{SUFFIX}": module, "pkg/ops.so": operators})
    assert (shop.really("import pkg") is None) == (verdict == "loads")
    assert shop.check(wheel, "--import", "pkg")["verdict"] == verdict
