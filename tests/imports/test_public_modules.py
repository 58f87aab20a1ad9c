"""Without --import: which native files a public module needs, held against really importing that module."""

import pytest

from workshop import SUFFIX, finding, rules


def verdict_of(line):
    return "fails" if line else "loads"


@pytest.mark.parametrize(
    "source",
    [
        "from . import _core",
        "import pkg._core",
        "try:\n from . import _core\nexcept ImportError:\n pass",
        "def later():\n from . import _core",
    ],
)
def test_a_private_extension_that_is_gone(shop, package, source):
    module = shop.module("_core")
    package("", (), {f"pkg/{module.name}": module, "pkg/api.py": source})
    site = shop.folder / "site"
    assert shop.check(site)["verdict"] == "loads"
    (site / "pkg" / module.name).unlink()
    assert shop.check(site)["verdict"] == verdict_of(shop.really("import pkg.api"))


@pytest.mark.parametrize(("folder", "verdict"), [("", "fails"), ("pkg/", "fails"), ("pkg/tests/", "loads")])
def test_a_public_extension_that_is_gone(shop, package, folder, verdict):
    module = shop.module("native")
    package("", (), {folder + module.name: module})
    (shop.folder / "site" / folder / module.name).unlink()
    result = shop.check(shop.folder / "site")
    assert result["verdict"] == verdict
    if verdict == "fails":
        assert result["loader_message"] == shop.really(f"import {folder.replace('/', '.')}native")


def broken_module(shop, name):
    gone = shop.library("libgone.so")
    module = shop.module(name, "", "-lgone")
    gone.unlink()
    return module


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("from . import native", "fails"),
        ("try:\n  from . import native\n except ImportError:\n  pass", "loads"),
        ("if fast:\n  from . import native", "loads"),
    ],
)
def test_a_public_extension_that_a_function_counts_on(shop, package, body, verdict):
    module = broken_module(shop, "native")
    wheel = package(f"def parse(fast=False):\n {body}", (), {f"pkg/{module.name}": module})
    assert verdict_of(shop.really("import pkg; pkg.parse()")) == verdict
    result = shop.check(wheel)
    assert (result["verdict"], rules(result)) == (verdict, ["library-missing"])


@pytest.mark.parametrize("at_start", [True, False])
def test_a_private_extension_that_compiled_code_imports(shop, package, at_start):
    bridge = broken_module(shop, "_bridge")
    code = 'PyObject* bridge(void) { return PyImport_ImportModule("pkg._bridge"); }'
    module = shop.module("_core", code, init="if (!bridge()) return NULL;" * at_start)
    files = {f"pkg/{each.name}": each for each in (bridge, module)}
    result = shop.check(package("", (), files | {"pkg/api.py": "from . import _core"}))
    assert (result["verdict"], rules(result)) == (
        verdict_of(shop.really("import pkg.api")),
        ["library-missing"],
    )


@pytest.mark.parametrize(("system", "verdict"), [("Darwin", "loads"), ("Linux", "fails")])
def test_a_module_that_refuses_the_system_before_it_opens_anything(shop, package, system, verdict):
    source = f"""
        import ctypes, platform
        if platform.system() != "{system}":
            raise ImportError("only for {system}")
        ctypes.CDLL("libgone.so")
    """
    wheel = package("", (), {"pkg/transport.py": source})
    assert ("libgone.so" in shop.really("import pkg.transport")) == (verdict == "fails")
    assert shop.check(wheel)["verdict"] == verdict


@pytest.mark.parametrize("suffix", [SUFFIX, ".cpython-37m-aarch64-linux-gnu.so"])
def test_a_folder_of_stubs_beside_a_module(shop, package, suffix):
    init = (
        'PyObject* made = PyModule_Create(&definition); PyModule_AddIntConstant(made, "X", 1); return made;'
    )
    files = {f"pkg/_n{suffix}": shop.module("_n", init=init), "pkg/_n/__init__.pyi": "X: int"}
    result = shop.check(package("from ._n import X", (), files), "--import", "pkg")
    assert result["loader_message"] == shop.really("import pkg")
    assert rules(result) == ([] if suffix == SUFFIX else ["suffix-mismatch"])


@pytest.mark.parametrize(
    ("without_it", "verdict"),
    [("raise ImportError('no client')", "unknown"), ("import absent", "unknown"), ("pass", "loads")],
)
def test_a_search_that_a_built_in_target_cannot_answer(shop, package, without_it, verdict):
    source = f"import ctypes.util\nif not ctypes.util.find_library('client'):\n {without_it}"
    wheel = package(source, ())
    assert (shop.really("import pkg") is None) == (verdict == "loads")
    result = shop.check(wheel, "--import", "pkg", "--target", "debian:12", "--ignore-tags")
    assert result["verdict"] == verdict
    if verdict == "unknown":
        assert "libclient.so" in finding(result, "library-unseen")["message"]


OPENER = """
import ctypes, os
def load(name):
    path = os.path.join(os.path.dirname(__file__), name.rpartition(".")[2] + ".abi3.so")
    if not os.path.isfile(path):
        raise OSError("cannot load " + name)
    return ctypes.CDLL(path)
"""


@pytest.mark.parametrize("use", ["load('pkg._raw')", "def later(): load('pkg._raw')"])
def test_a_library_that_is_named_as_a_module_and_gone(shop, package, use):
    package("", (), {"pkg/_raw.abi3.so": shop.library("_raw.abi3.so"), "pkg/api.py": OPENER + use})
    site = shop.folder / "site"
    assert shop.check(site)["verdict"] == "loads"
    (site / "pkg/_raw.abi3.so").unlink()
    assert shop.check(site)["verdict"] == verdict_of(shop.really("import pkg.api"))


def test_a_source_that_stands_in_for_a_lost_module_is_no_pass(shop, package):
    module = shop.module("native")
    package("", (), {f"pkg/{module.name}": module, "pkg/native.py": ""})
    site = shop.folder / "site"
    assert shop.check(site)["verdict"] == "loads"
    (site / "pkg" / module.name).unlink()
    assert shop.check(site)["verdict"] == "unknown"


CHOOSER = """
import importlib.machinery, importlib.util, os, sys
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name != "pkg.native":
            return None
        suffix = importlib.machinery.EXTENSION_SUFFIXES[0]
        return importlib.util.spec_from_file_location(name, os.path.join(path[0], "native.first" + suffix))
sys.meta_path.append(Finder)
"""


@pytest.mark.parametrize("has_sound_build", [True, False])
def test_a_public_module_none_of_whose_builds_loads(shop, package, has_sound_build):
    broken = broken_module(shop, "native").rename(shop.folder / "broken.so")
    first = shop.module("native") if has_sound_build else broken
    wheel = package(CHOOSER, (), {f"pkg/native.first{SUFFIX}": first, f"pkg/native.second{SUFFIX}": broken})
    assert shop.check(wheel)["verdict"] == verdict_of(shop.really("import pkg.native"))


@pytest.mark.parametrize("statement", ["import _backend", "def later():\n import _backend"])
def test_a_private_module_that_another_distribution_imports(shop, package, statement):
    backend = broken_module(shop, "_backend")
    files = {"engine/__init__.py": "def start():\n import _backend", backend.name: backend}
    engine = shop.wheel(files, "engine-1.0")
    shop.unpack(engine)
    wheel = package("", (), {"pkg/api.py": statement}, metadata=["Requires-Dist: engine"])
    assert shop.check(wheel, engine)["verdict"] == verdict_of(shop.really("import pkg.api"))
