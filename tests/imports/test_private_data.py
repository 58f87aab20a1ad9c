"""Checked code cannot copy what lies outside its environment into a report."""

import pytest

SECRET = "CANARY"
LEAKS = {
    "import": "sys.path.insert(0, P)\nimport conf\nraise ImportError(conf.PASSWORD)",
    "import by a detour": (
        "sys.path.insert(0, os.path.dirname(__file__) + '/..' * 30 + P)\n"
        "import conf\nraise ImportError(conf.PASSWORD)"
    ),
    "package path": "__path__.append(P)\nfrom . import conf\nraise ImportError(conf.PASSWORD)",
    "loader": (
        "from importlib.machinery import SourceFileLoader\n"
        "raise ImportError(SourceFileLoader('c', P + '/conf.py').load_module().PASSWORD)"
    ),
    "open": "raise ImportError(open(P + '/conf.py').read())",
    "listdir": "raise ImportError(str(os.listdir(P)))",
    "walk": "raise ImportError(str(next(os.walk(P))[2]))",
    "glob": "import glob\nraise ImportError(str(glob.glob(P + '/*')))",
    "link": "raise ImportError(os.path.realpath(P + '/link'))",
}


@pytest.fixture
def private(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private")
    (folder / "conf.py").write_text(f"PASSWORD = '{SECRET}'")
    (folder / SECRET).touch()
    (folder / "link").symlink_to(SECRET)
    return folder


def report_on(shop, wheel, *options, env=None):
    return shop.run("check", wheel, "--import", "pkg", "--format", "json", *options, env=env).stdout


@pytest.mark.parametrize("leak", LEAKS)
def test_nothing_private_reaches_the_report(shop, package, private, leak):
    wheel = package(f"import os, sys\nP = '{private}'\n{LEAKS[leak]}", ())
    assert SECRET in shop.really("import pkg")
    report = report_on(shop, wheel, env={"HOME": str(private)})
    assert "pkg" in report
    assert SECRET not in report


@pytest.mark.parametrize("leak", ["import", "open", "listdir", "glob"])
def test_the_users_own_environment_widens_what_is_seen(shop, package, private, leak):
    wheel = package(f"import os, sys\nP = '{private}'\n{LEAKS[leak]}", ())
    assert SECRET in report_on(shop, wheel, "--env", f"PYTHONPATH={private}")


def test_a_path_file_counts_once_it_is_installed(shop, package, private):
    wheel = package("import conf\nraise ImportError(conf.PASSWORD)", (), {"outside.pth": str(private)})
    assert SECRET not in report_on(shop, wheel)
    assert SECRET in report_on(shop, shop.folder / "site")


def test_a_module_that_was_not_read_is_no_pass(shop, package, private):
    wheel = package(f"import sys\nsys.path.insert(0, '{private}')\nimport conf", ())
    assert shop.check(wheel)["verdict"] == "unknown"
