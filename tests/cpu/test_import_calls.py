"""Code that runs during an import though no init function holds it. Expected answers come from qemu-user."""

import sys

import pytest

from cpu.test_cpu_findings import AT_LOAD, AVX2
from harness.accuracy.cpu_fixtures import X86
from workshop import finding, rules

_METHODS = f"""
static PyObject* plain(PyObject* self, PyObject* unused) {{ Py_RETURN_NONE; }}
static PyObject* wide(PyObject* self, PyObject* unused) {{ {AVX2} Py_RETURN_NONE; }}
static PyObject* sized(PyObject* self, PyObject* arguments) {{
  int size;
  if (!PyArg_ParseTuple(arguments, "i", &size)) return NULL;
  if (size > 8) {{ {AVX2} }}
  Py_RETURN_NONE;
}}
static PyObject* insist(PyObject* self, PyObject* unused) {{
  if (__builtin_cpu_supports("avx")) Py_RETURN_NONE;
  PyErr_SetString(PyExc_RuntimeError, "no AVX");
  return NULL;
}}
static PyMethodDef kMethods[] = {{{{"plain", plain, METH_NOARGS}}, {{"wide", wide, METH_NOARGS}},
  {{"sized", sized, METH_VARARGS}}, {{"insist", insist, METH_NOARGS}}, {{0}}}};
"""
_REFUSE = 'if (!__builtin_cpu_supports("%s")) { PyErr_SetString(PyExc_%s, "old"); return NULL; }'


def _judge(shop, *wheels, model="Nehalem"):
    """Whether the import really works, and hostfit's result."""
    done = X86.run(model, [sys.executable, "-S", "-c", "import pkg"], shop.unpack(*wheels))
    return done.returncode == 0, shop.check(*wheels, "--cpu", X86.models[model], "--import", "pkg")


@pytest.mark.parametrize(
    ("source", "works", "verdict"),
    [
        ("from . import _n\n_n.wide()", False, "fails"),
        ("from ._n import *\nwide()", False, "fails"),
        ("from . import _n\n_n.plain()", True, "loads"),
        ("from . import _n\ndef later(): _n.wide()", True, "loads"),
        ("from . import _n\n_n.sized(2)\n_n.sized(16)", False, "fails"),
        ("from . import _n\n_n.sized(2)", True, "loads"),
        ("import os\nfrom . import _n\nif os.getpid(): _n.wide()", False, "unknown"),
        (
            "from . import _n\nclass A:\n def __init_subclass__(c): _n.wide()\nclass B(A): pass",
            False,
            "unknown",
        ),
        (
            "from . import _n\nclass A:\n def __init_subclass__(c): _n.plain()\nclass B(A): pass",
            True,
            "loads",
        ),
        ("from . import _n\nimport collections\ncollections.defaultdict(_n.wide)[1]", False, "unknown"),
        ("from . import _n\n_n.insist()", False, "fails"),
        ("from . import _n\ntry: _n.insist()\nexcept RuntimeError: pass", True, "loads"),
    ],
)
def test_a_function_that_python_calls(shop, source, works, verdict):
    module = shop.module("_n", _METHODS, init="definition.m_methods = kMethods;")
    wheel = shop.package(module, {"pkg/__init__.py": source})
    really, result = _judge(shop, wheel)
    assert (really, result["verdict"]) == (works, verdict)
    if "insist" not in source:
        unnamed = shop.check(wheel, "--target", "debian:12", "--import", "pkg")
        assert unnamed["verdict"] == ("loads" if works else "unknown")


@pytest.mark.parametrize(("name", "severity"), [("wide", "error"), ("plain", "warning")])
def test_audit_counts_a_call_during_the_import(shop, name, severity):
    module = shop.module("_n", _METHODS, init="definition.m_methods = kMethods;")
    sources = {"pkg/__init__.py": f"from . import _n\n_n.{name}()"}
    wheel = shop.package(module, sources, tag="cp311-cp311-manylinux_2_36_x86_64")
    assert _judge(shop, wheel)[0] == (severity == "warning")
    assert finding(shop.report("audit", wheel)[0]["results"][0], "tag-cpu")["severity"] == severity


