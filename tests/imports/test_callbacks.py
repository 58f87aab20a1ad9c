"""Python and its library call a package's code in many ways. None of them hides a load that fails."""

import pytest

from workshop import finding

PRELUDE = """\
import ctypes, json, os, sys
PATH = os.path.join(os.path.dirname(__file__), "lib{}.so")
def load(*ignored): ctypes.CDLL(PATH)
"""
SUBMODULE = {"pkg/sub.py": "import pkg\npkg.load()"}

# Each calls `load`, which gives None.
CALLS = {
    "coroutine": "import asyncio\nasync def a(): load()\nasync def b(): await a()\nasyncio.run(b())",
    "enum": "import enum\nclass E(enum.Enum):\n A = 1\n def __init__(self, value): load()",
    "__set_name__": "class D:\n def __set_name__(*all): load()\nclass A: x = D()",
    "__get__ of a class": "class D:\n def __get__(*all): load()\nclass A: x = D()\nA.x",
    "__get__": "class D:\n def __get__(*all): load()\nclass A: x = D()\nA().x",
    "__set__": "class D:\n def __set__(*all): load()\nclass A: x = D()\nA().x = 1",
    "__class_getitem__": "class A:\n def __class_getitem__(*all): load()\nA[int]",
    "operator": "class A:\n def __rsub__(*all): load()\n1 - A()",
    "unary operator": "class A:\n def __neg__(self): load()\n-A()",
    "slice": "class A:\n def __getitem__(*all): load()\nA()[1:]",
    "__setattr__": "class A:\n def __setattr__(*all): load()\nA().x = 1",
    "format": "class A:\n def __format__(*all): return str(load())\nf'{A():x}'",
    "iterator": "class A:\n def __iter__(s): return s\n def __next__(s): raise StopIteration(load())\n[*A()]",
    "setter": "class A:\n @property\n def x(self): pass\n @x.setter\n def x(*all): load()\nA().x = 2",
    "metaclass __call__": "class M(type):\n def __call__(cls): load()\nclass A(metaclass=M): pass\nA()",
    "__missing__": "class A(dict):\n def __missing__(*all): load()\nA()['a']",
    "overridden method": "class E(json.JSONEncoder):\n def default(*all): load()\nE().encode(object())",
    "sort key": "sorted([1], key=load)",
    "single dispatch": (
        "import functools\n@functools.singledispatch\ndef f(x): pass\n"
        "@f.register\ndef _(x: int): load()\nf(1)"
    ),
    "context as decorator": (
        "import contextlib\n@contextlib.contextmanager\ndef c(): yield load()\n@c()\ndef f(): pass\nf()"
    ),
    "runpy": "import runpy\nrunpy.run_module('pkg.sub')",
    "resolve_name": "import pkgutil\npkgutil.resolve_name('pkg.sub')",
    "unknown text": "exec(json.loads('\"load()\"'))",
    "unknown key": "{'a': load}[json.loads('\"a\"')]()",
    "unknown global": "globals()[json.loads('\"load\"')]()",
    "in a container": "import collections\ncollections.deque([load]).pop()()",
    "or": "(json.loads('0') or load)()",
    "handler of an OSError": "try: os.stat('/no/such/file')\nexcept OSError: load()",
    "fallback import": "try: from json import nothing\nexcept ImportError: from . import sub",
    "one of two names": "ctypes.CDLL(PATH if json.loads('1') else 'libm.so.6')",
    "method of an argument": (
        "class A:\n def go(self): load()\ndef run(a, n):\n [i for i in range(250)]\n if n == 40: a.go()\n"
        "for n in range(50): run(A(), n)"
    ),
    "class of the module": (
        "import types\nclass L(types.ModuleType):\n def __getattr__(*all): load()\n"
        "sys.modules[__name__].__class__ = L\nsys.modules[__name__].anything"
    ),
}
NO_CALLS = {
    "coroutine": "async def a(): load()",
    "operator": "class A:\n def __neg__(self): load()\nA()",
    "lazy proxy": "class A:\n def __getattr__(*all): load()\nproxy = A()\nprint(proxy, file=sys.stderr)",
    "method": "class E(json.JSONEncoder):\n def default(*all): load()",
    "table": "loaders = {'a': load}\nchosen = loaders[json.loads('\"a\"')]",
    "setter": "class A:\n @property\n def x(self): pass\n @x.setter\n def x(*all): load()\nA().x",
}


@pytest.mark.parametrize("case", CALLS)
def test_a_failing_load_is_no_pass(shop, package, case):
    wheel = package(PRELUDE.format("bad") + CALLS[case], files=SUBMODULE)
    assert shop.really("import pkg") is not None
    result = shop.check(wheel, "--import", "pkg")
    assert result["verdict"] != "loads"
    assert "libgone.so" in finding(result, "library-missing")["loader_message"]


@pytest.mark.parametrize("case", CALLS)
def test_a_working_load_is_silent(shop, package, case):
    wheel = package(PRELUDE.format("good") + CALLS[case], files=SUBMODULE)
    assert shop.really("import pkg") is None
    assert shop.check(wheel, "--import", "pkg")["findings"] == []


@pytest.mark.parametrize("case", NO_CALLS)
def test_code_that_is_only_defined_passes(shop, package, case):
    wheel = package(PRELUDE.format("bad") + NO_CALLS[case])
    assert shop.really("import pkg") is None
    assert shop.check(wheel, "--import", "pkg")["verdict"] == "loads"


@pytest.mark.parametrize(("contents", "verdict"), [(None, "loads"), (b"", "unknown")])
def test_a_library_of_unknown_name_may_be_the_damaged_one(shop, package, parts, contents, verdict):
    source = PRELUDE.format("good") + "ctypes.CDLL(json.loads(json.dumps(PATH)))"
    wheel = package(source, (), {"pkg/libgood.so": parts["libgood.so"] if contents is None else contents})
    assert (shop.really("import pkg") is None) == (verdict == "loads")
    assert shop.check(wheel, "--import", "pkg")["verdict"] == verdict
