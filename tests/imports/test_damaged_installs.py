"""A venv that has lost a file or a distribution."""

import shutil
import subprocess
import sys

import pytest

from workshop import MINOR, SUFFIX, finding, rules


@pytest.fixture
def venv(shop):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", shop.folder / "venv"], check=True)
    return shop.folder / "venv"


SITE = f"venv/lib/python3.{MINOR}/site-packages"


def agrees(shop, venv):
    result = shop.check(venv, "--import", "pkg")
    line = shop.really("import pkg", SITE)
    assert result["verdict"] == ("fails" if line else "loads")
    return result


def test_a_lost_module_that_compiled_code_imports(shop, venv, parts):
    module = shop.module("native", init='if (!PyImport_ImportModule("pkg.good")) return NULL;')
    site = shop.unpack(shop.package(module, {f"pkg/good{SUFFIX}": parts["good"]}), site=SITE)
    assert rules(agrees(shop, venv)) == []
    (site / f"pkg/good{SUFFIX}").unlink()
    assert "was installed, and is gone" in finding(agrees(shop, venv), "module-missing")["cause"]


def test_a_lost_dependency(shop, venv):
    wheel = shop.wheel({"pkg/__init__.py": "import helper"}, metadata=["Requires-Dist: helper>=2"])
    site = shop.unpack(wheel, shop.wheel({"helper/__init__.py": ""}, "helper-2.0"), site=SITE)
    assert rules(agrees(shop, venv)) == []
    for folder in site.glob("helper*"):
        shutil.rmtree(folder)
    assert finding(agrees(shop, venv), "module-missing")["fixes"] == ["install helper>=2"]


@pytest.mark.parametrize("submodule", ["good", "_bad"])
def test_a_package_that_puts_a_stand_in_into_sys_modules(shop, package, submodule):
    source = "import copy, sys, types\nclass Lazy(types.ModuleType): pass\nlazy = Lazy(__name__)\n"
    wheel = package(source + "lazy.__path__ = copy.deepcopy(__path__)\nsys.modules[__name__] = lazy")
    result = shop.check(wheel, "--import", f"pkg.{submodule}")
    assert result["verdict"] == ("fails" if shop.really(f"import pkg.{submodule}") else "loads")


@pytest.mark.parametrize(("listed", "verdict"), [("absent", "loads"), ("other", "fails")])
def test_an_import_that_is_made_lazy(shop, package, listed, verdict):
    source = f"""
        import builtins, unittest.mock
        __lazy_modules__ = ["{listed}"]
        real = builtins.__import__
        def lazily(name, *rest): return None if name in __lazy_modules__ else real(name, *rest)
        with unittest.mock.patch.object(builtins, "__import__", lazily):
            import absent
    """
    wheel = package(source, ())
    assert (shop.really("import pkg") is None) == (verdict == "loads")
    assert shop.check(wheel, "--import", "pkg")["verdict"] == verdict
