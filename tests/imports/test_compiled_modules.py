"""What an extension module imports or opens as it starts, held against really importing it."""

import bz2
import subprocess
import sysconfig
import textwrap
import zlib

import pytest
import zstandard

from workshop import SUFFIX, rules

INCLUDE = ("-I", sysconfig.get_path("include"))


def agrees(shop, package, module, init=None, files=None):
    """Checks a package that imports the module. Gives the result, which must be the real one."""
    name = module.name.removesuffix(SUFFIX)
    wheel = package(init or f"from . import {name}", files={f"pkg/{module.name}": module, **(files or {})})
    result = shop.check(wheel, "--import", "pkg")
    assert result["verdict"] == ("fails" if shop.really("import pkg") else "loads")
    return result


# Each is tried with a module that is absent, one that does not load, and one that does.
C_INITS = {
    "returned": 'if (!PyImport_ImportModule("NAME")) return NULL;',
    "cleared": 'if (!PyImport_ImportModule("NAME")) PyErr_Clear();',
    "as an object": 'if (!PyImport_Import(PyUnicode_FromString("NAME"))) return NULL;',
    "asked after": 'PyImport_ImportModule("NAME"); if (PyErr_Occurred()) return NULL;',
    "in a table": 'static const char* names[] = {"os", "NAME", "sys", NULL};'
    "for (const char** name = names; *name; ++name) if (!PyImport_ImportModule(*name)) return NULL;",
    "only absence is excused": 'if (!PyImport_ImportModule("NAME")) {'
    "if (!PyErr_ExceptionMatches(PyExc_ModuleNotFoundError)) return NULL; PyErr_Clear(); }",
    "as a fallback": 'if (!PyImport_ImportModule("first_choice")) {'
    'PyErr_Clear(); if (!PyImport_ImportModule("NAME")) return NULL; }',
    "fallback not needed": 'if (!PyImport_ImportModule("os")) {'
    'PyErr_Clear(); if (!PyImport_ImportModule("NAME")) return NULL; }',
}


@pytest.mark.parametrize("wanted", ["absent", "pkg.absent", "pkg._bad", "pkg.good"])
@pytest.mark.parametrize("name", C_INITS)
def test_plain_c(shop, package, name, wanted):
    result = agrees(
        shop, package, shop.module("native", "", "-O2", init=C_INITS[name].replace("NAME", wanted))
    )
    if result["verdict"] == "fails":
        assert result["loader_message"] == shop.really("import pkg")
    elif wanted != "pkg._bad":
        assert rules(result) == []


def test_unoptimised_exec_slot(shop, package):
    source = """
        #include <Python.h>
        static int execute(PyObject* module) { return PyImport_ImportModule("absent") ? 0 : -1; }
        static PyModuleDef_Slot slots[] = {{Py_mod_exec, execute}, {0}};
        static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "native", .m_slots = slots};
        PyMODINIT_FUNC PyInit_native(void) { return PyModuleDef_Init(&definition); }
    """
    assert agrees(shop, package, shop.compile("native" + SUFFIX, source, *INCLUDE))["verdict"] == "fails"


@pytest.mark.parametrize(
    "init",
    [
        'if (!PyCapsule_Import("absent.api", 0)) return NULL;',
        'if (!PyCapsule_Import("swig_runtime_data5.type_pointer_capsule", 0)) PyErr_Clear();',
        'if (!PyCapsule_Import("datetime.datetime_CAPI", 0)) return NULL;',
        'PyImport_AddModule("made"); if (!PyImport_ImportModule("made")) return NULL;',
        'if (getenv("WANT_IT") && !PyImport_ImportModule("absent")) return NULL;',
    ],
)
def test_capsules_and_conditions(shop, package, init):
    result = agrees(shop, package, shop.module("native", "", "-O2", init=init))
    assert result["verdict"] == "fails" or rules(result) == []


