"""Root folders as targets."""

import shutil
from pathlib import Path

import pytest

from workshop import MACHINE, finding


def test_links_stay_inside_the_root(shop, root):
    dependency = shop.library("libdep.so")
    user = shop.library("libuser.so", "", "-ldep")
    for destination in (dependency, Path("../" * 20 + str(dependency))):
        (root / "usr/lib/libdep.so").unlink(missing_ok=True)
        (root / "usr/lib/libdep.so").symlink_to(destination)
        assert finding(shop.check(user, "--target", root), "library-missing")
    inside = root / dependency.relative_to("/")
    inside.parent.mkdir(parents=True)
    shutil.copy(dependency, inside)
    assert shop.check(user, "--target", root)["verdict"] == "loads"


def test_a_file_travels_with_its_neighbours_and_absolute_paths_do_not(shop, root):
    shop.library("libdep.so")
    assert (
        shop.check(shop.library("libnear.so", "", "-ldep", "-Wl,-rpath,$ORIGIN"), "-t", root)["verdict"]
        == "loads"
    )
    far = shop.library("libfar.so", "", "-ldep", f"-Wl,-rpath,{shop.folder}")
    assert shop.check(far)["verdict"] == "loads"
    assert shop.check(far, "-t", root)["verdict"] == "fails"


def test_the_hosts_environment_does_not_leak_into_a_root(shop, root):
    (root / "opt").mkdir()
    shutil.copy(shop.library("libdep.so"), root / "opt")
    user = shop.library("libuser.so", "", "-ldep")
    assert shop.check(user, "-t", root, env={"LD_LIBRARY_PATH": "/opt"})["verdict"] == "fails"
    assert shop.check(user, "-t", root, "--env", "LD_LIBRARY_PATH=/opt")["verdict"] == "loads"


def test_python_is_assumed_where_the_root_has_none(shop, root):
    module = shop.module(
        "native",
        'void* PyList_GetItemRef_(void) __asm__("PyList_GetItemRef"); void* use = PyList_GetItemRef_;',
    )
    wheel = shop.wheel({"native.abi3.so": module}, tag=f"cp38-abi3-linux_{MACHINE}")
    new = shop.check(wheel, "-t", root, "--python", "3.13")
    assert (new["verdict"], new["target"]["python_path"]) == ("loads", None)
    assert "Python 3.13" in new["assumptions"][0]
    old = shop.check(wheel, "-t", root, "--python", "3.12")
    assert "needs Python 3.13's C API" in finding(old, "symbol-missing")["cause"]


@pytest.mark.parametrize(
    ("release", "fix"),
    [
        ("ID=ubuntu\nID_LIKE=debian", "apt-get install libgl1"),
        ('ID="rocky"\nID_LIKE="rhel fedora"', "dnf install mesa-libGL"),
    ],
)
def test_the_fix_names_the_targets_package(shop, root, release, fix):
    (root / "usr/lib/os-release").write_text(release)
    user = shop.library("libuser.so", "", shop.library("libGL.so.1"))
    assert fix in finding(shop.check(user, "-t", root), "library-missing")["fixes"][0]


def test_large_pages(shop, root):
    # A library of 4 KiB pages: its data segment lies one page further in memory than in the file.
    small = shop.library("libsmall.so", "int data = 1;", "-Wl,-z,max-page-size=4096")
    assert shop.check(small, "-t", root)["verdict"] == "loads"
    result = shop.check(small, "-t", root, "--page-size", "64K")
    assert "page-alignment" in [each["rule"] for each in result["findings"]]


def test_a_folder_that_is_no_root_is_an_error(shop):
    (shop.folder / "empty").mkdir()
    done = shop.run("check", shop.library("libx.so"), "-t", "empty")
    assert done.returncode == 2
    assert "no glibc or musl loader" in done.stderr
