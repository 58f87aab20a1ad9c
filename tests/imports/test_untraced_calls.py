"""A call that cannot be traced to its function may still write what a raise hangs on."""

import pytest

from workshop import SLOW, finding

PRELUDE = """\
import collections, copy, time, weakref
SEEN, NEVER = {}, {}
def mark(*rest): SEEN['a'] = 1
class Thing:
    def bump(self): mark()
    @property
    def size(self): mark()
    def __enter__(self): mark()
    def __exit__(self, *rest): pass
class Marker:
    def __init__(self): mark()
    def __init_subclass__(cls): mark()
class Idle:
    def bump(self): pass
    def run(self): self.bump()
class Busy(Idle):
    def bump(self): mark()
def hide(value): return collections.deque([value]).pop()
"""
THROUGH_UNKNOWN_VALUES = {
    "method": "hide(Thing()).bump()",
    "property": "hide(Thing()).size",
    "class": "hide(Marker)()",
    "with": "with hide(Thing()): pass",
    "base": "class Sub(hide(Marker)): pass",
    "decorator": "@hide(mark)\ndef f(): pass",
    "getattr": "getattr(hide(Thing()), 'bump')()",
    "weak reference": "thing = Thing()\nweakref.ref(thing)().bump()",
    "copy": "copy.copy(Thing()).bump()",
    "subclass": "Idle.__subclasses__()[0]().bump()",
    "one of two": "(Thing() if time.time() else Idle()).bump()",
}
# The state, and what the skipped call does.
IN_SKIPPED_CODE = {
    "variable": ("", "thing = Thing(); thing.bump()"),
    "loop": ("THINGS = [Thing()]", "[thing.bump() for thing in THINGS]"),
    "table": ("TABLE = {'k': mark}", "TABLE['k']()"),
    "override": ("BUSY = Busy()", "BUSY.run()"),
    "import": ("", "from pkg import mark as other; other()"),
    "alias": ("", "other = mark; other()"),
    "default": ("def call(what=mark): what()", "call()"),
}


def skipped(state, statement):
    return f"{state}\ndef work(last):\n{SLOW} if last: {statement}\nwork(False)\nwork(True)"


CALLS = THROUGH_UNKNOWN_VALUES | {f"skipped {name}": skipped(*case) for name, case in IN_SKIPPED_CODE.items()}


def program(call, table):
    return f"{PRELUDE}{call}\nif 'a' not in {table}: raise RuntimeError('not registered')"


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_raise_that_it_prevents_is_no_failure(shop, package, call):
    wheel = package(program(call, "SEEN"), ())
    assert shop.really("import pkg") is None
    assert shop.check(wheel, "--import", "pkg")["verdict"] != "fails"


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_raise_that_no_function_could_prevent_is_certain(shop, package, call):
    result = shop.check(package(program(call, "NEVER"), ()), "--import", "pkg")
    assert (result["verdict"], result["loader_message"]) == ("fails", shop.really("import pkg"))


def test_with_no_such_call_a_function_that_could_prevent_it_does_not_count(shop, package):
    result = shop.check(package(program("Idle().run()", "SEEN"), ()), "--import", "pkg")
    assert (result["verdict"], result["loader_message"]) == ("fails", shop.really("import pkg"))


def test_a_raise_that_it_only_could_prevent_is_unknown(shop, package):
    result = shop.check(package(program("hide(Idle()).bump()", "SEEN"), ()), "--import", "pkg")
    assert shop.really("import pkg") == "not registered"
    assert result["verdict"] == "unknown"
    assert "a call that hostfit cannot trace" in finding(result, "import-raises")["cause"]


# What the class holds, what is done with it, and what is true after that.
OTHER_WAYS = {
    "import": ("def add(self): from pkg import TABLE as t; t['a'] = 1", "hide(R()).add()", "TABLE"),
    "imported module": ("def add(self): import pkg; pkg.TABLE.update(a=1)", "hide(R()).add()", "TABLE"),
    "default": ("def add(self, t=TABLE): t['a'] = 1", "hide(R()).add()", "TABLE"),
    "field": ("def __init__(self): self.t = TABLE; self.t['a'] = 1", "hide(R)()", "TABLE"),
    "later": ("def add(self): LATE['a'] = 1", "r = hide(R())\nLATE = {}\nr.add()", "LATE"),
    "receiver": ("t = {}\n def add(this): this.t['a'] = 1", "hide(R()).add()", "R.t"),
    "type": ("t = {}\n def add(self): type(self).t['a'] = 1", "hide(R()).add()", "R.t"),
    "class method": ("n = 0\n @classmethod\n def add(cls): cls.n = 1", "hide(R).add()", "R.n"),
    "no call": ("t = {}", "hide(R).t['a'] = 1", "R.t"),
    "module": ("pass", "hide(sys.modules[__name__]).TABLE['a'] = 1", "TABLE"),
    "computed name": ("t = {}", "getattr(R, hide('t'))['a'] = 1", "R.t"),
    "named in a method": ("t = {}\n def add(self): getattr(hide(R), 't')['a'] = 1", "hide(R()).add()", "R.t"),
    "computed in a method": ("t = []\n def add(s, n): getattr(s, n).append(1)", "hide(R()).add('t')", "R.t"),
    "namespace": ("t = {}", "vars(hide(R))['t']['a'] = 1", "R.t"),
}


