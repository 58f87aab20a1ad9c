"""What cannot be decided is unknown, when it could matter, and says why."""

import pytest

from workshop import finding

OPENS_BY_UNKNOWN_NAME = """
    import base64, ctypes, os
    ctypes.CDLL(os.path.dirname(__file__) + base64.b64decode({!r}).decode())
"""
BAD, GOOD = "L2xpYmJhZC5zbw==", "L2xpYmdvb2Quc28="


def test_failure_under_an_unknown_condition(shop, package):
    wheel = package("import random\nif random.random() < 2:\n from . import _bad")
    result = shop.check(wheel, "--import", "pkg")
    assert result["verdict"] == "unknown"
    missing = finding(result, "library-missing")
    assert missing["loader_message"] == shop.really("import pkg")
    assert "pkg/__init__.py:3" in missing["cause"]


def test_unknown_name_matters_only_beside_a_broken_library(shop, package):
    healthy = package(OPENS_BY_UNKNOWN_NAME.format(GOOD), ("libgood.so",))
    assert shop.really("import pkg") is None
    assert shop.check(healthy, "--import", "pkg")["verdict"] == "loads"
    result = shop.check(package(OPENS_BY_UNKNOWN_NAME.format(BAD), ("libbad.so",)), "--import", "pkg")
    assert result["verdict"] == "unknown"
    assert "pkg/__init__.py:3" in finding(result, "import-undecided")["cause"]


def test_unknown_preload_makes_a_later_failure_unknown(shop, package, parts):
    user = shop.module("user", "", parts["libgood.so"])
    wheel = package(
        OPENS_BY_UNKNOWN_NAME.format(GOOD) + "    from . import user",
        ("libgood.so",),
        {f"pkg/{user.name}": user},
    )
    assert shop.really("import pkg") is None
    assert shop.check(wheel, "--import", "pkg")["verdict"] == "unknown"
    assert shop.check(wheel)["verdict"] == "unknown"


def test_package_note_says_what_is_loaded(shop, package):
    wheel = package(OPENS_BY_UNKNOWN_NAME.format(BAD), ("libbad.so",))
    note = shop.folder / "note.py"
    loads = "import ctypes\nctypes.CDLL(__path__[0] + '/libbad.so')\n"
    note.write_text(f"# replaces pkg in pkg 1.0 to 1\n{loads}")
    assert shop.check(wheel, "--package-note", note)["loader_message"] == shop.really("import pkg")
    note.write_text(f"# replaces pkg in pkg 2 to 3\n{loads}")
    assert shop.check(wheel, "--package-note", note)["verdict"] == "unknown"
    note.write_text(loads)
    assert shop.run("check", wheel, "--package-note", note).returncode == 2


@pytest.mark.parametrize(
    "files", [{"pkg/part.py": "def ("}, {"pkg/part.pyc": b"\0" * 32}], ids=["syntax", "byte code"]
)
def test_source_that_cannot_be_read_is_no_pass(shop, package, files):
    result = shop.check(package("from . import part", (), files))
    assert result["verdict"] == "unknown"
    assert "pkg/part.py" in finding(result, "import-undecided")["cause"]


def test_module_of_a_dependency_that_is_not_supplied(shop, package):
    wheel = package("import helper", (), metadata=["Requires-Dist: helper"])
    result = shop.check(wheel)
    assert result["verdict"] == "unknown"
    assert "helper" in finding(result, "module-not-supplied")["message"]
    assert shop.check(wheel, shop.wheel({"helper.py": ""}, "helper-1.0"))["verdict"] == "loads"
    assert shop.check(wheel, shop.wheel({"other.py": ""}, "helper-1.0"))["verdict"] == "fails"


def test_library_of_a_dependency_that_is_not_supplied(shop, package):
    result = shop.check(package("from . import _bad", ("_bad",), metadata=["Requires-Dist: helper"]))
    assert result["verdict"] == "unknown"
    assert "libgone.so" in finding(result, "library-unseen")["message"]
    guarded = package(
        "try: from . import _bad\nexcept ImportError: pass", ("_bad",), metadata=["Requires-Dist: helper"]
    )
    assert shop.check(guarded)["verdict"] == "loads"


def test_system_library_is_missing_whatever_is_not_supplied(shop, package):
    absent = shop.library("libmpi.so.12")
    user = shop.module("user", "", absent)
    wheel = package("from . import user", (), {f"pkg/{user.name}": user}, metadata=["Requires-Dist: helper"])
    assert shop.check(wheel)["loader_message"] == shop.really("import pkg")


def test_package_cannot_copy_a_private_file_or_variable_into_the_report(shop, package):
    private = shop.folder / "private"
    private.write_text("hunter2")
    for secret in (f"open('{private}').read()", "os.environ['TOKEN']"):
        wheel = package(f"import os\nraise ImportError({secret})", ())
        assert "hunter2" not in shop.run("check", wheel, env={"TOKEN": "hunter2"}).stdout


@pytest.mark.parametrize(
    ("guard", "verdict"),
    [
        ("if not URL.startswith('postgresql://'): raise ValueError(URL)", "unknown"),
        ("scheme = URL.split(':')[0]\nassert scheme == 'postgresql'", "unknown"),
        ("if not URL: raise ValueError", "loads"),
        ("if URL is None or URL == '': raise ValueError", "loads"),
        ("if URL.startswith('postgres:'): SCHEME = 'old'", "loads"),
        ("try:\n assert URL.startswith('postgresql://')\nexcept AssertionError: pass", "loads"),
    ],
)
def test_a_raise_that_hangs_on_a_withheld_variable_is_unknown(shop, package, guard, verdict):
    env = {"URL": "postgres://app:hunter2@db"}
    wheel = package(f"import os\nURL = os.environ.get('URL')\n{guard}", ())
    assert (shop.really("import pkg", env=env) is None) == (verdict == "loads")
    report = shop.check(wheel, "--import", "pkg", env=env)
    assert (report["verdict"], "hunter2" in str(report)) == (verdict, False)
    assert ("--env NAME=VALUE" in str(report), "--package-note" in str(report)) == (
        verdict == "unknown",
        False,
    )


def test_import_takes_a_dotted_name(shop, package):
    assert shop.run("check", package(""), "--import", "pkg/").returncode == 2


@pytest.mark.parametrize(
    ("rest", "verdict"), [("", "unknown"), ("try: from . import _bad\nexcept ImportError: pass", "loads")]
)
def test_module_that_compiled_code_names(shop, package, rest, verdict):
    namer = shop.module("namer", 'const char* names[] = {"", "pkg._bad"};', init='PyRun_SimpleString("");')
    wheel = package(f"from . import namer\n{rest}", ("_bad",), {f"pkg/{namer.name}": namer})
    assert shop.really("import pkg") is None
    assert shop.check(wheel, "--import", "pkg")["verdict"] == verdict


def test_submodule_of_an_extension_module_is_unknown(shop, package):
    assert shop.check(package(""), "--import", "pkg.good.inner")["verdict"] == "unknown"
