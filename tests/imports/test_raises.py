"""Exceptions and exits that a package causes itself, against the line that Python prints."""

import subprocess
import sys

import pytest

from workshop import CLEAN_ENVIRONMENT, MINOR, finding

ENGINE = {"engine.py": "VERSION = (1, 0)\nclass TooOld(Exception): pass\ndef start(): pass\n"}

OPTIONAL = "try: import {} as lib\nexcept ImportError: lib = None\n"
BACK_ENDS = "def back_ends():\n yield 'first'\n raise RuntimeError('no more')\n"

# A source with a gap, what makes it fail, and what makes it work.
CASES = {
    "version": ("import engine\nif engine.VERSION < {}: raise RuntimeError('too old')", "(2, 0)", "(1, 0)"),
    "import error": ("import engine\nif engine.VERSION < {}: raise ImportError('too old')", "(2,)", "(1,)"),
    "own class": ("import engine\nif engine.VERSION != {}: raise engine.TooOld('no')", "(2, 0)", "(1, 0)"),
    "in a function": (
        "import engine\ndef need(v):\n if engine.VERSION[0] < v: raise ValueError(f'need {{v}}')\nneed({})",
        "2",
        "1",
    ),
    "python": ("import sys\nif sys.version_info < (3, {}): raise SystemError('old')", MINOR + 1, MINOR),
    "worded by what is assumed": (
        "import engine, sys\nif engine.VERSION < {}: raise RuntimeError(f'too old for {{sys.argv[1:]}}')",
        "(2, 0)",
        "(1, 0)",
    ),
    "abstract method": (
        "class Shape:\n def done(self): raise NotImplementedError('no')\n"
        "class Quick:\n def done(self): pass\nclass Job({}, dict): pass\nJob().done()",
        "Shape, Quick",
        "Quick, Shape",
    ),
    "after an optional import": (
        "import engine\ndef look():\n try: import absent\n except ImportError: pass\n"
        "def need():\n if engine.VERSION < {}: raise ImportError('too old')\nlook()\nneed()",
        "(2,)",
        "(1,)",
    ),
    "special name": ("import engine\nengine.{}", "__version_info__", "__doc__"),
    "attribute of a stand-in": (f"{OPTIONAL}class A(lib.JSONEncoder): pass", "absent", "json"),
    "stand-in as a decorator": (
        "try: from {} import cache\nexcept ImportError: cache = None\n@cache\ndef f(): pass",
        "absent",
        "functools",
    ),
    "stand-in as a base": (
        "try: from {} import JSONEncoder\nexcept ImportError: JSONEncoder = None\nclass A(JSONEncoder): pass",
        "absent",
        "json",
    ),
    "next of a generator": (f"{BACK_ENDS}each = back_ends()\n{{}}\nnext(each)", "next(each)", "pass"),
    "loop over a generator": (f"{BACK_ENDS}for each in back_ends(): {{}}", "pass", "break"),
    "numbered generator": (
        f"{BACK_ENDS}for n, each in enumerate(back_ends(), start=1):\n if n == {{}}: break",
        2,
        1,
    ),
    "zipped generator": (f"{BACK_ENDS}dict(zip({{!r}}, back_ends()))", "ab", "a"),
    "generator zipped first": (f"{BACK_ENDS}{{}}(zip(back_ends(), 'a'))", "list", "next"),
    "search of a generator": (f"{BACK_ENDS}{{!r}} in (each for each in back_ends())", "other", "first"),
    "assertion": ("import engine\nassert engine.VERSION >= {}, 'too old'", "(2,)", "(1,)"),
    "imported name": ("from engine import {}", "gone", "start"),
    "attribute": ("import engine\nclass A:\n x = engine.{}", "gone", "start"),
    "metadata": ("from importlib.metadata import version\nversion({!r})", "absent-project", "pkg"),
}


def real_import(shop):
    environment = CLEAN_ENVIRONMENT | {"PYTHONPATH": str(shop.folder / "site")}
    command = [sys.executable, "-B", "-c", "import pkg"]
    return subprocess.run(command, capture_output=True, text=True, env=environment)


def last_line(shop):
    return real_import(shop).stderr.strip().splitlines()[-1].replace(f"{shop.folder}/site/", "")


@pytest.mark.parametrize("case", CASES)
def test_a_certain_exception_fails_with_its_own_line(shop, package, case):
    source, bad, _ = CASES[case]
    result = shop.check(package(source.format(bad), (), ENGINE), "--import", "pkg")
    raised = finding(result, "import-raises")
    assert result["verdict"] == "fails"
    assert f"{raised['exception']}: {raised['loader_message']}" == last_line(shop)
    assert "pkg/__init__.py:" in raised["message"]


@pytest.mark.parametrize("case", CASES)
def test_its_twin_is_silent(shop, package, case):
    source, _, good = CASES[case]
    wheel = package(source.format(good), (), ENGINE)
    assert shop.really("import pkg") is None
    assert shop.check(wheel, "--import", "pkg")["findings"] == []


