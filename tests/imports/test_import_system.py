"""Finders, circles of imports, and names that a module lacks, against really importing them."""

import pytest

from workshop import finding

FINDER = """
import importlib, importlib.util, sys
class Redirect:
    def find_spec(self, name, path=None, target=None):
        if name == "pkg.alias.tool":
            return importlib.util.spec_from_loader(name, self)
    def create_module(self, spec):
        return importlib.import_module("pkg.copy")
    def exec_module(self, module):
        pass
sys.meta_path.append(Redirect())
"""
# Like six's: hostfit cannot tell what it answers.
OPAQUE_FINDER = """
import json, sys
class Finder:
    def find_spec(self, name, path=None, target=None):
        return json.JSONDecoder().decode("null")
sys.meta_path.append(Finder())
"""
HOOK = "def __getattr__(name):\n if name == 'lazy': return 1\n raise AttributeError(f'{name} was removed')"
FILES = {
    "pkg/alias/__init__.py": FINDER,
    "pkg/copy.py": "",
    "pkg/circle.py": "from pkg import EARLY",
    "pkg/left.py": "import pkg.right\nLATE = 1",
    "pkg/right.py": "import pkg.left",
    "opaque/__init__.py": OPAQUE_FINDER,
    "opaque/windows.py": "import opaque.registry\nraise RuntimeError('not reached')",
    "windows.py": "raise RuntimeError('reached')",
    "hooked.py": HOOK,
    "starred/__init__.py": "from .inner import *\n" + HOOK,
    "starred/inner.py": "import json\nkept = 1\n__all__ = json.JSONDecoder().decode('[\"kept\"]')",
    "units/__init__.py": "",
    "units/here.py": "",
}

# What fails, and its twin.
CASES = {
    "from a finder": ("from pkg.alias import other", "from pkg.alias import tool"),
    "through a finder": ("import pkg.alias.other", "import pkg.alias.tool"),
    "another's finder": ("import opaque, units.gone", "import opaque, units.here"),
    "circle": ("from pkg import circle\nEARLY = 1", "EARLY = 1\nfrom pkg import circle"),
    "attribute in a circle": ("import pkg\npkg.EARLY\nEARLY = 1", "import pkg\nEARLY = 1\npkg.EARLY"),
    "hook": ("import hooked\nhooked.old", "import hooked\nhooked.lazy"),
    "star and hook": ("import starred\nstarred.old", "import starred\nstarred.kept"),
    "star": ("from starred import old", "from starred import kept"),
    "variable": ("undefined", "match 1:\n case captured: pass\ncaptured"),
    "class of a handler": ("WindowsError", "import time\ntry: time.time()\nexcept WindowsError: pass"),
    "after an import that may fail": (
        "try: import units, windows\nexcept ImportError: pass",
        "try: import opaque.windows\nexcept ImportError: pass",
    ),
    "variable of builtins": ("import builtins\nadded", "import builtins as b\nsetattr(b, 'added', 1)\nadded"),
}


@pytest.mark.parametrize("case", CASES)
def test_it_fails_with_the_real_line(shop, package, case):
    result = shop.check(package(CASES[case][0], (), FILES), "--import", "pkg")
    assert result["verdict"] == "fails"
    assert result["loader_message"] == shop.really("import pkg")


@pytest.mark.parametrize("case", CASES)
def test_its_twin_is_silent(shop, package, case):
    wheel = package(CASES[case][1], (), FILES)
    assert shop.really("import pkg") is None
    assert shop.check(wheel, "--import", "pkg")["findings"] == []


@pytest.mark.parametrize(("first", "verdict"), [("left", "fails"), ("right", "loads")])
def test_a_circle_hangs_on_where_it_is_entered(shop, package, first, verdict):
    wheel = package(f"import pkg.{first}", (), FILES | {"pkg/right.py": "from pkg.left import LATE"})
    assert (shop.really("import pkg") is None) == (verdict == "loads")
    assert shop.check(wheel, "--import", "pkg")["verdict"] == verdict


def test_a_circle_that_skipped_code_has_entered_is_no_failure(shop, package):
    source = "import re\ndef early(match):\n import pkg.right\nre.sub('a', early, 'a')\nimport pkg.left"
    wheel = package(source, (), FILES | {"pkg/right.py": "from pkg.left import LATE"})
    assert shop.really("import pkg") is None
    assert shop.check(wheel, "--import", "pkg")["findings"] == []


def test_every_built_in_name_is_known(shop, package):
    names = sorted(name for name in dir(__import__("builtins")) if name[0] not in "_@")
    wheel = package("\n".join([*names, "raise KeyError('the end')"]), ())
    assert finding(shop.check(wheel), "import-raises")["exception"] == "KeyError"