@pytest.mark.parametrize(("body", "call", "written"), OTHER_WAYS.values(), ids=OTHER_WAYS)
@pytest.mark.parametrize("tests_it", [True, False])
def test_the_table_may_be_reached_by_another_way(shop, package, body, call, written, tests_it):
    source = "import collections, sys\nTABLE, NEVER = {}, {}\n"
    source += f"def hide(value): return collections.deque([value]).pop()\nclass R:\n {body}\n{call}\n"
    wheel = package(f"{source}if not {written if tests_it else 'NEVER'}: raise RuntimeError('empty')", ())
    assert (shop.really("import pkg") is None) == tests_it
    assert (shop.check(wheel, "--import", "pkg")["verdict"] != "fails") == tests_it


@pytest.mark.parametrize(
    ("use", "works"), [("['a'] = 1", True), (".update(a=1)", True), (".get('a')", False)]
)
def test_a_table_of_unknown_name_in_an_unknown_object_may_be_any(shop, package, use, works):
    source = (
        f"{PRELUDE}class R: t = {{}}\ngetattr(hide(R), hide('t')){use}\nif not R.t: raise RuntimeError('x')"
    )
    wheel = package(source, ())
    assert (shop.really("import pkg") is None) == works
    assert shop.check(wheel, "--import", "pkg")["verdict"] == ("unknown" if works else "fails")


GUARDED = {
    "branch": "if 'a' not in {table}: {failing}",
    "early return": "def need():\n if 'a' in {table}: return\n {failing}\nneed()",
}
FAILING = {"module": "import absent_thing", "library": "import ctypes; ctypes.CDLL('libabsent.so.1')"}


@pytest.mark.parametrize("guard", GUARDED.values(), ids=GUARDED)
@pytest.mark.parametrize("failing", FAILING.values(), ids=FAILING)
@pytest.mark.parametrize("table", ["SEEN", "NEVER"])
def test_a_load_that_it_prevents_is_no_failure(shop, package, guard, failing, table):
    wheel = package(f"{PRELUDE}hide(Thing()).bump()\n{guard.format(table=table, failing=failing)}", ())
    assert (shop.really("import pkg") is None) == (table == "SEEN")
    assert shop.check(wheel, "--import", "pkg")["verdict"] == ("unknown" if table == "SEEN" else "fails")


ON_FIRST_USE = """\
class Library:
    def __init__(self): self.functions = {}
    def get(self, name):
        if name not in self.functions: self.functions[name] = ctypes.CDLL('libabsent.so.1')
library = Library()
hide(Thing()).bump()
library.get('f')
"""
BY_ARGUMENTS = """\
def is_for_docs(): return os.path.basename(sys.argv[0]) == 'pydoc'
hide(Thing()).bump()
if not is_for_docs(): ctypes.CDLL('libabsent.so.1')
"""


@pytest.mark.parametrize("source", [ON_FIRST_USE, BY_ARGUMENTS], ids=["first use", "arguments"])
def test_a_load_that_no_call_could_prevent_is_certain(shop, package, source):
    result = shop.check(package(f"import ctypes, os, sys\n{PRELUDE}{source}", ()), "--import", "pkg")
    assert (result["verdict"], result["loader_message"]) == ("fails", shop.really("import pkg"))


@pytest.mark.parametrize("name", ["gone", "moved"])
def test_the_hooks_of_a_module_leave_certain_what_it_lacks(shop, package, name):
    engine = """\
import collections
REMOVED = {'gone': 'use another'}
def __dir__(): return list(globals().keys())
def __getattr__(name):
    if name == 'lazy': return globals().setdefault(name, 1)
    if name in REMOVED: raise AttributeError(REMOVED[name])
    raise AttributeError(name)
collections.deque([1]).pop()
"""
    wheel = package(f"import engine\nengine.{name}", (), {"engine.py": engine})
    result = shop.check(wheel, "--import", "pkg")
    assert (result["verdict"], result["loader_message"]) == ("fails", shop.really("import pkg"))
