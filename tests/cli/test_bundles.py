"""Tarballs, pipes and frozen programs."""

import os
import subprocess
import sys

import pytest

import package_writer
from workshop import SUFFIX, finding, rules

LAUNCHER = """
#include <dlfcn.h>
int main(void) { return !dlopen("libpython3.so", RTLD_NOW | RTLD_GLOBAL); }
"""


def program(shop, name, source, *flags):
    (shop.folder / name).parent.mkdir(parents=True, exist_ok=True)
    command = ["gcc", "-xc", "-", "-xnone", "-o", name, "-Wl,--no-as-needed", *flags]
    subprocess.run(command, input=source, text=True, cwd=shop.folder, check=True)
    return shop.folder / name


def tar(shop, *arguments):
    subprocess.run(["tar", "-cf", "packed", *arguments], cwd=shop.folder, check=True)
    return shop.folder / "packed"


@pytest.mark.parametrize("option", ["--posix", "--gzip", "--bzip2", "--xz", "--zstd", "--lzma"])
@pytest.mark.parametrize("search_path", ["$ORIGIN/../lib", "$ORIGIN"])
def test_a_tarball_of_a_program(shop, option, search_path):
    library = shop.library("app-1/lib/libown.so")
    app = program(
        shop, "app-1/bin/app", "int main(void) {}", "-Lapp-1/lib", "-lown", f"-Wl,-rpath,{search_path}"
    )
    (shop.folder / "app-1/größe.py").write_text("import absent")
    really_starts = subprocess.run([app], capture_output=True).returncode == 0
    result = shop.check(tar(shop, option, "app-1"))
    assert (result["action"], rules(result)) == ("start", [] if really_starts else ["library-missing"])
    assert library.name in shop.run("inspect", "packed").stdout


def test_a_tarball_of_wheels_and_one_of_sources(shop):
    wheel = shop.wheel({"a.py": "import absent"})
    assert rules(shop.check(tar(shop, wheel.name))) == ["module-missing"]
    package_writer.lay_out(shop.folder / "a-1", {"PKG-INFO": b"", "setup.py": b""})
    done = shop.run("check", tar(shop, "a-1"))
    assert (done.returncode, "source distribution" in done.stderr) == (2, True)


def test_holes_count_towards_the_ratio(shop):
    with (shop.folder / "holes").open("wb") as file:
        file.truncate(1 << 30)
    done = shop.run("check", tar(shop, "--sparse", "holes"))
    assert (done.returncode, "--limit ratio" in done.stderr) == (2, True)


@pytest.mark.parametrize("name", ["-", "/dev/stdin"])
def test_standard_input_is_read_like_a_file(shop, name):
    module = shop.module("native", "void gone(void);", init="gone();")
    for path in (module, shop.package(module), tar(shop, "--gzip", module.name)):
        with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as pipe:
            piped = shop.check(name, stdin=pipe.stdout)
        assert rules(piped) == rules(shop.check(path)) == ["symbol-missing"]
    assert shop.run("check", name, input="").returncode == 2
    assert "--limit size" in shop.run("check", name, "--limit", "size=2", input="abc").stderr


def test_a_target_can_be_a_pipe(shop, root):
    os.mkfifo(shop.folder / "pipe")
    with subprocess.Popen(["tar", "-cf", "pipe", "-C", root, "."], cwd=shop.folder):
        assert shop.check(shop.library("libplain.so"), "-t", "pipe")["verdict"] == "loads"


def frozen(shop, form, libpython, module=None):
    files = {"libpython3.so": libpython, "libown.so": shop.library("libown.so")} | (
        {module.name: module} if module else {}
    )
    launcher = program(shop, "dist/app", LAUNCHER)
    folder = package_writer.lay_out(
        shop.folder / ("dist/_internal" if form == "folder" else "unpacked"), files
    )
    package_writer.freeze(launcher, {} if form == "folder" else files, "libpython3.so")
    return subprocess.run([launcher], env={"LD_LIBRARY_PATH": str(folder)}).returncode == 0


@pytest.mark.parametrize("form", ["file", "folder"])
@pytest.mark.parametrize("needed", ["libown.so", "libgone.so"])
def test_a_frozen_program_opens_its_own_libpython(shop, form, needed):
    really_starts = frozen(shop, form, shop.library("libpython3.so", "", shop.library(needed)))
    for given in ("dist/app", "dist", tar(shop, "dist")):
        assert rules(shop.check(given, "--python", "3.9")) == ([] if really_starts else ["library-missing"])
    assert really_starts == (needed == "libown.so")


@pytest.mark.parametrize(("function", "verdict"), [("PyModule_Create2", "loads"), ("other", "unknown")])
def test_a_frozen_module_that_cannot_load_may_be_imported(shop, function, verdict):
    frozen(shop, "file", shop.library("libpython3.so", f"void {function}(void) {{}}"), shop.module("native"))
    assert shop.check("dist/app")["verdict"] == verdict


@pytest.mark.parametrize(("minor", "expected"), [(0, []), (-1, ["site-unused"])])
def test_a_layer_serves_only_its_own_python(shop, minor, expected):
    folders = {sys.version_info.minor + minor, sys.version_info.minor + 1}
    files = {
        f"python/lib/python3.{each}/site-packages/native{SUFFIX}": shop.module("native") for each in folders
    }
    package_writer.lay_out(shop.folder / "layer", files)
    subprocess.run(
        [sys.executable, "-m", "zipfile", "-c", "layer.zip", "layer/python"], cwd=shop.folder, check=True
    )
    assert rules(shop.check("layer.zip", "-t", f"lambda:python3.{sys.version_info.minor}")) == expected


def test_a_pass_without_native_files_says_so(shop):
    assert "no native file" in shop.run("check", shop.wheel({"a.py": ""})).stdout
    assert "no native file" not in shop.run("check", shop.package(shop.module("native"))).stdout


@pytest.mark.parametrize("own_path", [True, False])
def test_each_of_many_chained_libraries_must_load_by_itself(shop, own_path):
    # All but one find the next by themselves. That one does so only through the first one's RPATH.
    flags = ["-nostdlib", "-Wl,--disable-new-dtags"]
    previous = shop.library("chain/lib0.so", "", *flags)
    for number in range(1, 36):
        search = [] if number == 1 and not own_path else ["-Wl,-rpath,$ORIGIN"]
        previous = shop.library(f"chain/lib{number}.so", "", previous, *flags, *search)
    assert shop.really(f"import ctypes; ctypes.CDLL('{previous}')") is None
    assert (shop.really(f"import ctypes; ctypes.CDLL('{shop.folder}/chain/lib1.so')") is None) == own_path
    result = shop.check("chain")
    assert result["verdict"] == "loads" if own_path else finding(result, "library-missing")
