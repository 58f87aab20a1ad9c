"""State that Python shares or changes by other means than a plain assignment."""

import pytest

# What sets it up, and a condition that is false after that.
CASES = {
    "cached instance": (
        "class S: ok = False\n@functools.cache\ndef get(): return S()\nget().ok = True",
        "not get().ok",
    ),
    "cached by key": (
        "class S: ok = False\n@functools.cache\ndef get(key): return S()\nget(1).ok = True",
        "not get(1).ok",
    ),
    "run once": ("N = []\n@functools.cache\ndef init(): N.append(1); return len(N)\ninit()", "init() > 1"),
    "cached property": (
        "class A:\n @functools.cached_property\n def table(self): return {}\na = A()\na.table['a'] = 1",
        "'a' not in a.table",
    ),
    "singleton": (
        "class M(type):\n made = None\n def __call__(cls):\n  M.made = M.made or super().__call__()\n"
        "  return M.made\nclass S(metaclass=M): ok = False\nS().ok = True",
        "not S().ok",
    ),
    "view": ("R = {}\nN = R.keys()\nR['a'] = 1", "'a' not in N"),
    "generator": ("R = []\nN = (n for n in R)\nR.append('a')", "'a' not in N"),
    "shared variables": (
        "class B:\n all = {}\n ok = False\n def __init__(self): self.__dict__ = self.all\nB().ok = True",
        "not B().ok",
    ),
    "another class": (
        "class A:\n def ok(self): return False\nclass B:\n def ok(self): return True\n"
        "a = A()\na.__class__ = B",
        "not a.ok()",
    ),
    "coroutine": (
        "import asyncio\nclass S: ok = False\ns = S()\nasync def init(s): s.ok = True\nasyncio.run(init(s))",
        "not s.ok",
    ),
    "descriptor": (
        "class S:\n ok = False\n def set(s, v): s.ok = v\n on = functools.partialmethod(set, True)\n"
        "s = S()\ns.on()",
        "not s.ok",
    ),
    "proxy": (
        "class S: pass\nclass P:\n __class__ = property(lambda s: S)",
        "not isinstance(P(), S)",
    ),
    "hook": ("class S:\n ok = False\n def __getattribute__(s, name): return True", "not S().ok"),
}
ACTIONS = {"raise": "raise RuntimeError('x')", "module": "import absent_thing"}


@pytest.mark.parametrize(("setup", "condition"), CASES.values(), ids=CASES)
@pytest.mark.parametrize("action", ACTIONS.values(), ids=ACTIONS)
@pytest.mark.parametrize("is_guarded", [True, False])
def test_only_what_it_does_not_guard_fails(shop, package, setup, condition, action, is_guarded):
    source = f"import functools\nOFF = False\n{setup}\nif {condition if is_guarded else 'not OFF'}: {action}"
    wheel = package(source, ())
    assert (shop.really("import pkg") is None) == is_guarded
    assert (shop.check(wheel, "--import", "pkg")["verdict"] != "fails") == is_guarded


@pytest.mark.parametrize(("default", "verdict"), [(True, "unknown"), (False, "loads")])
def test_an_attribute_that_is_only_perhaps_set_may_be_that_of_the_class(shop, package, default, verdict):
    source = f"import ctypes, random\nclass S: native = {default}\ns = S()\n"
    source += "if random.random() > 2: s.native = False\nif s.native: ctypes.CDLL('libabsent.so.1')"
    wheel = package(source, ())
    assert (shop.really("import pkg") is None) != default
    assert shop.check(wheel, "--import", "pkg")["verdict"] == verdict
