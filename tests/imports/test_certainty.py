"""Ways in which a sound package was taken to fail, or a broken one to work. CPython gives each answer."""

import pytest

from workshop import finding

# hostfit follows the first call of a function with this body, and skips the next.
SLOW = " for i in range(200): pass\n for i in range(200): pass\n"
COLOR = "import enum\nclass Color(enum.Enum):\n RED = 1\n BLUE = 2\n CRIMSON = 1\n"
ALIASES = """
import os, sys
class Finder:
    def __init__(self, usual): self.usual = usual
    def find_spec(self, name, path, target=None):
        return self.usual.find_spec(name, [os.path.dirname(__file__)] if name == "inner" else path, target)
for index, finder in enumerate(sys.meta_path):
    if getattr(finder, "__name__", "") == "PathFinder":
        sys.meta_path.insert(index, Finder(finder))
        break
"""
# What is set up; a statement that then works; and its twin, which fails.
TWINS = {
    "member of an enum": (COLOR, "Color.RED", "Color.GREEN"),
    "member by its name": (COLOR, "Color['BLUE']", "Color['GREEN']"),
    "alias in an enum": (
        COLOR,
        "if Color.RED is Color.BLUE: raise OSError",
        "if Color.RED is Color.CRIMSON: raise OSError('same')",
    ),
    "attribute of another package's class": ("from engine import Tool", "Tool.use", "Tool.gone"),
    "names put into a caller's frame": (
        "import sys\ndef put(table):\n sys._getframe(1).f_locals.update(table)\nput({'MADE': 1})",
        "MADE",
        "raise ValueError('other')",
    ),
    "names put into a module that is not known": (
        "import inspect\ndef f(): pass\ninspect.getmodule(f).__dict__['made'] = 1",
        "made",
        "absent",
    ),
    "names that skipped code makes elsewhere": (
        "import engine, shaper",
        "if not hasattr(shaper, 'second'): raise ValueError",
        "engine.second",
    ),
    "the name of a wrapper": (
        "import functools\ndef deco(f): return functools.wraps(f)(lambda: f())\n"
        "@deco\ndef one(): pass\n@deco\ndef two(): pass",
        "if one.__name__ == two.__name__: raise ValueError",
        "raise ValueError('other')",
    ),
    "a view of a dict": (
        "TABLE = {'a': 1}",
        "assert TABLE.keys() == {'a'}",
        "if 'b' not in TABLE.keys(): raise ValueError('b')",
    ),
    "the patch release": (
        "import sys",
        "if sys.version_info >= (*sys.version_info[:2], 90): raise ValueError",
        "if sys.version_info >= (3, 6, 90): raise ValueError('new')",
    ),
    "the variables of a frame": (
        "import sys\ndef top(): return sys._getframe(1).f_locals is sys._getframe(1).f_globals",
        "if not top(): raise TypeError",
        "if {} is not globals(): raise TypeError('other')",
    ),
    "the members of an enum as variables": (
        COLOR + "ON = True\nglobals().update(Color.__members__)",
        "RED, CRIMSON",
        "if ON: raise ValueError('on')",
    ),
    "a module that is nowhere": (
        "import sys\ndef slow():\n" + SLOW + "slow()\nslow()",
        "if '__pypy__' in sys.modules: raise ValueError",
        "if '__pypy__' not in sys.modules: raise ValueError('CPython')",
    ),
    "the kernel's files": (
        "import os",
        "if not os.path.exists('/proc/self'): raise ValueError",
        "if os.path.exists('/proc/self'): raise ValueError('mounted')",
    ),
    "the arguments of a plain import": (
        "import sys",
        "if 'pydoc' in sys.argv[0]: raise ValueError",
        "if 'pydoc' not in sys.argv[0]: raise ValueError('plain')",
    ),
    "a finder that wraps Python's own": (ALIASES, "import inner", "import outer"),
    "a check after a stale one": (
        "import sys\ndef check(least):\n if 'json' in sys.modules: least += 0\n"
        " if len(__name__) < limit: raise ValueError('old')",
        "limit = 1\ncheck(1)",
        "limit = 9\ncheck(1)",
    ),
}
OTHERS = {
    "engine.py": "class Tool:\n def use(self): pass",
    "shaper.py": f"import sys\ndef make(name):\n{SLOW}{SLOW} vars(sys.modules[__name__])[name] = 1\n"
    + f"def outer(name):\n{SLOW} if name != 'first': make(name)\nouter('first')\nouter('second')",
    "pkg/inner.py": "",
}


@pytest.mark.parametrize("case", TWINS)
def test_only_the_twin_fails(shop, package, case):
    setup, works, fails = TWINS[case]
    wheel = package(f"{setup}\n{works}", (), OTHERS)
    assert shop.really("import pkg") is None
    assert shop.check(wheel, "--import", "pkg")["findings"] == []

    wheel = package(f"{setup}\n{fails}", (), OTHERS)
    result = shop.check(wheel, "--import", "pkg")
    assert result["verdict"] == "fails"
    assert result["loader_message"] == shop.really("import pkg")


@pytest.mark.parametrize(("write", "verdict"), [("FLAG = False", "unknown"), ("OTHER = False", "fails")])
def test_a_load_that_only_a_stale_value_leads_to_is_not_proved(shop, package, write, verdict):
    name = write.split()[0]
    source = (
        f"FLAG = True\ndef work(last):\n global {name}\n{SLOW} if last: {write}\nwork(False)\nwork(True)\n"
    )
    wheel = package(source + "if FLAG: from . import _bad")
    assert (shop.really("import pkg") is None) == (verdict == "unknown")
    assert shop.check(wheel, "--import", "pkg")["verdict"] == verdict


@pytest.mark.parametrize("neighbour", ["colorsys", "colours"])
def test_a_file_beside_a_script_hides_a_standard_module(shop, neighbour):
    (shop.folder / "app").mkdir()
    (shop.folder / f"app/{neighbour}.py").write_text("")
    script = shop.folder / "app/main.py"
    script.write_text("from colorsys import rgb_to_hls\n")
    site = shop.unpack(shop.wheel({"pkg/__init__.py": ""}))
    real = shop.really(f"import os, sys; os.execv(sys.executable, [sys.executable, '-B', '{script}'])")
    assert (real is None) == (neighbour == "colours")
    result = shop.check(site, "--script", script)
    assert result["verdict"] == ("loads" if real is None else "fails")
    if real is not None:
        assert finding(result, "import-raises")["loader_message"].startswith(real.partition(" (")[0])
