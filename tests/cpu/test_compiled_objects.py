"""Methods, operators, bindings and foreign functions that run in an import. qemu-user gives the answers."""

import sys
import sysconfig

import pytest

from cpu.test_cpu_findings import AVX2
from harness import cache
from harness.accuracy.cpu_fixtures import X86
from workshop import SUFFIX, finding

# With it, the file does not count as compiled for one CPU.
_CPU_TEST = 'int has_avx(void) { return __builtin_cpu_supports("avx"); }'
_FUNCTIONS = f"{_CPU_TEST} void wide(void) {{ {AVX2} }} void plain(void) {{}}"
_TYPE = f"""{_CPU_TEST}
static PyObject* plain(PyObject* self, PyObject* unused) {{ Py_RETURN_NONE; }}
static PyObject* wide(PyObject* self, PyObject* unused) {{ {AVX2} Py_RETURN_NONE; }}
static PyObject* negate(PyObject* self) {{ {AVX2} Py_RETURN_NONE; }}
static PyObject* text(PyObject* self, PyObject* unused) {{ return PyUnicode_FromString("a b"); }}
static PyMethodDef kOfThing[] = {{{{"plain", plain, METH_NOARGS}}, {{"wide", wide, METH_NOARGS}}, {{0}}}};
static PyGetSetDef kProperties[] = {{{{"width", (getter)wide}}, {{"name", (getter)plain}}, {{0}}}};
static PyNumberMethods kNumber = {{.nb_negative = negate}};
static PyTypeObject Thing = {{PyVarObject_HEAD_INIT(0, 0) "_n.Thing", sizeof(PyObject),
  .tp_as_number = &kNumber,
  .tp_flags = Py_TPFLAGS_BASETYPE, .tp_methods = kOfThing, .tp_getset = kProperties, .tp_new = make}};
static PyMethodDef kMethods[] = {{{{"text", text, METH_NOARGS}}, {{"split", wide, METH_NOARGS}}, {{0}}}};
static int fill(PyObject* module) {{ return PyModule_AddType(module, &Thing); }}
static PyModuleDef_Slot kSlots[] = {{{{Py_mod_exec, fill}}, {{0}}}};
static PyModuleDef definition = {{PyModuleDef_HEAD_INIT, "_n", 0, 0, kMethods, kSlots}};
PyMODINIT_FUNC PyInit__n(void) {{ return PyModuleDef_Init(&definition); }}
"""
_MAKE = (
    "static PyObject* make(PyTypeObject* t, PyObject* a, PyObject* k) { return PyType_GenericAlloc(t, 0); }"
)
_INCLUDE = ("-I", sysconfig.get_path("include"))


def _compare(shop, files, cases, model="Nehalem"):
    """Each case is the rest of `pkg/__init__.py`, whether it really imports, and the verdict."""
    answers = []
    for index, (source, _, _) in enumerate(cases):
        wheel = shop.wheel(files | {"pkg/__init__.py": files["pkg/__init__.py"] + "\n" + source})
        done = X86.run(
            model, [sys.executable, "-B", "-c", "import pkg"], shop.unpack(wheel, site=f"s{index}")
        )
        assert done.returncode <= 0, done.stderr
        result = shop.check(wheel, "--cpu", X86.models[model], "--import", "pkg", "--python", sys.executable)
        answers.append((source, done.returncode == 0, result["verdict"]))
    assert answers == cases
    return result


def test_what_python_does_with_a_compiled_object(shop):
    module = shop.compile(f"_n{SUFFIX}", f"#include <Python.h>\n{_MAKE}\n{_TYPE}", *_INCLUDE)
    hook = "class A:\n def __init_subclass__(c): c.thing.%s()\nclass B(A): thing = _n.Thing()"
    cases = [
        ("_n.Thing().wide()", False, "fails"),
        ("_n.Thing().plain()", True, "loads"),
        ("_n.Thing().width", False, "unknown"),
        ("_n.Thing().name", True, "loads"),
        ("-_n.Thing()", False, "unknown"),
        ("class A(_n.Thing): pass\nA().wide()", False, "unknown"),
        ("class A(_n.Thing): pass\nA().plain()", True, "loads"),
        (hook % "wide", False, "unknown"),
        (hook % "plain", True, "loads"),
        ("f = _n.text if os.getpid() == 0 else _n.split\nf()", False, "unknown"),
        ("f = _n.split if os.getpid() == 0 else _n.text\nf()", True, "unknown"),
        ("getattr(_n, 'split' * (os.getpid() > 0))()", False, "unknown"),
        ("_n.text().upper()", True, "loads"),
        # A string's method, which has the name of one of the module's.
        ("_n.text().split()", True, "unknown"),
    ]
    _compare(shop, {"pkg/__init__.py": "import os\nfrom . import _n", f"pkg/{module.name}": module}, cases)


@pytest.mark.plain_build
def test_what_a_binding_library_has_made(shop):
    source = f"""#include <pybind11/pybind11.h>\n{_FUNCTIONS}
    PYBIND11_MODULE(_n, m) {{
      m.def("wide", wide).def("plain", plain);
      m.def("maker", [] {{ return pybind11::cpp_function(wide); }});
    }}"""
    module = shop.compile(f"_n{SUFFIX}", source, "-O1", "-fvisibility=hidden", *_INCLUDE, language="c++")
    cases = [
        ("_n.plain()", True, "loads"),
        ("_n.wide()", False, "unknown"),
        ("_n.maker()()", False, "unknown"),
    ]
    _compare(shop, {"pkg/__init__.py": "from . import _n", f"pkg/{module.name}": module}, cases)


