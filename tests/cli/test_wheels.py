"""Wheels, held against pip and the real import."""

import shutil
import sys
import zipfile

import pytest

from workshop import MACHINE, MINOR, SUFFIX, TAG, finding, rules

CALLS_F = "int f(void); void* use = f;"


def bundled(shop, place="pkg.libs/libdep.so", runpath="$ORIGIN/../pkg.libs", **options):
    dependency = shop.library("libdep.so", "int f(void) { return 1; }")
    module = shop.module("native", CALLS_F, "-ldep", f"-Wl,-rpath,{runpath}")
    return shop.package(module, {place: dependency}, **options)


def test_healthy_wheel_takes_two_lines(shop):
    wheel = bundled(shop)
    shop.unpack(wheel)
    assert shop.really("import pkg") is None
    lines = shop.run("check", wheel).stdout.splitlines()
    assert lines[0] == "✓ pkg 1.0 will import on this host"
    assert len(lines) <= 3


def test_pure_wheel_loads(shop):
    assert shop.check(shop.wheel({"pkg.py": ""}, tag="py2.py3-none-any"))["verdict"] == "loads"


def test_library_off_the_search_path(shop):
    wheel = bundled(shop, place="pkg/lib/libdep.so")
    shop.unpack(wheel)
    result = shop.check(wheel)
    assert result["loader_message"] == shop.really("import pkg")
    missing = finding(result, "library-missing")
    assert missing["through"][-2:] == [f"pkg/native{SUFFIX}", "libdep.so"]
    assert missing["fixes"][0].startswith("add $ORIGIN/lib to the RUNPATH")
    assert "pkg/../pkg.libs/libdep.so" in [place["path"] for place in missing["searched"]]


def test_every_fault_shows_in_one_round_and_each_cause_once(shop):
    shop.library("libone.so")
    shop.library("libtwo.so")
    other = shop.module("other", "", "-lone", "-ltwo")
    result = shop.check(shop.package(shop.module("native", "", "-lone"), {f"pkg/{other.name}": other}))
    assert [(each["through"][-1], len(each["files"])) for each in result["findings"]] == [
        ("libone.so", 2),
        ("libtwo.so", 1),
    ]


@pytest.mark.parametrize(
    ("place", "runpath"),
    [
        ("pkg-1.0.data/platlib/pkg/libdep.so", "$ORIGIN"),
        ("pkg-1.0.data/data/lib/libdep.so", "$ORIGIN/../../.."),
    ],
)
def test_data_folders_are_laid_out_as_pip_does(shop, place, runpath):
    wheel = bundled(shop, place, runpath)
    assert shop.pip_install(wheel, "--prefix", shop.folder / "prefix").returncode == 0
    (package,) = (shop.folder / "prefix").rglob("pkg")
    assert shop.really("import pkg", site=package.parent) is None
    assert shop.check(wheel)["verdict"] == "loads"


def test_zip64_and_stored_members(shop, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 0)
    wheel = bundled(shop, compression=zipfile.ZIP_STORED)
    assert b"PK\6\6" in wheel.read_bytes()
    assert shop.check(wheel)["files_loaded"] >= 2


def test_wheel_is_known_by_content(shop):
    download = bundled(shop, tag="cp27-cp27mu-linux_" + MACHINE).rename(shop.folder / "download.bin")
    assert "cp27" in finding(shop.check(download), "tag-unsupported")["message"]


@pytest.mark.parametrize(
    "tag",
    [
        TAG,
        f"cp38-abi3-manylinux_2_17_{MACHINE}.manylinux2014_{MACHINE}",
        f"cp3{MINOR + 1}-abi3-manylinux2014_{MACHINE}",
        f"cp3{MINOR}-cp3{MINOR}t-linux_{MACHINE}",
        f"cp3{MINOR - 1}-none-any",
        f"py3-none-manylinux_2_99_{MACHINE}",
        f"py3-none-musllinux_1_1_{MACHINE}",
        "py3-none-manylinux2014_s390x",
        "py3-none-macosx_11_0_arm64",
        "py38-none-any",
        "py2-none-any",
        "cp38-abi3-any",
        f"cp3{MINOR}-cp3{MINOR}d-linux_{MACHINE}",
    ],
)
def test_tags_install_where_pip_installs_them(shop, tag):
    wheel = shop.wheel({"pkg.py": ""}, tag=tag)
    pip = shop.pip_install(wheel)
    result = shop.check(wheel, "--python", sys.executable)
    assert (result["verdict"] == "loads") == (pip.returncode == 0)
    if pip.returncode != 0:
        assert finding(result, "tag-unsupported")["loader_message"] == pip.stderr.strip()
    assert shop.check(wheel, "--ignore-tags")["verdict"] == "loads"


