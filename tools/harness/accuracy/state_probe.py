"""Imports the modules named by its arguments, and prints sys.modules and each module's variables as JSON.

A value is given as a Python expression, in which `other` stands for anything that is not plain, and
`Derived` marks an instance of a subclass.
"""

import os
import sys

_MOST_ITEMS = 64
_DEEPEST = 3


def expression_of(value: object, depth: int = 0) -> str:
    kind = type(value)
    if value is None or kind is bool:
        return ascii(value)
    base = next((each for each in (int, str, bytes, tuple, list) if issubclass(kind, each)), None)
    if base is None:
        return "other"
    text = _plain_expression(value, base, depth)
    return text if kind is base else f"Derived({text})"


def _plain_expression(value, base, depth) -> str:  # type: ignore[no-untyped-def]  # (typing is an import)
    if base is int and int.bit_length(value) > 64:
        return str(1 << 64)
    if base not in (tuple, list):
        return str(base.__repr__(value))
    if depth == _DEEPEST:
        return "..."
    items = "".join(expression_of(item, depth + 1) + "," for item in list(base.__iter__(value))[:_MOST_ITEMS])
    items += "..." if base.__len__(value) > _MOST_ITEMS else ""
    return f"({items})" if base is tuple else f"[{items}]"


def variables_of(module: object) -> dict[str, str] | None:
    if not issubclass(type(module), type(sys)):
        return None
    # Not by vars(), which would wake a lazy module.
    variables = object.__getattribute__(module, "__dict__")
    names = [name for name in list(variables) if type(name) is str and name.isidentifier()]
    return {name: expression_of(variables.get(name)) for name in names}


def main() -> None:
    report = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # packages print banners
    modules, sys.argv[1:] = sys.argv[1:], []
    for module in modules:
        __import__(module)
    state = {name: variables_of(module) for name, module in list(sys.modules.items())}

    import json

    json.dump(state, report)
    report.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