def test_a_call_that_may_die_in_a_file_that_tests_the_cpu(shop):
    source = f"""{_CPU_TEST}
    static PyObject* f(PyObject* self, PyObject* unused) {{ if (getpid() > 0) {{ {AVX2} }} Py_RETURN_NONE; }}
    static PyMethodDef kMethods[] = {{{{"f", f, METH_NOARGS}}, {{0}}}};"""
    module = shop.module("_n", source, init="definition.m_methods = kMethods;")
    files = {"pkg/__init__.py": "from . import _n", f"pkg/{module.name}": module}
    result = _compare(shop, files, [("", True, "loads"), ("_n.f()", False, "unknown")])
    assert "calls `f`" in finding(result, "cpu-undecided")["cause"]


def test_a_library_under_ctypes_and_cffi(shop):
    library = shop.library("libk.so", _FUNCTIONS)
    user = shop.library("libuser.so", "", "-lk", "-Wl,-rpath,$ORIGIN")
    start = "import ctypes, os\nhere = os.path.dirname(__file__)"
    cffi = (
        "import cffi\nffi = cffi.FFI()\nffi.cdef('void wide(), plain();')\nffi.dlopen(here + '/libk.so').%s()"
    )
    again = "ctypes.CDLL(here + '/libuser.so')\nctypes.CDLL(here + '/libk.so').%s()"
    hook = "f = ctypes.CDLL(here + '/libk.so').%s\nclass A:\n def __init_subclass__(c): f()\nclass B(A): pass"
    cases = []
    for source, verdict in ((cffi, "fails"), (again, "fails"), (hook, "unknown")):
        cases += [(source % "wide", False, verdict), (source % "plain", True, "loads")]
    _compare(shop, {"pkg/__init__.py": start, "pkg/libk.so": library, "pkg/libuser.so": user}, cases)


def test_a_module_that_cffi_has_made(shop):
    script = "import cffi, sys; ffi = cffi.FFI(); ffi.cdef('void wide(void), plain(void);')\n"
    script += "ffi.set_source('pkg._n', sys.argv[1]); ffi.emit_c_code('n.c')"
    cache.run([sys.executable, "-c", script, _FUNCTIONS], shop.folder)
    module = shop.compile(f"_n{SUFFIX}", (shop.folder / "n.c").read_text(), *_INCLUDE)
    cases = [("lib.wide()", False, "fails"), ("lib.plain()", True, "loads")]
    _compare(shop, {"pkg/__init__.py": "from ._n import lib", f"pkg/{module.name}": module}, cases)


@pytest.mark.parametrize(("call", "works", "verdict"), [("wide", False, "fails"), ("plain", True, "loads")])
def test_a_cpu_test_that_the_start_never_meets_excuses_nothing(shop, call, works, verdict):
    init = f'if (getpid() <= 0) {{ PyErr_SetString(PyExc_OSError, "no"); return NULL; }} {call}();'
    source = _FUNCTIONS.replace(
        'return __builtin_cpu_supports("avx");', '__asm__("cpuid" ::: "rbx"); return 1;'
    )
    module = shop.module("_n", source, init=init)
    _compare(
        shop, {"pkg/__init__.py": "from . import _n", f"pkg/{module.name}": module}, [("", works, verdict)]
    )


def test_a_start_in_doubt_that_the_import_may_make(shop):
    module = shop.module("_n", init=f"if (getpid() > 0) {{ {AVX2} }}")
    cases = [("if os.getpid(): from . import _n", False, "unknown"), ("", True, "loads")]
    _compare(shop, {"pkg/__init__.py": "import os", f"pkg/{module.name}": module}, cases)


@pytest.mark.parametrize(("held", "works", "verdict"), [("plain", True, "loads"), ("wide", False, "unknown")])
def test_a_call_that_is_not_followed_reaches_only_what_has_its_address_taken(shop, held, works, verdict):
    source = f"""
    static PyObject* wide(PyObject* self, PyObject* unused) {{ {AVX2} Py_RETURN_NONE; }}
    static PyObject* plain(PyObject* self, PyObject* unused) {{ Py_RETURN_NONE; }}
    static PyMethodDef kMethods[] = {{{{"f", wide, METH_NOARGS}}, {{0}}}};
    static PyCFunction held[] = {{plain, {held}}};"""
    module = shop.module(
        "_n", source, "-mavx", init="definition.m_methods = kMethods; held[getpid() > 0](0, 0);"
    )
    files = {"pkg/__init__.py": "from . import _n", f"pkg/{module.name}": module}
    _compare(shop, files, [("", works, verdict)], "SandyBridge")


@pytest.mark.parametrize(("limit", "works", "verdict"), [(23, False, "fails"), (24, True, "loads")])
def test_arithmetic_on_floats_decides_a_branch(shop, limit, works, verdict):
    init = "volatile int n = 7; volatile float f = n; volatile double d = n; f = f * 3 - 1; d = d / 2 + 1;"
    init += f"if (d > 4.4 && (int)d + (int)f > {limit}) {{ {AVX2} }}"
    module = shop.module("_n", "", "-O1", init=init)
    _compare(
        shop, {"pkg/__init__.py": "from . import _n", f"pkg/{module.name}": module}, [("", works, verdict)]
    )
