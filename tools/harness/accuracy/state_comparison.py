"""Holds what the evaluator is certain of (tests/state) against what CPython really has (state_probe.py)."""

import os
import subprocess
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from harness import cache

PROBE = Path(__file__).with_name("state_probe.py")

# By module and name. None for an entry of sys.modules that is no module.
RealState = Mapping[str, Mapping[str, str] | None]


@dataclass(frozen=True)
class _Other:
    def __repr__(self) -> str:
        return "something that is not plain"


@dataclass(frozen=True)
class _Derived:
    """Such as a named tuple, which the evaluator may know by its value or as an object."""

    value: object


@dataclass(frozen=True)
class _Items:
    kind: str
    certain: list[object]
    is_whole: bool
    is_ordered: bool

    def __repr__(self) -> str:
        order = "" if self.is_ordered else " in some order"
        return f"{self.kind} {self.certain}{'' if self.is_whole else ' and more'}{order}"


class Contradiction(NamedTuple):
    kind: str
    subject: str
    text: str


@dataclass
class Comparison:
    compared: Counter[str] = field(default_factory=Counter)
    contradictions: list[Contradiction] = field(default_factory=list)

    def note(self, kind: str, subject: str, agrees: bool, contradiction: Callable[[], str]) -> None:
        self.compared[kind] += 1
        if not agrees:
            self.contradictions.append(Contradiction(kind, subject, contradiction()))


def simulate(hostfit: Path, arguments: Sequence[str | Path], real: RealState) -> list[str]:
    """The lines of the program that is built beside hostfit. It learns the real names, and no values."""
    program = hostfit.with_name("simulated-state")
    if not program.is_file():
        raise cache.HarnessError(f"{program} does not exist: run tools/build")
    questions = "".join("\t".join([name, *(names or ())]) + "\n" for name, names in real.items())
    done = subprocess.run(
        [program, *arguments], input=questions, capture_output=True, text=True, errors="replace", env={}
    )
    if done.returncode != 0:
        raise cache.HarnessError(f"{program} ended with {done.returncode}: {done.stderr.strip()}")
    return done.stdout.split("\n")[:-1]


def compare(simulated: Sequence[str], real: RealState, respell: Callable[[str], str] = str) -> Comparison:
    """`respell` gives the real path for one of the simulated machine."""
    comparison = Comparison()
    for line in simulated:
        _compare_line(line.split("\t"), real, respell, comparison)
    return comparison


def _compare_line(
    fields: list[str], real: RealState, respell: Callable[[str], str], comparison: Comparison
) -> None:
    match fields:
        case ["fails", *message]:
            comparison.note(
                "imports", "failure", False, lambda: f"the import does not fail with {' '.join(message)}"
            )
        case ["imported", module]:
            comparison.note("imports", module, module in real, lambda: f"{module} is not imported")
        case ["lacks", module, name]:
            comparison.note("names", f"{module}.{name}", False, lambda: f"{module} has {name}")
        case ["has", module, name, expression] if (
            name.isidentifier() and (variables := real.get(module)) is not None
        ):
            comparison.note("names", f"{module}.{name}", name in variables, lambda: f"{module} lacks {name}")
            if name in variables and expression != "...":
                ours, theirs = _value_of(expression), _value_of(variables[name])
                comparison.note(
                    "values",
                    f"{module}.{name}",
                    _agree(ours, theirs, respell),
                    lambda: f"{module}.{name} is {theirs!r:.200}, not {ours!r:.200}",
                )


def _value_of(expression: str) -> object:
    if expression == "other":
        return _Other()
    names = {
        "__builtins__": {},
        "other": _Other(),
        "Items": _Items,
        "Derived": _Derived,
        "data": bytes.fromhex,
        "text": lambda digits: bytes.fromhex(digits).decode(errors="surrogateescape"),
    }
    return eval(expression, names)


def _agree(ours: object, theirs: object, respell: Callable[[str], str]) -> bool:
    if ours is ... or theirs is ...:
        return True
    if isinstance(theirs, _Derived):
        return isinstance(ours, _Other) or _agree(ours, theirs.value, respell)
    if isinstance(ours, str):
        return theirs in (ours, respell(ours))
    if isinstance(ours, bytes):
        return theirs in (ours, os.fsencode(respell(os.fsdecode(ours))))
    if not isinstance(ours, _Items):
        return type(ours) is type(theirs) and ours == theirs
    if not isinstance(theirs, tuple | list) or type(theirs).__name__ != ours.kind:
        return False
    if len(theirs) < len(ours.certain) or (ours.is_whole and len(theirs) > len(ours.certain)):
        return False
    if ours.is_ordered:
        return all(_agree(one, other, respell) for one, other in zip(ours.certain, theirs, strict=False))
    return all(any(_agree(item, other, respell) for other in theirs) for item in ours.certain)
