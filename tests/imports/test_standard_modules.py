"""The interpreter's own extension modules, in a copy of Debian's Python that can be damaged."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from workshop import MINOR, SUFFIX, finding


@pytest.fixture
def python(shop):
    standard = Path(f"/usr/lib/python3.{MINOR}")
    copy = shop.folder / "base/lib" / standard.name
    copy.mkdir(parents=True)
    for entry in standard.iterdir():
        if entry.name != "lib-dynload":
            (copy / entry.name).symlink_to(entry)
    shutil.copytree(standard / "lib-dynload", copy / "lib-dynload")
    (shop.folder / "base/bin").mkdir()
    return Path(shutil.copy(sys.executable, shop.folder / "base/bin" / standard.name))


def module_file(python, name):
    return python.parent.parent / f"lib/python3.{MINOR}/lib-dynload/{name}{SUFFIX}"


def remove(file):
    file.unlink()


def need_absent_library(file):
    subprocess.run(["patchelf", "--add-needed", "libabsent.so.1", file], check=True)


@pytest.mark.parametrize("damage", [remove, need_absent_library])
@pytest.mark.parametrize(("module", "extension"), [("sqlite3", "_sqlite3"), ("bz2", "_bz2"), ("ssl", "_ssl")])
def test_a_module_that_needs_it_fails(shop, package, python, module, extension, damage):
    wheel = package(f"import {module}", ())
    assert shop.check(wheel, "--python", python)["findings"] == []
    damage(module_file(python, extension))
    line = shop.really("import pkg", python=python)
    assert line is not None
    assert shop.check(wheel, "--python", python)["loader_message"] == line


def test_a_profile_keeps_what_is_wrong_with_them(shop, package, python):
    remove(module_file(python, "_bz2"))
    need_absent_library(module_file(python, "_ssl"))
    assert shop.run("profile", "--python", python, "-o", "saved").returncode == 0
    for module in ("bz2", "ssl"):
        result = shop.check(package(f"import {module}", ()), "--python", python, "-t", "saved")
        assert result["loader_message"] == shop.really(f"import {module}", python=python)


@pytest.mark.parametrize("damage", [remove, need_absent_library])
@pytest.mark.parametrize("source", ["import shutil, zipfile", "try: import bz2\nexcept ImportError: pass"])
def test_a_module_that_can_do_without_it_loads(shop, package, python, source, damage):
    wheel = package(source, ())
    damage(module_file(python, "_bz2"))
    assert shop.really("import pkg", python=python) is None
    assert shop.check(wheel, "--python", python)["verdict"] == "loads"


def test_one_that_is_built_in_is_not_missed(shop, package, python):
    assert "zlib" in sys.builtin_module_names
    assert shop.check(package("import gzip", ()), "--python", python)["findings"] == []


def test_an_old_library_is_named(shop, package, python):
    old = shop.library("old/libsqlite3.so.0", "int sqlite3_libversion_number(void) { return 3031001; }")
    environment = {"LD_LIBRARY_PATH": str(old.parent)}
    wheel = package("import sqlite3", ())
    missing = finding(shop.check(wheel, "--python", python, env=environment), "symbol-missing")
    assert missing["loader_message"] == shop.really("import pkg", python=python, env=environment)


def test_the_version_of_a_host_library(shop, package, python):
    imports = "import ctypes, sqlite3, ssl\n"
    imports += "read = ctypes.CDLL('libcrypto.so.3').OpenSSL_version\nread.restype = ctypes.c_char_p\n"
    values = "(sqlite3.sqlite_version, sqlite3.sqlite_version_info,"
    values += " ssl.OPENSSL_VERSION, ssl.OPENSSL_VERSION_INFO, read(0))"
    real = subprocess.check_output([python, "-c", f"{imports}print(repr({values}))"], text=True).strip()
    assert shop.run("profile", "--python", python, "-o", "saved").returncode == 0
    for test, verdict in (("==", "fails"), ("!=", "loads")):
        wheel = package(f"{imports}if {values} {test} {real}: raise RuntimeError('unsuitable')", ())
        assert (shop.really("import pkg", python=python) is None) == (verdict == "loads")
        assert shop.check(wheel, "--python", python)["verdict"] == verdict
        assert shop.check(wheel, "--python", python, "-t", "saved")["verdict"] == verdict


def test_one_that_is_imported_under_an_unknown_condition(shop, package, python):
    wheel = package("import time\nif time.time(): import bz2", ())
    assert shop.check(wheel, "--python", python)["verdict"] == "loads"
    remove(module_file(python, "_bz2"))
    assert shop.really("import pkg", python=python) is not None
    assert shop.check(wheel, "--python", python)["verdict"] == "unknown"


@pytest.mark.parametrize("source", ["import json", "import xml.dom.minidom", "from xml.dom import minidom"])
def test_a_source_that_is_packaged_apart(shop, package, python, source):
    wheel = package(source, ())
    assert shop.check(wheel, "--python", python)["findings"] == []
    library = python.parent.parent / f"lib/python3.{MINOR}"
    original = (library / "xml").resolve()
    for name in ("json", "xml"):
        (library / name).unlink()
    shutil.copytree(original, library / "xml", ignore=shutil.ignore_patterns("minidom*"))
    line = shop.really("import pkg", python=python)
    assert line is not None
    assert shop.check(wheel, "--python", python)["loader_message"] == line


@pytest.mark.parametrize("source", ["from collections import Mapping", "import inspect\ninspect.getargspec"])
def test_a_name_that_was_removed(shop, package, python, source):
    wheel = package(source, ())
    line = shop.really("import pkg", python=python).partition(". Did you mean")[0]
    assert shop.check(wheel, "--python", python)["loader_message"] == line


@pytest.mark.parametrize(
    "source",
    [
        "try: from collections import Mapping\nexcept ImportError: from collections.abc import Mapping",
        "import inspect\nif hasattr(inspect, 'getargspec'): inspect.getargspec",
        "import collections, collections.abc as abc\ncollections.Mapping = abc.Mapping\ncollections.Mapping",
    ],
)
def test_a_removed_name_that_is_allowed_for(shop, package, source):
    wheel = package(source, ())
    assert shop.really("import pkg") is None
    assert shop.check(wheel)["findings"] == []


@pytest.mark.parametrize(
    ("source", "lacks", "has"),
    [
        ("from typing import Self", "3.10", "3.11"),
        ("import datetime\ndatetime.UTC", "3.10", "3.11"),
        ("from collections import Mapping", "3.10", "3.9"),
        ("from importlib import metadata", "3.7", "3.8"),
        ("def f(x: int | None): pass", "3.9", "3.10"),
        ("class A:\n x: list[int]", "3.8", "3.9"),
    ],
)
def test_what_only_some_versions_have(shop, package, source, lacks, has):
    wheel = package(source, (), tag="py3-none-any")
    assert shop.check(wheel, "-t", "debian:12", "--python", lacks)["verdict"] == "fails"
    assert shop.check(wheel, "-t", "debian:12", "--python", has)["findings"] == []


@pytest.mark.parametrize(
    "source",
    [
        "from __future__ import annotations\nx: int | None",
        "def f():\n x: list[int] = []\nf()",
        "x: 'list[int]'",
    ],
)
def test_an_annotation_that_is_not_evaluated(shop, package, source):
    wheel = package(source, (), tag="py3-none-any")
    assert shop.check(wheel, "-t", "debian:12", "--python", "3.8")["findings"] == []


@pytest.mark.parametrize(("name", "verdict"), [("random", "fails"), ("time", "loads")])
def test_a_file_ahead_of_the_library_hides_its_module(shop, package, name, verdict):
    wheel = package(f"import {name}", ())
    (shop.folder / "ahead").mkdir()
    (shop.folder / f"ahead/{name}.py").write_text("raise KeyError('hidden')")
    path = f"{shop.folder}/ahead:{shop.folder}/site"
    assert (shop.really("import pkg", env={"PYTHONPATH": path}) is None) == (verdict == "loads")
    assert shop.check(wheel, "--env", f"PYTHONPATH={shop.folder}/ahead")["verdict"] == verdict