@pytest.mark.parametrize(
    "source",
    [
        "import sys\nsys.exit('no')",
        "import sys\nsys.exit('not on ' + sys.version)",
        "import sys\nwords = 'not on ' + sys.version\nraise RuntimeError(words)",
        "exit(3)",
        "assert 1 > 2, 'no'",
        "raise KeyError",
    ],
)
def test_an_exit_or_an_error_without_known_text_fails(shop, package, source):
    wheel = package(source, ())
    assert real_import(shop).returncode != 0
    assert finding(shop.check(wheel), "import-raises")["severity"] == "error"


@pytest.mark.parametrize(
    "source",
    [
        "try: raise KeyError('x')\nexcept LookupError: pass",
        "import json\ntry: raise ValueError('x')\nexcept json.JSONDecodeError.__base__: pass",
        "import unittest\nwith unittest.TestCase().assertRaises(KeyError): raise KeyError('x')",
        "import time\nif time.time() < 0: raise RuntimeError('x')",
        "import json\ntry: raise json.JSONDecodeError('x', '', 0)\nexcept ValueError: pass",
        # The call that sets the flag is one that hostfit skips.
        "ready = False\ndef step(n):\n global ready\n t = [i for i in range(250)]\n ready = n == 9\n"
        "for n in range(10): step(n)\nif not ready: raise RuntimeError('x')",
        "ready = False\nimport re\ndef mark(m):\n global ready\n ready = True\n return ''\n"
        "re.sub('a', mark, 'a')\nif not ready: raise RuntimeError('x')",
        "import re\nkind = ValueError\ndef mark(m):\n global kind\n kind = KeyError\n return ''\n"
        "re.sub('a', mark, 'a')\ntry: raise kind('x')\nexcept KeyError: pass",
        "ready = False\ndef mark():\n global ready\n ready = True\n"
        "import pydoc\npydoc.locate('pkg.mark')()\nif not ready: raise RuntimeError('x')",
        "import engine, re\nsetattr(engine, re.sub('x', 'g', 'xone'), 1)\nfrom engine import gone",
    ],
)
def test_an_exception_that_is_not_certain_raises_no_alarm(shop, package, source):
    wheel = package(source, (), ENGINE)
    assert shop.really("import pkg") is None
    assert shop.check(wheel, "--import", "pkg")["verdict"] == "loads"


@pytest.mark.parametrize("write", ["global ready", "global\tready", "global\\\n ready", "pass"])
def test_a_global_may_be_set_by_a_call_that_is_not_traced(shop, package, write):
    wheel = package(
        "import flags, timeit\ntimeit.timeit('flags.mark()', 'import flags', number=1)\n"
        "if not flags.ready: raise RuntimeError('x')",
        (),
        {"flags.py": f"ready = False\ndef mark():\n {write}\n ready = True\n"},
    )
    assert (shop.really("import pkg") is None) == (write != "pass")
    assert shop.check(wheel, "--import", "pkg")["verdict"] == ("fails" if write == "pass" else "loads")


@pytest.mark.parametrize(("name", "passes"), [("start", True), ("gone", False)])
def test_names_that_are_copied_by_dir_are_known(shop, package, name, passes):
    files = {
        "engine/__init__.py": "from . import api\nfor name in api.__all__: vars()[name] = getattr(api, name)",
        "engine/api.py": "def start(): pass\n__all__ = [name for name in dir() if not name.startswith('_')]",
    }
    wheel = package(f"from engine import {name}", (), files)
    assert (shop.really("import pkg") is None) == passes
    assert (shop.check(wheel, "--import", "pkg")["verdict"] == "loads") == passes


@pytest.mark.parametrize(("installed", "verdict"), [("1.0", "unknown"), ("2.0", "loads")])
def test_an_unreadable_version_is_unknown_when_the_metadata_disagrees(shop, package, installed, verdict):
    engine = shop.wheel(
        {"engine.py": f"import json\nversion = json.loads('{installed}')"}, f"engine-{installed}"
    )
    shop.unpack(engine)
    source = "import engine\nif engine.version != 2:\n raise SystemError('engine 2 is needed')"
    wheel = package(source, (), metadata=["Requires-Dist: engine==2.0"])
    assert (shop.really("import pkg") is None) == (verdict == "loads")
    assert shop.check(wheel, engine)["verdict"] == verdict


def test_state_that_unseen_code_may_have_changed_is_not_certain(shop, package):
    wheel = package(
        """
        import operator
        class Box: pass
        box = Box()
        box.ready = False
        operator.methodcaller("__setattr__", "ready", True)(box)
        assert box.ready
        """,
        (),
    )
    assert shop.really("import pkg") is None
    assert shop.check(wheel)["verdict"] == "loads"


@pytest.mark.parametrize(
    ("module", "advice"), [("other.gone", "a release of other"), ("pkg.gone", "reinstall")]
)
def test_the_fix_for_a_missing_submodule_goes_by_whose_it_is(shop, package, module, advice):
    wheel = package(f"import {module}", (), {"other/__init__.py": ""})
    missing = finding(shop.check(wheel, "--import", "pkg"), "module-missing")
    assert missing["loader_message"] == shop.really("import pkg")
    assert advice in str(missing["fixes"])
