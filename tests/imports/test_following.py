"""`--import pkg` must end as CPython's does, whatever the package's code makes of a broken file."""

import pytest

HERE = "import ctypes, os, sys\nhere = os.path.dirname(__file__)\n"

SOURCES = {
    "untouched": "from . import good",
    "relative": "from . import good, _bad",
    "absolute": "import pkg._bad as native",
    "star": "from ._bad import *",
    "named in __all__": "__all__ = ['_bad']\nfrom pkg import *",
    "import_module": "import importlib\nimportlib.import_module('.' + '_bad', __name__)",
    "__import__": "__import__('%s._%s' % (__package__, 'bad'))",
    "fromlist": "__import__('pkg', fromlist=['_bad'])",
    "exec": "exec('from . import _bad')",
    "function not called": "def later():\n from . import _bad",
    "function called": "def now():\n from . import _bad\nnow()",
    "closure": "def make(n):\n return lambda: __import__(f'pkg.{n}')\nmake('_bad')()",
    "decorator": "def run(f):\n f()\n@run\ndef now():\n from . import _bad",
    "class body": "class A:\n from . import _bad",
    "method": "class A:\n def load(self): __import__(self.name)\n"
    "class B(A):\n name = 'pkg._bad'\n def __init__(self): super().load()\nB()",
    "generator": "def names():\n yield 'good'\n yield '_bad'\n[__import__('pkg.' + n) for n in names()]",
    "module __getattr__": "import sys\ndef __getattr__(n): return __import__('pkg._bad')\n"
    "sys.modules['pkg'].x",
    "swallowed": "try:\n from . import _bad\nexcept ImportError:\n from . import good",
    "wrong handler": "try:\n from . import _bad\nexcept (ModuleNotFoundError, OSError):\n pass",
    "raised again": "try:\n from . import _bad\nexcept ImportError:\n raise",
    "wrapped": "try:\n from . import _bad\nexcept ImportError as e:\n raise RuntimeError('no') from e",
    "saved and raised later": "try:\n from . import _bad\nexcept Exception as e:\n saved = e\n"
    "from . import good\nif saved:\n raise saved",
    "flag": "try:\n from . import _bad\n ok = True\nexcept ImportError:\n ok = False\n"
    "if not ok:\n raise ImportError('no')",
    "message decides": "try:\n from . import _bad\nexcept ImportError as e:\n"
    " if 'libother' not in str(e): raise",
    "message excuses": "try:\n from . import _bad\nexcept ImportError as e:\n"
    " if 'libgone' not in str(e): raise",
    "in else": "try:\n from . import good\nexcept ImportError:\n pass\nelse:\n from . import _bad",
    "in finally": "try:\n pass\nfinally:\n from . import _bad",
    "NameError awaited": "try:\n FLAG\nexcept NameError:\n from . import _bad",
    "suppress": "import contextlib\nwith contextlib.suppress(ImportError):\n from . import _bad",
    "context manager swallows": "import contextlib\n@contextlib.contextmanager\ndef quiet():\n"
    " try: yield\n except ImportError: pass\nwith quiet():\n from . import _bad",
    "other platform": "import sys, os, platform\n"
    "if sys.platform == 'win32' or os.name == 'nt' or platform.system() == 'Darwin':\n from . import _bad",
    "this platform": "import sys\nif sys.platform.startswith('linux'):\n from . import _bad",
    "old version": "import sys\nif sys.version_info[:2] < (3, 6):\n from . import _bad",
    "this version": "import sys\nif sys.version_info.major >= 3:\n from . import _bad",
    "type checking": "import typing as t\nif t.TYPE_CHECKING:\n from . import _bad",
    "main": "if __name__ == '__main__':\n from . import _bad",
    "variable unset": "import os\nif os.environ.get('USE_BAD'):\n from . import _bad",
    "variable set": "import os\nif os.getenv('PATH'):\n from . import _bad",
    "first that loads": "for n in ('_bad', 'good'):\n try: __import__('pkg.' + n); break\n"
    " except ImportError: pass\n"
    "else:\n raise ImportError('none')",
    "none loads": "for n in ('_bad',):\n try: __import__('pkg.' + n); break\n except ImportError: pass\n"
    "else:\n raise ImportError('none')",
    "find_spec": "import importlib.util as u\nif u.find_spec('pkg._bad') and not u.find_spec('nowhere'):\n"
    " from . import _bad",
    "spec_from_file_location": HERE + "import glob, importlib.util as u\n"
    "u.module_from_spec(u.spec_from_file_location('_bad', glob.glob(here + '/_bad.*')[0]))",
    "sys.path": HERE + "sys.path.insert(0, here)\nimport _bad",
    "sys.path by repetition": HERE + "sys.path.extend((here not in sys.path) * [here])\nimport good",
    "sys.modules": "import sys\nsys.modules['made_up'] = sys\nimport made_up",
    "ctypes": HERE + "ctypes.CDLL(os.path.join(here, 'libbad.so'))",
    "ctypes by pathlib": "import ctypes, pathlib\n"
    "ctypes.cdll.LoadLibrary(str(pathlib.Path(__file__).resolve().parent / 'libbad.so'))",
    "ctypes by resources": "import ctypes, importlib.resources as r\n"
    "ctypes.CDLL(str(r.files('pkg') / 'libbad.so'))",
    "ctypes by listing": HERE
    + "for n in sorted(os.listdir(here)):\n if n.startswith('lib'): ctypes.CDLL(f'{here}/{n}')",
    "ctypes by __loader__": HERE + "import pkg\nfolder, = getattr(pkg.__loader__, 'paths', None) or [here]\n"
    "ctypes.CDLL(folder + '/libbad.so')",
    "ctypes by frame": HERE
    + "def beside(n): return os.path.dirname(sys._getframe(1).f_code.co_filename) + n\n"
    "ctypes.CDLL(beside('/libbad.so'))",
    "ctypes after much use of the helper": HERE + "def path(n): return here + '/' + n\n"
    "for i in range(250): path('x')\nctypes.CDLL(path('libbad.so'))",
    "ctypes swallowed": HERE + "try: ctypes.CDLL(here + '/libbad.so')\nexcept OSError: pass",
    "ctypes bare name": "import ctypes\nctypes.CDLL('libgone.so')",
    "ctypes function": HERE + "ctypes.CDLL(here + '/libgood.so').answer",
    "ctypes function absent": HERE + "ctypes.CDLL(here + '/libgood.so').question.restype = None",
    "ctypes function probed": HERE
    + "if hasattr(ctypes.CDLL(here + '/libgood.so'), 'question'): import absent",
    "find_library": "import ctypes.util\nctypes.CDLL(ctypes.util.find_library('m')).cos",
    "find_library finds nothing": "import ctypes.util\n"
    "if not ctypes.util.find_library('gone'): import absent",
    "absent module": "import absent",
    "absent submodule": "import pkg.absent",
    "absent and optional": "try: import absent\nexcept ImportError: pass",
    "another platform's module": "import winreg",
    "standard library": "import ssl, sqlite3, json.decoder, xml.etree.ElementTree\nfrom os import path",
}