@pytest.mark.parametrize("specifier", [">=3.8", f">3.{MINOR + 1}", f"!=3.{MINOR}.*", f"~=3.{MINOR}.0,<4"])
def test_requires_python(shop, specifier):
    wheel = shop.wheel({"pkg.py": ""}, tag="py3-none-any", metadata=[f"Requires-Python: {specifier}"])
    expected = [] if shop.pip_install(wheel).returncode == 0 else ["python-unsupported"]
    assert rules(shop.check(wheel, "--python", sys.executable)) == expected


def test_wheel_for_another_python_copied_in(shop):
    module = shop.module("native")
    wheel = shop.wheel(
        {f"native.cpython-37m-{MACHINE}-linux-gnu.so": module}, tag=f"cp37-cp37m-linux_{MACHINE}"
    )
    shop.unpack(wheel)
    result = shop.check(wheel, "--ignore-tags", "--python", sys.executable)
    assert result["loader_message"] == shop.really("import native")
    assert finding(result, "suffix-mismatch")["cause"] == "it was built for Python 3.7"


def test_alternatives_in_a_dist_folder_are_judged_apart(shop):
    dist = shop.folder / "dist"
    dist.mkdir()
    for tag in (TAG, "cp38-abi3-win_amd64"):
        shutil.move(shop.wheel({"pkg.py": "import helper"}, tag=tag), dist)
    shutil.move(shop.wheel({"helper.py": ""}, "helper-1.0", "py3-none-any"), dist)
    zipped = shutil.make_archive(shop.folder / "artifact", "zip", dist)
    for path in (dist, zipped):
        report, status = shop.report("check", path)
        assert status == 1
        assert sorted((each["verdict"], len(each["inputs"])) for each in report["results"]) == [
            ("fails", 2),
            ("loads", 2),
        ]


def test_each_library_of_a_wheel_without_modules_is_opened(shop):
    wheel = shop.wheel({"libs/libbad.so.1": shop.library("libbad.so.1", CALLS_F)})
    site = shop.unpack(wheel)
    assert shop.check(wheel)["loader_message"] == shop.really(
        f"import ctypes; ctypes.CDLL('{site}/libs/libbad.so.1')"
    )


def test_output_does_not_depend_on_jobs(shop):
    shop.library("libgone.so")
    module = shop.module("native", "", "-lgone")
    wheel = shop.package(module, {f"pkg/sub{number}/{module.name}": module for number in range(40)})
    outputs = {
        shop.run("check", wheel, "--format", "json", "--tree", "--jobs", jobs).stdout for jobs in (1, 2, 8)
    }
    assert len(outputs) == 1


def test_tree_names_the_rule(shop):
    tree = shop.check(bundled(shop), "--tree")["tree"]
    assert {
        "depth": 1,
        "name": "libdep.so",
        "path": "pkg/../pkg.libs/libdep.so",
        "rule": f"RUNPATH of native{SUFFIX}",
    } in tree


def test_output_file_and_colour(shop):
    wheel = bundled(shop)
    assert shop.run("check", "--color", wheel, "-o", "report.txt").stdout == ""
    assert (shop.folder / "report.txt").read_text().startswith("\x1b[1;32m✓")


@pytest.mark.parametrize(
    "files",
    [
        {"other-1.0.dist-info/METADATA": ""},
        {"pkg-1.0.data/lib/x.py": ""},
        {"pkg-1.0.dist-info/WHEEL": "Wheel-Version: 2.0\nTag: py3-none-any\n"},
    ],
)
def test_wheels_that_pip_refuses_everywhere(shop, files):
    wheel = shop.wheel({"pkg.py": ""} | files, tag="py3-none-any")
    assert shop.pip_install(wheel).returncode != 0
    assert rules(shop.check(wheel)) == ["wheel-invalid"]
    assert shop.run("audit", wheel).returncode == 1


def test_a_wheel_beside_other_files_is_not_overlooked(shop):
    project = shop.folder / "project"
    (project / "pkg.egg-info").mkdir(parents=True)
    (project / "smoke_test.py").write_text("")
    shutil.move(bundled(shop, place="pkg/lost/libdep.so"), project)
    for path in (project, shutil.make_archive(shop.folder / "artifact", "zip", project)):
        assert finding(shop.check(path), "library-missing")


def test_the_report_does_not_replace_its_input(shop):
    wheel = bundled(shop)
    assert shop.run("check", wheel, "-o", wheel.name).returncode == 2
    assert zipfile.is_zipfile(wheel)
