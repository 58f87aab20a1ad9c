"""sys.path and editable installs, against real interpreters."""

import json
import subprocess
import sys

import pytest

import package_writer
from harness.accuracy import search_paths
from workshop import MINOR, SUFFIX, rules

MAKERS = {
    "system": search_paths.plain(sys.executable),
    "venv": search_paths.venv_of(sys.executable, "-m", "venv", "--without-pip"),
}


@pytest.mark.parametrize("kind", MAKERS)
def test_sys_path_is_that_of_the_real_interpreter(hostfit, tmp_path, kind):
    for ours, real in search_paths.trials(hostfit, MAKERS[kind], tmp_path, 10):
        assert ours == real != []


def by_path_file(source, _module):
    return {"__editable__.pkg-1.pth": f"{source}\n"}


def by_setuptools(source, _module):
    finder = (
        f"import sys, importlib.util\nMAPPING: dict[str, str] = {{'pkg': '{source}/pkg'}}\n"
        "class Finder:\n    def find_spec(name, *rest):\n        if name in MAPPING:\n"
        "            return importlib.util.spec_from_file_location(name, MAPPING[name] + '/__init__.py')\n"
        "sys.meta_path.append(Finder)\n"
    )
    return {"__editable__.pkg-1.pth": "import __editable___pkg_finder", "__editable___pkg_finder.py": finder}


REDIRECT = """
import importlib.util, sys
def redirect(files):
    class Finder:
        def find_spec(name, *rest):
            return importlib.util.spec_from_file_location(name, files[name]) if name in files else None
    sys.meta_path.insert(0, Finder)
"""


def by_scikit_build(source, module):
    built = module.rename(source.parent / module.name)
    finder = REDIRECT + "def install(a, b): redirect(a | b)  # ScikitBuildRedirectingFinder\n"
    finder += f"install({ {'pkg': f'{source}/pkg/__init__.py'} }, { {'pkg.native': str(built)} })\n"
    return {"_pkg_editable.pth": "import _pkg_editable", "_pkg_editable.py": finder}


def by_meson(source, module):
    built = module.rename(source.parent / module.name)
    files = {"pkg": f"{source}/pkg/__init__.py", "pkg.native": str(built)}
    plan = {path: {"destination": "{py_platlib}/pkg/" + path.rpartition("/")[2]} for path in files.values()}
    package_writer.lay_out(
        source / "build", {"meson-info/intro-install_plan.json": json.dumps({"all": plan}).encode()}
    )
    finder = REDIRECT + f"def MesonpyMetaFinder(*arguments): redirect({files})\n"
    finder += f"def init():\n    MesonpyMetaFinder(\n 'pkg',\n {{'pkg'}},\n '{source}/build',\n [],\n)\n"
    return {
        "pkg-editable.pth": "import _pkg_editable_loader; _pkg_editable_loader.init()",
        "_pkg_editable_loader.py": finder,
    }


@pytest.mark.parametrize("install", [by_path_file, by_setuptools, by_scikit_build, by_meson])
@pytest.mark.parametrize("is_broken", [False, True])
def test_an_editable_install_is_checked(shop, install, is_broken):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", shop.folder / "env"], check=True)
    module = shop.module("native", "void gone(void);", init="gone();" * is_broken)
    files = {"pkg/__init__.py": b"from . import native", f"pkg/native{SUFFIX}": module}
    source = package_writer.lay_out(shop.folder / "source", files)
    module.unlink()
    for name, text in install(source, source / f"pkg/native{SUFFIX}").items():
        (shop.folder / f"env/lib/python3.{MINOR}/site-packages" / name).write_text(text)
    assert (shop.really("import pkg", python=shop.folder / "env/bin/python") is not None) == is_broken
    for options in ([], ["--import", "pkg"], ["--target", "debian:12"]):
        assert rules(shop.check("env", *options)) == ["symbol-missing"] * is_broken
