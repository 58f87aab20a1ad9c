"""Start-up code that fails by itself, or imports late, held against really importing it."""

import subprocess
import sys
import sysconfig

import pytest

from workshop import SUFFIX, finding, rules

INCLUDE = ("-I", sysconfig.get_path("include"))
PADDING = "const char padding[400000] = {1};"
RAISE = 'PyErr_SetString(PyExc_RuntimeError, "no licence"); return NULL;'


def status_of_import(shop):
    command = [sys.executable, "-B", "-c", "import pkg"]
    return subprocess.run(command, cwd=shop.folder / "site", capture_output=True).returncode


def wheel_of(package, module, init="from . import native"):
    return package(init, (), {f"pkg/{module.name}": module})


@pytest.mark.parametrize("options", [("--import", "pkg"), ()], ids=["import", "whole"])
@pytest.mark.parametrize(
    ("code", "init", "fails"),
    [
        ("", "abort();", True),
        (PADDING, "exit(3);", True),
        ("__attribute__((constructor)) static void first(void) { abort(); }", "", True),
        ("", 'if (getenv("NEVER_SET")) abort();', False),
        ("", "if (getpid() == 0) exit(3);", False),
        ("__attribute__((constructor)) static void first(void) { if (!malloc(8)) abort(); }", "", False),
    ],
)
def test_the_process_ends_whatever_handler_waits(shop, package, code, init, fails, options):
    source = "try:\n from . import native\nexcept BaseException:\n pass"
    wheel = wheel_of(package, shop.module("native", code, "-O1", init=init), source)
    assert (status_of_import(shop) != 0) == fails
    result = shop.check(wheel, *options)
    assert [(each["rule"], each["severity"]) for each in result["findings"]] == [
        ("import-raises", "error")
    ] * fails


@pytest.mark.parametrize("is_caught", [False, True])
@pytest.mark.parametrize(
    ("code", "init"),
    [
        ("", RAISE),
        (PADDING, RAISE),
        ("", "return NULL;"),
        ("", f'if (getenv("NEVER_SET")) {{ {RAISE} }}'),
        ("", f'if (PyObject_GetAttrString(Py_None, "absent")) {{ {RAISE} }} PyErr_Clear();'),
    ],
    ids=["raises", "large", "silent", "by-a-variable", "by-a-lookup"],
)
def test_an_init_function_raises(shop, package, code, init, is_caught):
    source = "try:\n from . import native\nexcept Exception:\n pass" if is_caught else "from . import native"
    wheel = wheel_of(package, shop.module("native", code, "-O1", init=init), source)
    result = shop.check(wheel, "--import", "pkg")
    line = shop.really("import pkg")
    assert (result["verdict"], result["loader_message"]) == ("fails" if line else "loads", line)


@pytest.mark.parametrize("wanted", ["absent", "json"])
def test_a_large_module_is_walked_without_import(shop, package, wanted):
    module = shop.module("native", PADDING, init=f'if (!PyImport_ImportModule("{wanted}")) return NULL;')
    assert shop.check(wheel_of(package, module))["loader_message"] == shop.really("import pkg")


@pytest.mark.parametrize("wanted", ["absent", "json"])
def test_cython_is_followed_to_its_last_import(shop, package, wanted):
    functions = [f"def f{number}(x={number}):\n return x\n" for number in range(40)]
    source = "".join(["import os\n", *functions[:30], f"import {wanted}\n", *functions[30:]])
    (shop.folder / "native.pyx").write_text(source)
    subprocess.run(
        ["cython3", "-3", "--module-name", "pkg.native", "native.pyx"], cwd=shop.folder, check=True
    )
    module = shop.compile("native" + SUFFIX, (shop.folder / "native.c").read_text(), "-O1", "-w", *INCLUDE)
    result = shop.check(wheel_of(package, module), "--import", "pkg")
    assert result["loader_message"] == shop.really("import pkg")


@pytest.mark.parametrize(("name", "verdict"), [("_sizes", "loads"), ("sizes", "unknown")])
def test_a_name_of_cython_is_not_the_end_of_another(shop, package, name, verdict):
    (shop.folder / "native.pyx").write_text("def _sizes():\n return 1\n")
    subprocess.run(
        ["cython3", "-3", "--module-name", "pkg.native", "native.pyx"], cwd=shop.folder, check=True
    )
    module = shop.compile("native" + SUFFIX, (shop.folder / "native.c").read_text(), "-O1", "-w", *INCLUDE)
    wheel = package(f"from .native import {name}", (), {f"pkg/{module.name}": module})
    assert (shop.really("import pkg") is None) == (verdict == "loads")
    assert shop.check(wheel, "--import", "pkg")["verdict"] == verdict


