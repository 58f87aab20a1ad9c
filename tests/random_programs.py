"""Seeded random packages that use what the evaluator models, and what it skips.

Every variable keeps one type, which its first letter tells, so that the programs import without an error.
"""

import random
import textwrap

_VARIABLES = {
    "int": ["n0", "n1", "n2", "n3"],
    "str": ["s0", "s1"],
    "list": ["l0", "l1", "l2"],
    "dict": ["d0", "d1"],
    "box": ["b0", "b1"],
}
_GLOBALS = ", ".join(name for names in _VARIABLES.values() for name in names)
_PRELUDE = """\
import contextlib, enum, functools, heapq, sys, time
class Box:
    shared = 0
    def __init__(self, own=0): self.own = own
    def put(self, own): self.own = own
    @property
    def double(self): return self.own * 2
    @classmethod
    def share(cls, shared): cls.shared = shared
class Kind(enum.Enum):
    ONE = 1
    TWO = 2
    FIRST = 1
@contextlib.contextmanager
def around(items):
    items.append(7)
    yield 3
    items.append(8)
def logged(function):
    @functools.wraps(function)
    def wrapper(*values):
        l0.append(9)
        return function(*values)
    return wrapper
n0, n1, n2, n3, s0, s1 = 0, 1, 2, 3, "a.b", "é c"
l0, l1, l2, d0, d1, b0, b1 = [], [1], [3, 1, 2], {}, {"a": 1}, Box(), Box(5)
"""
# A word in braces is filled in at random. `time` is not modelled, so those conditions are not known.
_EXPRESSIONS = {
    "int": [
        "({int} + {int})",
        "({int} * {int} % 7)",
        "({int} - {int})",
        "({int} // 2)",
        "({int} & {int})",
        "len({list})",
        "len({str})",
        "len({DICT})",
        "{DICT}.get({key}, {int})",
        "({list} + [0])[0]",
        "([0] + {list})[-1]",
        "{BOX}.own",
        "{BOX}.shared",
        "{BOX}.double",
        "getattr({BOX}, 'extra', {int})",
        "({int} if {bool} else {int})",
        "({int} or {int})",
        "({int} and {int})",
        "max({int}, {int})",
        "int({bool})",
        "{str}.find({key})",
        "next(iter({list}), 0)",
        "Kind.TWO.value",
        "{call}",
        "{call}",
    ],
    "str": [
        "({str} + {str})[:6]",
        "str({int})",
        "repr({str})[:8]",
        "'%s-%d' % ({key}, {bool})",
        "'{{}}'.format({int})",
        "{str}.upper()",
        "{str}[1:]",
        "{str}.split('.')[0]",
        "{str}.replace('a', 'b')",
        "''.join({DICT})",
        "Kind.FIRST.name",
    ],
    "bool": [
        "time.time() > 0",
        "time.time() < 0",
        "{int} < {int}",
        "{int} == {int}",
        "{int} in {list}",
        "{key} in {DICT}",
        "{list} == {list}",
        "{LIST} is {LIST}",
        "{BOX} is {BOX}",
        "bool({list})",
        "(not {bool})",
        "({bool} and {bool})",
        "({bool} or {bool})",
        "(({bool}) | ({bool}))",
        "any(x > 1 for x in {list})",
        "isinstance({iterable}, list)",
        "hasattr({BOX}, 'extra')",
        "'late' in globals()",
        "'{module}' in sys.modules",
        "Kind.ONE is Kind.FIRST",
    ],
    "list": [
        "[{int}, {int}]",
        "({list} + {list})[:5]",
        "{LIST}[1:]",
        "[x + 1 for x in {iterable} if {bool}]",
        "list({iterable})",
        "sorted({list})",
        "sorted({list}, key=lambda x: -x)",
        "list(set({list}))",
        "({LIST} if {bool} else {LIST})",
    ],
    "iterable": [
        "{LIST}[:4]",
        "range({digit})",
        "list({DICT}.values())",
        "reversed({list}[:4])",
        "map(lambda x: x + 1, {list}[:4])",
        "(x * 2 for x in {list}[:4])",
        "{generator}",
    ],
}
_SIMPLE = [
    "{INT} = {int}",
    "{INT} = {int}",
    "{INT} += 1",
    "{INT}, {INT} = {int}, {int}",
    "{STR} = {str}",
    "{LIST} = {list}",
    "{LIST} = {LIST}",
    "{LIST}.append({int})",
    "{LIST} += [{int}]",
    "{LIST}.insert({int}, {int})",
    "{LIST}.reverse()",
    "{LIST}.sort()",
    "del {LIST}[3:]",
    "heapq.heappush({LIST}, {int})",
    "{DICT}[{key}] = {int}",
    "{DICT}.setdefault({key}, {int})",
    "{DICT}.pop({key}, None)",
    "{DICT}.update({DICT})",
    "{DICT} = dict({DICT}, b={int})",
    "{BOX}.own = {int}",
    "{BOX}.extra = {int}",
    "{BOX}.put({int})",
    "{BOX} = Box({int})",
    "{BOX} = {BOX} if {bool} else {BOX}",
    "Box.share({int})",
    "setattr({BOX}, 'own', {int})",
    "globals()['late'] = {int}",
    "{call}",
]
# These fail at times, so they stand in a `try`.
_RISKY = [
    "if {bool}: raise ValueError",
    "if {bool}: raise KeyError",
    "assert {bool}",
    "{INT} = {DICT}[{key}]",
    "{INT} = {LIST}.pop()",
    "{INT} = 6 // {int}",
    "{INT} = {BOX}.extra",
    "{INT} = late",
    "{INT} = int({str})",
    "{INT} = {int} + {str}",
    "{LIST}.remove({int})",
    "del {DICT}[{key}]",
    "import absent",
    "from time import absent",
]
_COMPOUND = [
    "if {bool}:\n{block}",
    "if {bool}:\n{block}else:\n{block}",
    "for {INT} in {iterable}:\n{block}",
    "for _ in {iterable}:\n{block}    if {bool}: break\n{block}else:\n{block}",
    "for _ in range(400):\n    {INT} += 1\n    if {bool}: {INT} = {INT}",
    "for _ in range(250):\n    for _ in range(40): {INT} = ({INT} + 1) % 9\n    if {INT} > 7: {INT} = {INT}",
    "for _ in range(int(time.time() > 0) * 3):\n{block}",
    "rounds = [1, 2]\nwhile rounds and rounds.pop() and {bool}:\n    {simple}",
    "try:\n{block}    {risky}\n{block}except Exception:\n{block}",
    "try:\n    {risky}\n{block}except KeyError as error:\n{block}except Exception:\n    pass\nelse:\n{block}",
    "try:\n{block}finally:\n{block}",
    "with contextlib.suppress(Exception):\n    {risky}\n{block}",
    "with around({LIST}) as {INT}:\n{block}",
]
_DECORATORS = ["", "", "", "@logged\n", "@functools.lru_cache(None)\n"]
# A function with this body is followed once, and then skipped.
_COSTLY = "    for _ in range(200): pass\n    for _ in range(200): pass\n"


