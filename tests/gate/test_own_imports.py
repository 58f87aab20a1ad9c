"""`own-module-missing`. Python says whether each wheel's modules import."""

import pytest

from workshop import finding, rules

ALIAS = "import os, sys\nsys.modules[__name__ + '.io'] = os"


def audit(shop, files, **options):
    wheel = shop.wheel({"p/__init__.py": ""} | files, "p-1.0", "py3-none-any", **options)
    shop.unpack(wheel)
    report, status = shop.report("audit", wheel)
    return report["results"][0], status


@pytest.mark.parametrize(
    "files",
    [
        {"p/cli.py": "import p.io"},
        {"p/cli.py": "from .io.deep import read"},
        {"p/cli.py": "from . import io"},
        {"p/cli.py": "import p.io", "p/a.py": "def f():\n try: import p.client\n finally: import p.cli"},
        {"p/cli.py": "", "p/__init__.py": "from . import io"},
        {"p/cli.py": "from .sub import _inner", "p/sub/_inner.py": "from ..io import read"},
    ],
)
def test_a_module_that_is_imported_and_not_shipped(shop, files):
    result, status = audit(shop, files)
    assert shop.really("import p.cli")
    assert (status, "imports p.io," in finding(result, "own-module-missing")["message"]) == (1, True)

    result, _ = audit(shop, files | {"p/io/__init__.py": "read = 1", "p/io/deep.py": "read = 1"})
    assert (shop.really("import p.cli"), rules(result)) == (None, [])


@pytest.mark.parametrize(
    "files",
    [
        {"p/cli.py": "try:\n import p.io\nexcept ImportError: pass"},
        {"p/cli.py": "import os\nif os.name == 'nt': import p.io"},
        {"p/cli.py": "from . import io", "p/__init__.py": "io = 1"},
        {"p/cli.py": "from . import path", "p/__init__.py": "from os import *"},
        {"p/cli.py": "from . import io", "p/__init__.py": "def __getattr__(name): return []"},
        {"p/cli.py": "import p.io", "p/__init__.py": ALIAS},
        {"p/cli.py": "from .__init__ import x", "p/__init__.py": "x = 1"},
        {"p/cli.py": "", "p/tests/test_io.py": "import p.io", "p/_unused.py": "import p.io"},
        {"p/cli.py": "try:\n from . import cffi\nexcept ImportError: pass", "p/cffi.py": "import p.io"},
        {"p/cli.py": "try: import os\nexcept ImportError: import p.cffi", "p/cffi.py": "import p.io"},
        {"p/cli.py": "def f():\n try:\n  import p.gpu\n except ImportError: pass", "p/gpu.py": "import p.io"},
        {"p/cli.py": "FALLBACK = 'p.cffi'", "p/cffi.py": "import p.io"},
    ],
)
def test_a_wheel_that_works_without_the_file(shop, files):
    result, _ = audit(shop, files)
    assert (shop.really("import p.cli"), rules(result)) == (None, [])


def test_what_another_wheel_may_bring(shop):
    assert rules(audit(shop, {"space/a.py": "import space.b"})[0]) == []
    result, status = audit(shop, {"p/cli.py": "import p.io"}, metadata=["Requires-Dist: p-io"])
    assert (status, finding(result, "own-module-missing")["severity"]) == (0, "warning")


def test_a_script_that_is_packed_as_data_only_warns(shop):
    files = {"p/contrib/tool.py": "import p.io"}
    result, status = audit(shop, files)
    assert (status, finding(result, "own-module-missing")["severity"]) == (0, "warning")
    assert audit(shop, files | {"p/contrib/__init__.py": ""})[1] == 1


def test_the_module_of_a_command(shop):
    files = {"p-1.0.dist-info/entry_points.txt": "[console_scripts]\np = p._cli:main\n"}
    assert rules(audit(shop, files)[0]) == ["own-module-missing"]
    assert rules(audit(shop, files | {"p/_cli.py": "def main(): pass"})[0]) == []