# Prints the error that everything else came of.
IMPORT = """
try:
    import pkg
except Exception as error:
    while isinstance(error.__context__, ImportError):
        error = error.__context__
    raise SystemExit(f"{type(error).__name__}: {error}")
"""


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES.keys())
def test_import_ends_as_it_really_does(shop, package, source):
    result = shop.check(package(source), "--import", "pkg")
    error = shop.really(IMPORT)
    assert result["verdict"] == ("fails" if error else "loads")
    if error in ("no", "none"):  # the package's own words, long after the loader's
        error = shop.really("import ctypes; ctypes.CDLL('libgone.so')")
    assert result["loader_message"] == error


def test_finding_tells_the_chain_of_imports(shop, package):
    wheel = package("from . import core", files={"pkg/core.py": "from . import _bad"})
    (found,) = shop.check(wheel, "--import", "pkg")["findings"]
    assert found["through"][:2] == ["import pkg", "pkg.core"]
    assert found["through"][-1] == "libgone.so"


def test_namespace_package_behind_a_pth_file(shop, package, parts):
    files = {"extra.pth": "# a comment\nmore\n", f"more/space/{parts['_bad'].name}": parts["_bad"]}
    result = shop.check(package("import space._bad", files=files), "--import", "pkg")
    assert result["loader_message"] == shop.really(
        f"import site; site.addsitedir('{shop.folder}/site'); import pkg"
    )
    assert "libgone.so" in result["loader_message"]


def test_extension_goes_before_source_of_the_same_name(shop, package):
    result = shop.check(package("from . import _bad", files={"pkg/_bad.py": ""}), "--import", "pkg")
    assert result["verdict"] == "fails"
    assert result["loader_message"] == shop.really("import pkg")


def test_finder_of_the_package_makes_its_own_modules(shop, package):
    wheel = package("""
        import importlib.util, sys
        class Finder:
            def find_spec(self, name, path, target=None):
                return importlib.util.spec_from_loader(name, self) if name == "pkg.moves" else None
            def create_module(self, spec): return None
            def exec_module(self, module): pass
        sys.meta_path.append(Finder())
        import pkg.moves
        import pkg.absent
    """)
    assert shop.check(wheel, "--import", "pkg")["loader_message"] == shop.really("import pkg")


def test_compiled_module_makes_its_own_modules(shop, package):
    maker = shop.module("maker", init='PyImport_AddModule("pkg.made");')
    wheel = package("from . import maker\nimport pkg.made", files={f"pkg/{maker.name}": maker})
    assert shop.really("import pkg") is None
    assert shop.check(wheel, "--import", "pkg")["verdict"] == "loads"
