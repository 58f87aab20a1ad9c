"""The guides and the README show what hostfit prints. Packages from an index have stand-ins here."""

import platform
import shutil

import pytest

from apt_archive import LIB, Archive
from gpu.fatbin_writer import container, cubin
from gpu.lab import Lab
from install.index import Index
from manual import README, follow
from workshop import MACHINE, TOP

GUIDES = TOP / "docs/guides"


def archive_of(shop, package, library):
    """The variables with which apt finds it."""
    archive = Archive(shop)
    archive.add("base-files", {})
    archive.add(package, {f"{LIB}/{library.name}": library})
    return archive.env


@pytest.fixture
def with_pyodbc(shop):
    library = shop.library("libodbc.so.2")
    files = {f"pyodbc.cpython-312-{MACHINE}-linux-gnu.so": shop.module("pyodbc", "", library)}
    wheel = shop.wheel(files, "pyodbc-5.5.0", f"cp312-cp312-manylinux_2_28_{MACHINE}")
    with Index(shop, "index") as index:
        wheel.rename(index.folder / wheel.name)
        yield archive_of(shop, "libodbc2", library) | {"HOME": str(shop.folder), "PIP_INDEX_URL": index.url}


def test_the_readme(shop, with_pyodbc):
    (shop.folder / "app").mkdir()
    (shop.folder / "app/app.py").write_text("import pyodbc\n")
    follow(README, shop, shop.folder / "app", with_pyodbc)


def test_will_my_service_start(shop, with_pyodbc):
    follow(GUIDES / "will-my-service-start.md", shop, shop.folder / "invoices", with_pyodbc)


def test_audit_and_gate_a_wheel(shop):
    shutil.copytree(TOP / "build/demo", shop.folder / "dist")
    follow(GUIDES / "audit-and-gate-a-wheel.md", shop, shop.folder)


def test_which_nodes_can_run_this(shop):
    lab = Lab(shop)
    kernels = lab.kernels(container(cubin("80"), cubin("90")))
    code = "import ctypes, os\nctypes.CDLL(os.path.dirname(__file__) + '/libkernels.so')\n"
    wheel = shop.wheel(
        {"solver/__init__.py": code, "solver/libkernels.so": kernels},
        "solver-1.0",
        f"py3-none-linux_{MACHINE}",
    )
    for folder in ("dist", "nodes"):
        (shop.folder / folder).mkdir()
    wheel.rename(shop.folder / "dist" / wheel.name)
    kinds = {
        "a100": "--cpu zen3 --gpu A100 --driver 570",
        "cpu": "--cpu zen3",
        "old": "--cpu zen3 --gpu A100 --driver 470",
        "v100": "--cpu zen3 --gpu V100 --driver 570",
    }
    for name, hardware in kinds.items():
        first = shop.folder / f"nodes/{name}-1.hostfit"
        shop.run("profile", lab.root, *hardware.split(), "-o", first).check_returncode()
        shutil.copy(first, first.with_stem(f"{name}-2"))
    # The nodes have this machine's C library.
    own = f"glibc {platform.libc_ver()[1]}"
    page = GUIDES / "which-nodes-can-run-this.md"
    follow(page, shop, shop.folder, edit=lambda printed: printed.replace(own, "glibc 2.36"))


def test_i_have_a_traceback(shop, root):
    library = shop.library("libgomp.so.1")
    code = "import ctypes, os\nctypes.CDLL(os.path.dirname(__file__) + '/lib/lib_lightgbm.so')\n"
    files = {
        "lightgbm/__init__.py": "from . import basic",
        "lightgbm/basic.py": "from . import libpath",
        "lightgbm/libpath.py": code,
        "lightgbm/lib/lib_lightgbm.so": shop.library("lib_lightgbm.so", "", library),
    }
    wheel = shop.wheel(files, "lightgbm-4.7.0", f"py3-none-manylinux_2_28_{MACHINE}")
    (shop.folder / "wheels").mkdir()
    wheel.rename(shop.folder / "wheels" / wheel.name)
    (root / "etc").mkdir()
    (root / "etc/os-release").write_text("ID=debian\nVERSION_ID=12\nVERSION_CODENAME=bookworm\n")
    shop.run("profile", root, "-o", "prod.hostfit").check_returncode()
    shutil.copy(library, root / "usr/lib/libgomp.so.1.0.0")
    (root / "usr/lib/libgomp.so.1").symlink_to("libgomp.so.1.0.0")
    shop.run("profile", root, "-o", "build.hostfit").check_returncode()
    follow(GUIDES / "i-have-a-traceback.md", shop, shop.folder, archive_of(shop, "libgomp1", library))
