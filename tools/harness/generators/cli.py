"""Writes a table again, from its source."""

import argparse
import importlib
import inspect
import pkgutil
from collections.abc import Sequence

from harness import generators


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="tools/generate", description=__doc__)
    tables = parser.add_subparsers(metavar="TABLE", required=True)
    for _, name, _ in pkgutil.iter_modules(generators.__path__):
        if name != "cli":
            module = importlib.import_module(f"{generators.__name__}.{name}")
            table = tables.add_parser(name.replace("_", "-"), help=module.__doc__, description=module.__doc__)
            table.set_defaults(write=module.main)
            for argument in inspect.signature(module.main).parameters:
                table.add_argument(argument)
    arguments = vars(parser.parse_args(argv))
    arguments.pop("write")(**arguments)
    return 0