def lzss(items):
    """Bytes stand for themselves, and (gap, length) for earlier text."""
    packed = bytearray()
    for start in range(0, len(items), 8):
        group = items[start : start + 8]
        packed.append(sum(isinstance(item, int) << bit for bit, item in enumerate(group)))
        for item in group:
            if isinstance(item, int):
                packed.append(item)
                continue
            gap, length = item[0], item[1] - 3
            far = gap - 128
            if gap < 128:
                packed += bytes([gap, length])
            elif far < 512 and length < 32:
                packed += bytes([128 + far % 128, far // 128 * 32 + length])
            else:
                packed += bytes([128 + far % 128, 128 + far // 128, length])
    return bytes(packed)


UNPACK = """
void* marks[] = {PyTraceBack_Here, PyImport_AddModule};
static size_t unpack(const unsigned char* from, char* to, size_t size) {
  const unsigned char* at = from;
  for (size_t done = 0, item = 0, flags = 0; done < size; ++item, flags >>= 1) {
    if (item % 8 == 0) flags = *at++;
    if (flags & 1) { to[done++] = *at++; continue; }
    size_t gap = *at++, length = *at++;
    if (gap > 127) {
      gap += length > 127 ? (length - 128) * 128 : length / 32 * 128;
      length = length > 127 ? *at++ : length % 32;
    }
    length += 3;
    memcpy(to + done, to + done - gap - length, length);
    done += length;
  }
  return at - from;
}
"""


@pytest.mark.parametrize("level", ["-O0", "-Os", "-O2"])
@pytest.mark.parametrize("name", ["absent_helper", "collections"])
def test_a_table_too_long_to_unpack_by_walking(shop, package, name, level):
    """As Cython 3.3 packs its names. The name comes last, from all three kinds of reference."""
    first, second, third = name[:4], name[4:8], name[8:]
    filler = [*b"=" * 400_000, *first.encode(), *b"-" * 900, *second.encode(), *b"-" * 200, *third.encode()]
    size = len(filler) + len(name)
    table = lzss([*filler, (1104 + len(third), 4), (204 + len(third), 4), (8, len(third))])
    code = f"static const unsigned char table[] = {{{','.join(map(str, table))}}};{UNPACK}"
    init = f"""
        char* names = PyBytes_AsString(PyBytes_FromStringAndSize(NULL, {size}));
        if (unpack(table, names, {size}) != sizeof table) {{ {RAISE} }}
        if (!PyImport_Import(PyUnicode_FromStringAndSize(names + {len(filler)}, {len(name)}))) return NULL;
    """
    result = shop.check(wheel_of(package, shop.module("native", code, level, init=init)), "--import", "pkg")
    assert shop.really("import pkg") == (
        "No module named 'absent_helper'" if name == "absent_helper" else None
    )
    assert result["loader_message"] == shop.really("import pkg")


@pytest.mark.parametrize("missing", [None, 0, 1999])
def test_a_library_of_many_exports(shop, package, missing):
    names = [f"function_{number}" for number in range(2000)]
    shop.library("libmany.so", "".join(f"void {name}(void) {{}}" for name in names))
    code = f"void {'(void), '.join(names)}(void); void* uses[] = {{{','.join(names)}}};"
    module = shop.module("native", code, "-lmany", "-Wl,-rpath,$ORIGIN")
    kept = [name for number, name in enumerate(names) if number != missing]
    library = shop.library("libmany.so", "".join(f"void {name}(void) {{}}" for name in kept))
    wheel = package("from . import native", (), {f"pkg/{module.name}": module, "pkg/libmany.so": library})
    result = shop.check(wheel)
    assert result["loader_message"] == shop.really("import pkg")
    if missing is None:
        assert rules(result) == []
    else:
        assert [each["name"] for each in finding(result, "symbol-missing")["symbols"]] == [names[missing]]


def test_reading_ahead_moves_no_answer(shop, package):
    files = {f"pkg/m{number}.py": f"from . import m{number + 1}, good\nX = {number}" for number in range(30)}
    files["pkg/m30.py"] = "try:\n from . import _bad\nexcept ImportError:\n from .m29 import X"
    wheel = package("from . import m0", files=files)
    reports = [shop.check(wheel, "--import", "pkg", "--tree", "--jobs", jobs) for jobs in (1, 2, 5)]
    assert reports[0] == reports[1] == reports[2]
    assert (reports[0]["verdict"] == "loads") == (shop.really("import pkg") is None)