@pytest.mark.parametrize(
    "init",
    [
        'if (!PyObject_GetAttrString(PyImport_ImportModule("os"), "nothing")) PyErr_Clear();'
        'else if (!PyImport_ImportModule("elsewhere")) return NULL;',
        """PyRun_SimpleString("import pkg, sys; sys.path.append(pkg.__path__[0])");"""
        'if (!PyImport_ImportModule("elsewhere")) return NULL;',
    ],
)
def test_failure_without_proof_is_unknown(shop, package, init):
    module = shop.module("native", "", "-O2", init=init)
    wheel = package("from . import native", files={f"pkg/{module.name}": module, "pkg/elsewhere.py": ""})
    assert shop.really("import pkg") is None
    assert shop.check(wheel, "--import", "pkg")["verdict"] == "unknown"


@pytest.mark.parametrize("library", ["libgood.so", "libbad.so", "libabsent.so"])
@pytest.mark.parametrize("action", ['return PyErr_Format(PyExc_ImportError, "%s", dlerror());', ";"])
def test_dlopen(shop, package, library, action):
    init = f'if (!dlopen("{library}", RTLD_NOW)) {action}'
    result = agrees(
        shop, package, shop.module("native", "#include <dlfcn.h>", "-Wl,-rpath,$ORIGIN", init=init)
    )
    assert result["verdict"] == "fails" or rules(result) == []


@pytest.mark.parametrize("wanted", ["1.0", "2.0"])
def test_constants_become_attributes(shop, package, wanted):
    init = 'PyObject* made = PyModule_Create(&definition); PyModule_AddIntConstant(made, "LEVEL", 3);'
    init += 'PyModule_AddStringConstant(made, "__version__", "1.0"); return made;'
    source = f"from . import native\nif (native.__version__, native.LEVEL) != ('{wanted}', 3): import absent"
    agrees(shop, package, shop.module("native", init=init), source)


CYTHON = {
    "absent": "import absent",
    "member": "from pkg import good, _bad",
    "later": "import os\nfrom . import good\ndef later():\n import absent\n from . import _bad",
    "caught": "try:\n import absent\nexcept ImportError:\n absent = None",
    "after_a_handler": "try:\n import optional\nexcept ImportError:\n pass\nimport absent",
    "other_platform": "import sys\nif sys.platform == 'win32':\n import absent",
}


@pytest.mark.parametrize("name", CYTHON)
def test_cython(shop, package, name):
    (shop.folder / "native.pyx").write_text(CYTHON[name] + "\n")
    subprocess.run(
        ["cython3", "-3", "--module-name", "pkg.native", "native.pyx"], cwd=shop.folder, check=True
    )
    module = shop.compile("native" + SUFFIX, (shop.folder / "native.c").read_text(), "-O2", "-w", *INCLUDE)
    result = agrees(shop, package, module)
    assert result["loader_message"] == shop.really("import pkg")
    assert result["verdict"] == "fails" or rules(result) == []


PYBIND11 = {
    "returned": 'pybind11::module_::import("absent");',
    "caught": 'try { pybind11::module_::import("absent"); } catch (const pybind11::error_already_set&) {}',
    "other_handler": 'try { pybind11::module_::import("absent"); } catch (const std::range_error&) {}',
    "later": 'm.def("later", [] { pybind11::module_::import("absent"); });',
}


def test_pybind11(shop, package):
    """One file holds all the modules, since it is slow to compile."""
    source = "#include <pybind11/pybind11.h>\n"
    source += "".join(f"PYBIND11_MODULE({name}, m) {{ {body} }}\n" for name, body in PYBIND11.items())
    built = shop.compile("all.so", source, "-O1", *INCLUDE, language="c++")
    for name in PYBIND11:
        built = built.rename(shop.folder / (name + SUFFIX))
        result = agrees(shop, package, built)
        assert result["verdict"] == "fails" or rules(result) == []


@pytest.mark.parametrize(("has_group", "source"), [(True, ""), (False, ""), (True, "import absent")])
def test_mypyc_stub_and_its_source(shop, package, has_group, source):
    """As mypyc lays a module out: a stub, a library with the code, and the source."""
    stub = shop.module("native", init='if (!PyImport_ImportModule("a1__mypyc")) return NULL;')
    group = shop.module("a1__mypyc", init=f'if (PyRun_SimpleString("{source}")) return NULL;')
    files = {"pkg/native.py": source} | ({group.name: group} if has_group else {})
    agrees(shop, package, stub, files=files)