@pytest.mark.parametrize(("name", "verdict"), [("wide", "fails"), ("plain", "loads")])
def test_a_function_that_ctypes_calls(shop, name, verdict):
    library = shop.library("libk.so", f"void wide(void) {{ {AVX2} }} void plain(void) {{}}")
    source = f"import ctypes, os\nctypes.CDLL(os.path.dirname(__file__) + '/libk.so').{name}()"
    really, result = _judge(shop, shop.wheel({"pkg/__init__.py": source, "pkg/libk.so": library}))
    assert (really, result["verdict"]) == (verdict == "loads", verdict)


@pytest.mark.parametrize(
    ("raised", "handler", "verdict"),
    [("RuntimeError", "pass", "fails"), ("ImportError", "raise", "fails"), ("ImportError", "pass", "loads")],
)
def test_a_refusal_that_no_handler_ends(shop, raised, handler, verdict):
    module = shop.module("_n", init=_REFUSE % ("avx", raised))
    source = f"try: from . import _n\nexcept ImportError: {handler}"
    really, result = _judge(shop, shop.package(module, {"pkg/__init__.py": source}))
    assert (really, result["verdict"]) == (verdict == "loads", verdict)


def test_the_cpu_that_a_fix_names_gets_past_a_later_refusal(shop):
    source = AT_LOAD % '__asm__("pmulld %xmm0, %xmm0");'
    wheel = shop.package(shop.module("_n", source, init=_REFUSE % ("avx", "RuntimeError")))
    really, result = _judge(shop, wheel, model="core2duo")
    assert not really and "sandybridge" in " ".join(finding(result, "illegal-instruction")["fixes"])
    assert not _judge(shop, wheel)[0] and _judge(shop, wheel, model="SandyBridge")[0]


@pytest.mark.parametrize(
    ("condition", "verdict"),
    [('getpid() > 0 ? puts("a") : putchar(10), 1', "fails"), ("getpid() > 0", "unknown")],
)
def test_a_death_in_what_a_compiled_module_imports(shop, condition, verdict):
    init = f'if (({condition}) && !PyImport_ImportModule("other._core")) return NULL;'
    wheels = [shop.package(shop.module("_n", init=init))]
    wheels.append(shop.package(shop.module("_core", AT_LOAD % AVX2), name="other"))
    really, result = _judge(shop, *wheels)
    assert (really, result["verdict"]) == (False, verdict)


@pytest.mark.parametrize(("other", "verdict"), [("from . import _core", "loads"), ("pass", "unknown")])
def test_a_variant_needs_one_that_the_cpu_can_run(shop, other, verdict):
    source = f"import os\nif os.getpid() == 0: from . import _core_avx2\nelse: {other}"
    modules = [shop.module("_core_avx2", AT_LOAD % AVX2), shop.module("_core")]
    wheel = shop.wheel({"pkg/__init__.py": source} | {f"pkg/{each.name}": each for each in modules})
    really, result = _judge(shop, wheel)
    assert (really, result["verdict"]) == (True, verdict)
    assert rules(result) == ["illegal-instruction" if verdict == "loads" else "cpu-undecided"]


@pytest.mark.parametrize(("users", "verdict"), [(40, "unknown"), (1, "loads")])
def test_an_import_that_looks_like_a_cpu_test_excuses_only_variants(shop, users, verdict):
    use = '__asm__("pmulld %xmm0, %xmm0");'
    source = "".join(f"void f{n}(void) {{ {use if n < users else ''} }}" for n in range(40))
    source += "int cpu_count(void) __attribute__((weak)); int count(void) { return cpu_count(); }"
    # The last function, behind a branch that cannot be decided.
    wheel = shop.package(shop.module("_n", source, init="if (getpid() > 0) f39();"))
    really, result = _judge(shop, wheel, model="core2duo")
    assert (really, result["verdict"]) == (verdict == "loads", verdict)
