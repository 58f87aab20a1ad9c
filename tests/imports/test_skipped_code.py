"""Code that is skipped, or is called by code that is not modelled, cannot hide a load that fails."""

import pytest

from workshop import finding

PRELUDE = """\
import ctypes, functools, json, os, re, sys, time
def open_library(): return ctypes.CDLL(os.path.join(os.path.dirname(__file__), "lib{library}.so"))
def import_module(*ignored):
    from . import {module}
load = {load}
"""
LOADS = ["open_library", "import_module"]

# Each certainly calls `load`.
FOLLOWED = {
    "after much work": "def f():\n t = [[i * j for i in range(100)] for j in range(100)]\n load()\nf()",
    "deep in calls": "def f(n): return load() if n == 0 else f(n - 1)\nf(45)",
    "metaclass": "class M(type):\n def __init__(c, *a): load()\nclass A(metaclass=M): pass",
    "inherited metaclass": (
        "class M(type):\n def __new__(m, name, *a):\n  if name == 'B': load()\n"
        "  return super().__new__(m, name, *a)\nclass A(metaclass=M): pass\nclass B(A): pass"
    ),
    "subclass hook": "class A:\n def __init_subclass__(cls): load()\nclass B(A): pass",
    "eval": "eval('load()')",
    "reduce": "functools.reduce(lambda a, b: load(), [1, 2])",
    "exit later": "try: load()\nexcept Exception: sys.exit('no library')",
}
# So does each of these, but hostfit cannot be sure of it.
IN_DOUBT = {
    "defined in a branch": "if time.time():\n def go(): load()\nelse:\n def go(): pass\ngo()",
    "chosen by a condition": "def idle(): pass\n(load if time.time() else idle)()",
    "in a handler": "try: json.loads('x')\nexcept ValueError: load()",
    "in a later handler": "try: json.loads('x')\nexcept KeyError: pass\nexcept Exception: load()",
    "handed to a library": "re.sub('a', lambda match: load(), 'a')",
    "past its allowance": (
        "def f(n):\n t = [i for i in range(250)]\n if n == 40: load()\nfor n in range(50): f(n)"
    ),
    "too deep": "def f(n): return load() if n == 0 else f(n - 1)\nf(300)",
}
NEVER_LOADS = {
    "never called": "def f(): load()",
    "at exit": "import atexit\natexit.register(load)",
    "behind a handler": "try: re.sub('a', lambda match: load(), 'a')\nexcept Exception: pass",
    "caught by the callback": (
        "def f(match):\n try: load()\n except Exception: pass\n return ''\nre.sub('a', f, 'a')"
    ),
    "only decorated": "@functools.singledispatch\ndef f(x): load()",
}


def broken(load, body):
    return PRELUDE.format(library="bad", module="_bad", load=load) + body


@pytest.mark.parametrize("load", LOADS)
@pytest.mark.parametrize("case", [*FOLLOWED, *IN_DOUBT])
def test_a_failing_load_is_no_pass(shop, package, case, load):
    wheel = package(broken(load, (FOLLOWED | IN_DOUBT)[case]))
    assert shop.really("import pkg") is not None
    result = shop.check(wheel, "--import", "pkg")
    assert result["verdict"] == ("fails" if case in FOLLOWED else "unknown")
    assert "libgone.so" in finding(result, "library-missing")["loader_message"]


@pytest.mark.parametrize("load", LOADS)
@pytest.mark.parametrize("case", [*FOLLOWED, *IN_DOUBT])
def test_skipping_is_silent_when_the_load_works(shop, package, case, load):
    body = (FOLLOWED | IN_DOUBT)[case].replace("lambda match: load()", "lambda match: str(load())")
    wheel = package(PRELUDE.format(library="good", module="good", load=load) + body)
    assert shop.really("import pkg") is None
    assert shop.check(wheel, "--import", "pkg")["findings"] == []