def test_other_source_beside_a_module_is_not_followed(shop, package):
    module = shop.module("native", init='PyImport_ImportModule("os");')
    agrees(shop, package, module, files={"pkg/native.py": "import absent"})


@pytest.mark.parametrize(("plug_in", "expected"), [("libbad.so", ["library-missing"]), ("libgood.so", [])])
def test_plug_in_warns(shop, package, parts, plug_in, expected):
    module = shop.module("native", "#include <dlfcn.h>\nvoid* start(char* path) { return dlopen(path, 2); }")
    assert rules(agrees(shop, package, module, files={"pkg/plugins/libone.so": parts[plug_in]})) == expected


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ('"soname":["libabsent.so.1"]', ["library-missing"]),
        ('"soname":["libabsent.so.1"],"priority":"suggested"', []),
        ('"soname":["libabsent.so.1","libm.so.6"],"priority":"required"', []),
        ('"soname":7,"priority":[]', []),
        ("broken", []),
    ],
)
def test_dlopen_note(shop, package, entry, expected):
    text = ("[{" + entry + "}]").replace('"', '\\"')
    code = textwrap.dedent(f"""
        #include <dlfcn.h>
        void* start(char* path) {{ return dlopen(path, RTLD_NOW); }}
        __attribute__((used, aligned(4), section(".note.dlopen")))
        static const struct {{ int head[3]; char owner[4], text[100]; }} note =
            {{{{4, 100, 0x407c0c0a}}, "FDO", "{text}"}};
    """)
    assert rules(agrees(shop, package, shop.module("native", code))) == expected


@pytest.mark.parametrize(("action", "verdict"), [("return 0;", "fails"), ("PyErr_Clear();", "loads")])
def test_aarch64(shop, action, verdict):
    source = f"""
        void *PyImport_ImportModule(const char*), *PyModule_Create2(void*, int), PyErr_Clear(void);
        static char definition[104];
        void* PyInit_native(void) {{
          if (!PyImport_ImportModule("absent")) {action}
          return PyModule_Create2(definition, 3);
        }}
    """
    command = ["aarch64-linux-gnu-gcc", "-shared", "-fPIC", "-O2", "-xc", "-", "-o", "native.abi3.so"]
    subprocess.run(command, input=source, text=True, cwd=shop.folder, check=True)
    wheel = shop.package(shop.folder / "native.abi3.so", tag="cp39-abi3-linux_aarch64")
    assert shop.check(wheel, "--import", "pkg", "--target", "debian:12")["verdict"] == verdict


@pytest.mark.parametrize("packer", [bz2, zlib, zstandard])
def test_a_packed_string_table(shop, package, packer):
    """As Cython 3.2 unpacks its names: it hands a view of the table to a function of Python's."""
    table = ",".join(map(str, packer.compress(b"os.absent_helper")))
    code = f"static unsigned char table[] = {{{table}}};"
    init = f"""
        PyObject* unpack = PyObject_GetAttrString(PyImport_ImportModule("{packer.__name__}"), "decompress");
        PyObject* view = PyMemoryView_FromMemory((char*)table, sizeof table, PyBUF_READ);
        char* names = PyBytes_AsString(PyObject_CallFunctionObjArgs(unpack, view, NULL));
        if (!PyImport_Import(PyUnicode_FromStringAndSize(names + 3, 13))) return NULL;
    """
    result = agrees(shop, package, shop.module("native", code, "-O2", init=init))
    assert result["loader_message"] == "No module named 'absent_helper'"


@pytest.mark.parametrize(("plug_in", "is_listed"), [("libgood.so", True), ("libbad.so", False)])
def test_plug_ins_beside_a_library_are_listed_and_never_warn(shop, package, parts, plug_in, is_listed):
    library = shop.library("libuct.so.0")
    files = {"pkg/libuct.so.0": library, "pkg/ucx/libuct_one.so.0": parts[plug_in]}
    wheel = package("import ctypes\nctypes.CDLL(__path__[0] + '/libuct.so.0')", (), files)
    result = shop.check(wheel, "--import", "pkg", "--tree")
    assert rules(result) == []
    assert ("pkg/ucx/libuct_one.so.0" in [node["path"] for node in result["tree"]]) == is_listed
