"""Several wheels together, site-packages folders, venvs, conda prefixes and Lambda archives."""

import shutil
import subprocess
import sys
import zipfile

import pytest

from workshop import MINOR, finding, rules

SITE = f"lib/python3.{MINOR}/site-packages"


@pytest.fixture
def pair(shop):
    """A wheel whose RUNPATH reaches into another wheel."""
    runtime = shop.wheel({"runtime/lib/libdep.so": shop.library("libdep.so")}, "runtime-1.0")
    module = shop.module("native", "", "-ldep", "-Wl,-rpath,$ORIGIN/../runtime/lib")
    return shop.package(module, metadata=["Requires-Dist: runtime>=1"]), runtime


def test_wheels_are_installed_together(shop, pair):
    site = shop.unpack(*pair)
    assert shop.really("import pkg") is None
    assert shop.check(*pair)["subject"] == "pkg 1.0 with 1 dependency"
    for paths in (pair, [site], [site / "pkg"]):
        result = shop.check(*paths)
        assert (result["verdict"], rules(result)) == ("loads", [])


def test_a_wheel_is_installed_into_the_venv_given(shop, pair):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", shop.folder / "venv"], check=True)
    shop.unpack(pair[1], site=f"venv/{SITE}")
    for where in (["venv"], ["--python", "venv/bin/python"]):
        result = shop.check(pair[0], *where)
        assert (result["verdict"], rules(result)) == ("loads", [])


def test_the_version_that_a_wheel_replaces_leaves_nothing_behind(shop, pair):
    site = shop.unpack(*pair)
    emptied = shop.wheel({"runtime/README": ""}, "runtime-2.0")
    assert finding(shop.check(site, emptied), "library-missing")


def test_site_packages_made_of_links(shop):
    shop.library("libgone.so")
    store = shop.unpack(shop.package(shop.module("native", "", "-lgone")), site="store")
    (shop.folder / "site").mkdir()
    for entry in store.iterdir():
        (shop.folder / "site" / entry.name).symlink_to(entry)
    assert shop.check("site")["loader_message"] == shop.really("import pkg")


def test_dependencies_follow_markers_and_extras(shop):
    wants = [
        "helper[fast]",
        "absent>=1",
        'for-windows; sys_platform == "win32"',
        'for-old; python_version < "3.8"',
        "for-linux; (os_name == 'nt' or platform_system == 'Linux') and python_version >= '3.9'",
        'for-docs; extra == "docs"',
    ]
    app = shop.wheel({"app.py": ""}, "app-1.0", metadata=[f"Requires-Dist: {each}" for each in wants])
    helper = shop.wheel(
        {"helper.py": ""}, "helper-1.0", metadata=['Requires-Dist: Speed_Up; extra == "fast"']
    )
    result = shop.check(app, helper)
    assert result["verdict"] == "loads"
    assert finding(result, "dependency-not-supplied")["message"].endswith(": absent, for-linux and speed-up")


@pytest.mark.parametrize(("wanted", "expected"), [("==2.1.*", []), ("==2.3.0", ["dependency-mismatch"])])
def test_dependency_versions(shop, wanted, expected):
    app = shop.wheel({"app.py": ""}, "app-1.0", metadata=[f"Requires-Dist: core ({wanted})"])
    assert rules(shop.check(app, shop.wheel({"core.py": ""}, "core-2.1.2+cpu"))) == expected


@pytest.mark.parametrize(("second", "expected"), [("GUI = True", []), ("GUI = False", ["path-conflict"])])
def test_two_wheels_that_own_one_path(shop, second, expected):
    wheels = [
        shop.wheel({"cv/__init__.py": "GUI = True"}, "cv-1.0"),
        shop.wheel({"cv/__init__.py": second}, "cv_headless-1.0"),
    ]
    assert rules(shop.check(*wheels)) == expected
    assert rules(shop.check(shop.unpack(*wheels))) == expected


def test_a_conda_interpreter_brings_its_own_libraries(shop):
    prefix = shop.folder / "conda"
    (prefix / "conda-meta").mkdir(parents=True)
    (prefix / "bin").mkdir()
    python = shutil.copy(sys.executable, prefix / "bin/python3")
    subprocess.run(["patchelf", "--force-rpath", "--set-rpath", "$ORIGIN/../lib", python], check=True)
    shop.library("conda/lib/libstdc++.so.6", "int old;", versions="GLIBCXX_3.4{old;};")
    module = shop.module("native", "#include <string>\nstd::string text(99, 'x');", language="c++")
    shop.unpack(shop.package(module), site=f"conda/{SITE}")

    result = shop.check(prefix)
    assert result["loader_message"].replace(f"{prefix}/{SITE}/", "") == shop.really(
        "import pkg", f"conda/{SITE}", python=python
    )
    assert (
        "conda's libstdc++.so.6 hides the system's newer one" in finding(result, "version-missing")["cause"]
    )


def zip_of(shop, files):
    with zipfile.ZipFile(shop.folder / "bundle.zip", "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return "bundle.zip"


@pytest.mark.parametrize("site", ["python", f"python/{SITE}"])
def test_a_lambda_layer_finds_its_lib_folder(shop, site):
    dependency = shop.library("libdep.so")
    module = shop.module("native", "", "-ldep")
    files = {f"{site}/{module.name}": module.read_bytes()}
    assert finding(shop.check(zip_of(shop, files)), "library-missing")["through"][0] == "import native"
    assert shop.check(zip_of(shop, files | {"lib/libdep.so": dependency.read_bytes()}))["verdict"] == "loads"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\xcf\xfa\xed\xfe" + bytes(100), "this is a macOS binary"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64, "this is a Git LFS pointer"),
        (b"libnative.so.1", "this is a symbolic link flattened to text"),
        (b"", "this is an empty file"),
    ],
)
def test_a_function_zip_with_something_else_for_a_module(shop, content, cause):
    bundle = zip_of(shop, {"handler.py": "import native", "native.abi3.so": content})
    shop.unpack(shop.folder / bundle)
    result = shop.check(bundle)
    assert result["loader_message"] == shop.really("import handler")
    assert finding(result, "library-invalid")["cause"] == cause


def make_venv(shop, name, *options):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", *options, shop.folder / name], check=True)
    return shop.folder / name


def test_two_venvs_are_judged_apart(shop, pair):
    shop.unpack(*pair, site=make_venv(shop, "whole") / SITE)
    shop.unpack(
        shop.wheel({"runtime/README": ""}, "runtime-2.0"), pair[0], site=make_venv(shop, "broken") / SITE
    )
    report, _ = shop.report("check", "whole", "broken")
    assert [result["verdict"] for result in report["results"]] == ["loads", "fails"]


@pytest.mark.parametrize("options", [[], ["--system-site-packages"]])
def test_a_venv_that_sees_the_systems_packages(shop, options):
    venv = make_venv(shop, "venv", *options)
    shop.unpack(shop.wheel({"app.py": "import pip"}, "app-1.0"), site=venv / SITE)
    error = shop.really("import app", python=venv / "bin/python")
    assert (error is None) == bool(options)
    assert shop.check(venv, "--import", "app")["loader_message"] == error


def test_a_package_inside_a_namespace(shop):
    site = shop.unpack(shop.wheel({"ns/a/__init__.py": "import ns.a.b", "ns/a/b.py": ""}))
    assert shop.really("import ns.a") is None
    assert shop.check(site / "ns/a")["verdict"] == "loads"
