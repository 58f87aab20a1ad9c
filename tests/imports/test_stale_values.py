"""A raise is certain when skipped code cannot have written what it hangs on, whatever things are called."""

import pytest

from workshop import SLOW, finding

STATE = """
class Box:
    shared = 0
    def __init__(self): self.own = 0
    def fill(self): self.own = 1
FLAG, OTHER, TABLE, ITEMS, BOX = 0, 0, {}, [], Box()
def helper():
    global FLAG
    FLAG = 1
def put(items): items.append(1)
"""
# What the skipped call does, and what is true after it.
WRITES = {
    "global": ("global FLAG; FLAG = 1", "FLAG"),
    "callee": ("helper()", "FLAG"),
    "item": ("TABLE['key'] = 1", "'key' in TABLE"),
    "method of a list": ("ITEMS.append(1)", "ITEMS"),
    "alias": ("alias = ITEMS; alias.append(1)", "ITEMS"),
    "argument of a callee": ("put(ITEMS)", "ITEMS"),
    "attribute": ("BOX.own = 1", "BOX.own"),
    "method": ("BOX.fill()", "BOX.own"),
    "class": ("Box.shared = 1", "BOX.shared"),
    "argument": ("given.own = 1", "BOX.own"),
    "globals": ("globals()['FL' + 'AG'] = 1", "FLAG"),
    "module": ("import pkg; pkg.FLAG = 1", "FLAG"),
}


def program(write, test, name="work"):
    return (
        f"{STATE}def {name}(last, given):\n{SLOW} if last: {write}\n{name}(False, BOX)\n{name}(True, BOX)\n"
        f"{test}\n"
    )


@pytest.mark.parametrize("case", WRITES)
def test_what_a_skipped_call_may_write_raises_no_alarm(shop, package, case):
    write, holds = WRITES[case]
    wheel = package(program(write, f"if not ({holds}): raise RuntimeError('unset')"), ())
    assert shop.really("import pkg") is None
    assert shop.check(wheel, "--import", "pkg")["findings"] == []


@pytest.mark.parametrize("case", [case for case in WRITES if case != "globals"])
def test_what_it_cannot_write_stays_certain(shop, package, case):
    wheel = package(program(WRITES[case][0], "if not OTHER: raise RuntimeError('unset')"), ())
    raised = finding(shop.check(wheel, "--import", "pkg"), "import-raises")
    assert raised["loader_message"] == shop.really("import pkg")


@pytest.mark.parametrize(
    "source",
    [
        program("helper()", "COPY = FLAG + 1\nassert COPY == 2"),
        program("helper()", "if FLAG: OTHER = 1\nassert OTHER"),
        program("helper()", "def check():\n if FLAG: return\n raise RuntimeError('unset')\ncheck()"),
        program("TABLE['made'] = 1", "for key in TABLE: globals()[key] = 1\nmade"),
        program("TABLE['made'] = 1", "globals().update(TABLE)\nmade"),
        "import sys, time, pkg\nif time.time() < 0: sys.modules['colorsys'] = pkg\nimport colorsys\n"
        "colorsys.rgb_to_hls",
        "assert isinstance(bool, type) and isinstance(range, type)",
        "import abc\nclass A(abc.ABC): pass\nA.register(int)\nassert isinstance(1, A)",
        "import unittest.mock as m\n@m.Mock(return_value=1)\ndef f(): pass\nassert isinstance(f, int)",
        "import abc\nSEEN = {}\nclass Meta(abc.ABCMeta):\n def __init__(cls, *rest): SEEN[cls.id] = cls\n"
        "class A(metaclass=Meta): id = 'a'\nassert 'a' in SEEN",
        "class Base:\n kinds = []\n def __init_subclass__(cls): cls.kinds.append(cls)\n"
        "class A(Base): pass\nassert Base.kinds",
        "class Meta(type):\n"
        " def __new__(m, name, bases, own): return type.__new__(m, name, bases, {'n': 2})\n"
        "class A(metaclass=Meta): n = 1\nassert A().n == 2",
        "assert isinstance(range(3), range)",
        "import concurrent.futures\nclass Shape:\n def done(self): raise NotImplementedError\n"
        "class Job(concurrent.futures.Future, Shape): pass\nJob().done()",
        "class Shape:\n def keys(self): raise NotImplementedError\nclass Table(dict): pass\n"
        "class Row(Table, Shape):\n def keys(self): return super().keys()\nRow().keys()",
        "class Base:\n def __init_subclass__(cls): setattr(cls, 'ma' + 'ke', len)\n def make(text): ...\n"
        "class A(Base): pass\nassert A.make('x') == 1",
        "import time\nSEEN = []\nclass A:\n def __init__(self): self.add()\n def add(self): SEEN.append(1)\n"
        "class B: pass\nif time.time() > 0: Kind = A\nelse: Kind = B\nKind()\nassert SEEN",
        "import pathlib\nassert type(pathlib.Path()).__name__ == 'PosixPath'",
    ],
)
def test_nor_does_what_follows_from_it(shop, package, source):
    wheel = package(source, ())
    assert shop.really("import pkg") is None
    assert shop.check(wheel, "--import", "pkg")["findings"] == []


@pytest.mark.parametrize(("module", "passes"), [("good", True), ("_bad", False)])
def test_a_module_that_a_class_with_a_metaclass_names_is_seen(shop, package, module, passes):
    source = f"""
        import importlib
        class Meta(type):
            def __new__(meta, *rest): return type.__new__(meta, *rest)
        class Setting(metaclass=Meta):
            default = ["pkg.{module}"]
        importlib.import_module(Setting().default[0])
    """
    wheel = package(source, (module,))
    assert (shop.really("import pkg") is None) == passes
    result = shop.check(wheel, "--import", "pkg")
    assert (result["verdict"] == "loads", result["files_loaded"] > 0) == (passes, True)


@pytest.mark.parametrize("last", [1, 9])
def test_a_row_of_checks_is_followed_to_its_end(shop, package, last):
    source = f"def parse(text):\n{SLOW} return int(text)\n"
    source += "def need(least):\n if parse('5') < parse(least): raise RuntimeError('too old')\n"
    source += f"def wrapper(least): need(least)\nfor least in '1234{last}': wrapper(least)"
    wheel = package(source, ())
    assert shop.check(wheel, "--import", "pkg")["loader_message"] == shop.really("import pkg")


@pytest.mark.parametrize("name", ["work", "check_version", "conversion"])
@pytest.mark.parametrize("words", ["Nothing.", "Version 2: import_module, setattr(pkg, 'gone'), globals()."])
def test_names_and_comments_move_no_verdict(shop, package, name, words):
    parse = f"def {name}(text):\n {words!r}\n{SLOW} return int(text)\n"
    programs = {
        program("helper()", f"if FLAG < 1: raise RuntimeError({words!r})", name): "loads",
        f"{parse}{name}('0')\nhave = {name}('1')\nif have < {name}('2'): raise RuntimeError('old')": "fails",
        f"{parse}{name}('0')\nhave = {name}('3')\nif have < {name}('2'): raise RuntimeError('old')": "loads",
        "from engine import gone": "fails",
    }
    for source, verdict in programs.items():
        wheel = package(source, (), {"engine.py": f"# {words}\n{parse}{name}('0')\n{name}('1')"})
        assert (shop.really("import pkg") is None) == (verdict == "loads")
        assert shop.check(wheel, "--import", "pkg")["verdict"] == verdict