class _Module(dict):
    """Writes one module. As a mapping, it fills in the words of a template."""

    def __init__(self, rng, modules, prefix):
        self.rng, self.modules, self.prefix = rng, modules, prefix
        self.functions, self.generators = [], []
        self.depth = self.nesting = self.results = 0

    def __missing__(self, word):
        choose = self.rng.choice
        if word.isupper():
            return choose(_VARIABLES[word.lower()])
        match word:
            case "digit":
                return self.rng.randrange(4)
            case "key":
                return choose(["'a'", "'b'", "'c'"])
            case "module":
                return f"pkg.{choose(self.modules)}"
            case "call":
                return f"{choose(self.functions)}({self['digit']})" if self.functions else "1"
            case "generator":
                return f"{choose(self.generators)}()" if self.generators else "()"
            case "simple" | "risky":
                return self.fill(_SIMPLE if word == "simple" else _RISKY)
            case "block":
                return self.block()
        return self.expression(word)

    def fill(self, templates):
        return self.rng.choice(templates).format_map(self)

    def expression(self, kind):
        if kind in _VARIABLES and (self.depth > 1 or self.rng.random() < 0.5):
            return self["digit"] if kind == "int" and self.rng.random() < 0.3 else self[kind.upper()]
        self.depth += 1
        text = self.fill(_EXPRESSIONS[kind][:4] if self.depth > 3 else _EXPRESSIONS[kind])
        self.depth -= 1
        return f"({text})"

    def statement(self):
        is_compound = self.nesting < 2 and self.rng.random() < 0.3
        return self.fill(_COMPOUND if is_compound else _SIMPLE).rstrip("\n") + "\n"

    def block(self):
        self.nesting += 1
        text = "".join(self.statement() for _ in range(self.rng.randint(1, 2)))
        self.nesting -= 1
        return textwrap.indent(text, "    ")

    def function(self):
        name = f"{self.prefix}{len(self.functions) + len(self.generators)}"
        is_generator = self.rng.random() < 0.2
        body = f"    global {_GLOBALS}\n{self.rng.choice([_COSTLY, ''])}{self.block()}"
        if is_generator:
            body += f"    yield {self['int']}\n{self.block()}    yield 1\n"
            self.generators.append(name)
            return f"def {name}():\n{body}"
        body += f"    if given > 1: return {self['int']}\n{self.block()}    return given\n"
        self.functions.append(name)
        return f"{self.rng.choice(_DECORATORS)}def {name}(given):\n{body}"

    def other_module(self):
        # In a circle the other module is not finished, but it is past its prelude.
        other = self["module"]
        return self.fill(
            [
                f"import {other}",
                f"if {{bool}}: import {other}",
                f"from {other} import {{LIST}}, {{INT}}",
                f"from {other} import *",
                f"__import__('{other}', fromlist='.').{{INT}} = {{int}}",
                f"__import__('{other}', fromlist='.').{{LIST}}.append({{int}})",
            ]
        )

    def result(self):
        """A variable that nothing else writes, so that it stays certain."""
        self.results += 1
        kind = self.rng.choice(["int", "int", "bool", "bool", "str", "list", "iterable"])
        value = self[kind] if kind != "list" else f"tuple({self['list']})"
        return f"{self.prefix.upper()}{self.results} = {value}"

    def text(self):
        makers = [self.statement] * 4 + [self.result] * 6 + [self.function, self.other_module]
        parts = [self.rng.choice(makers)().rstrip("\n") for _ in range(self.rng.randint(5, 30))]
        return _PRELUDE + "\n".join(parts) + "\n"


def package(seed, prefix="step"):
    """The files of `pkg`. The names of its functions start with the prefix."""
    rng = random.Random(seed)
    modules = ["first", "second", "third"][: rng.randint(1, 3)]
    files = {f"pkg/{name}.py": _Module(rng, modules, f"{prefix}_{name}").text() for name in modules}
    return files | {"pkg/__init__.py": "from . import first\n"}