@pytest.mark.parametrize("load", LOADS)
@pytest.mark.parametrize("case", NEVER_LOADS)
def test_a_load_that_cannot_fail_the_import_passes(shop, package, case, load):
    wheel = package(broken(load, NEVER_LOADS[case]))
    assert shop.really("import pkg") is None
    assert shop.check(wheel, "--import", "pkg")["verdict"] == "loads"


@pytest.mark.parametrize(("name", "verdict"), [("libgone.so.1", "fails"), ("libm.so.6", "loads")])
def test_an_attribute_of_cdll_is_a_library(shop, package, name, verdict):
    wheel = package(f"import ctypes\ngetattr(ctypes.cdll, {name!r})", ())
    assert (shop.really("import pkg") is None) == (verdict == "loads")
    assert shop.check(wheel)["verdict"] == verdict


@pytest.mark.parametrize("body", ['print "x"', "x = = 1", "def g():\n  return ]"])
def test_bad_syntax_in_a_function_is_no_pass(shop, package, body):
    wheel = package(f"def f():\n {body}\n", ())
    assert shop.really("import pkg") is not None
    assert "pkg/__init__.py" in finding(shop.check(wheel), "import-undecided")["cause"]


@pytest.mark.parametrize(
    ("body", "since"),
    [
        ("if x := 1: pass", 8),
        ("match 1:\n  case 1: pass", 10),
        ("try: pass\n except* OSError: pass", 11),
        ("type T = int", 12),
        ("def g[T](): pass", 12),
        ("try: pass\n except OSError, KeyError: pass", 14),
    ],
)
def test_syntax_is_that_of_the_targets_python(shop, body, since):
    wheel = shop.wheel({"pkg.py": f"def f():\n {body}\n"}, tag="py3-none-any")
    older = shop.check(wheel, "-t", "debian:12", "--python", f"3.{since - 1}")
    assert f"needs Python 3.{since}" in finding(older, "import-undecided")["cause"]
    assert shop.check(wheel, "-t", "debian:12", "--python", f"3.{since}")["verdict"] == "loads"


@pytest.mark.parametrize(("imported", "verdict"), [("_made_here", "loads"), ("_never_made", "unknown")])
def test_a_module_that_is_written_at_import(shop, package, imported, verdict):
    wheel = package(
        f"""
        import importlib, os, sys, tempfile
        folder = tempfile.TemporaryDirectory()
        sys.path.append(folder.name)
        with open(os.path.join(folder.name, "_made_here.py"), "w") as file:
            file.write("x = 1")
        importlib.import_module("{imported}")
        """,
        (),
    )
    assert (shop.really("import pkg") is None) == (verdict == "loads")
    assert shop.check(wheel)["verdict"] == verdict


@pytest.mark.parametrize(
    "source",
    [
        "for a in range(256):\n for b in range(256):\n  for c in range(256): x = a",
        "s = 'a'\nfor i in range(15): s = s + s\nt = s[:16000] + 'b'\n"
        "for i in range(300):\n for j in range(100): t in s",
    ],
)
def test_a_long_loop_is_cut_short_and_the_module_goes_on(shop, package, source):
    """A twentieth of the usual limit is enough."""
    result = shop.check(
        package(source + "\nfrom . import _bad"), "--import", "pkg", "--limit", "work=2000000"
    )
    assert result["verdict"] == "fails"


@pytest.mark.parametrize(("doublings", "verdict"), [(19, "unknown"), (5, "loads")])
def test_memory_counts_as_work(shop, package, doublings, verdict):
    source = f"s = 'a'\nfor i in range({doublings}): s = s + s\nfor i in range(100): t = s + 'b'"
    assert shop.check(package(source, ()), "--limit", "work=1000000")["verdict"] == verdict


@pytest.mark.parametrize(("module", "verdict"), [("good", "loads"), ("_bad", "unknown")])
def test_a_walk_of_a_folder_that_is_not_known_ends_and_may_go_deeper(shop, package, module, verdict):
    source = f"""\
        import os, time
        for depth, _ in enumerate(os.walk(time.strftime("."))):
            if depth == 1:
                from . import {module}
        """
    assert shop.check(package(source), "--import", "pkg", "--limit", "work=50000")["verdict"] == verdict
