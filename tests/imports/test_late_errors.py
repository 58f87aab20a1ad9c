"""An import fails only if an iterator is asked for it, and no context manager swallows the error."""

import pytest

START = """
import contextlib, sys
from importlib import import_module
from unittest import mock
NAMES = ["json", "absent"]
class Quiet(contextlib.ContextDecorator):
    def __init__(self, kind): self.kind = kind
    def __enter__(self): return self
    def __exit__(self, kind, error, trace): return isinstance(error, self.kind)
"""
# A source with a gap, what makes it fail, and what makes it work.
CASES = {
    "expression": ("{}(import_module(name) for name in NAMES)", "list", "next"),
    "test": ("{}(import_module(name) for name in NAMES)", "all", "any"),
    "map": ("{}(map(import_module, NAMES))", "tuple", "iter"),
    "filter": ("{}(filter(None, map(import_module, NAMES)))", "list", "next"),
    "exit stack": (
        "with contextlib.ExitStack() as stack:\n"
        " stack.enter_context(contextlib.suppress({}))\n import absent",
        "KeyError",
        "ImportError",
    ),
    "decorator": ("@Quiet({})\ndef load(): import absent\nload()", "KeyError", "ImportError"),
    "patch": ("with mock.patch.dict(sys.modules, {{{!r}: mock.Mock()}}): import absent", "other", "absent"),
}


@pytest.mark.parametrize("fails", [True, False])
@pytest.mark.parametrize("case", CASES)
def test_as_python_does(shop, package, case, fails):
    source, bad, good = CASES[case]
    wheel = package(START + source.format(bad if fails else good), ())
    line = shop.really("import pkg")
    assert (line is not None) == fails
    result = shop.check(wheel, "--import", "pkg")
    assert (result["verdict"], result["loader_message"]) == ("fails" if fails else "loads", line)
