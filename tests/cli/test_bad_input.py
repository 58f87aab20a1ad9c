"""What cannot be read gets one clear line and exit 2, and is never a pass."""

import os
import random
import struct
import warnings
import zipfile

import pytest

from workshop import SUFFIX, TAG, finding


def refusal(shop, path, command="check"):
    done = shop.run(command, path, timeout=20)
    assert (done.returncode, done.stdout) == (2, "")
    (line,) = done.stderr.splitlines()
    assert line.startswith(f"hostfit: {path}: ")
    return line


@pytest.mark.parametrize("command", ["check", "inspect"])
@pytest.mark.parametrize(
    ("spoil", "says"),
    [
        (lambda data: data[: len(data) // 2], "cut short"),
        (lambda data: b"", "an empty file"),
        (lambda data: b"<!DOCTYPE html>\n<html><h1>403 Forbidden</h1></html>", "an HTML page"),
        (lambda data: b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "a Git LFS pointer"),
        (lambda data: data.replace(b"Wheel-Version: 1", b"Wheel-Version: 2"), "CRC does not match"),
        (lambda data: data.replace(b"pkg.py", b"pkh.py", 1), "not where the zip directory says"),
    ],
    ids=["truncated", "empty", "html", "lfs", "crc", "renamed"],
)
def test_damaged_wheel(shop, command, spoil, says):
    wheel = shop.wheel({"pkg.py": "answer = 42"}, compression=zipfile.ZIP_STORED)
    wheel.write_bytes(spoil(wheel.read_bytes()))
    assert says in refusal(shop, wheel, command)


def test_missing_path(shop):
    assert "No such file or directory" in refusal(shop, "absent.whl")


def test_fifo_is_not_waited_for(shop):
    os.mkfifo(shop.folder / "pipe")
    assert "an empty file" in refusal(shop, "pipe")


def test_folder_with_nothing_to_check(shop):
    (shop.folder / "notes.txt").write_text("nothing")
    assert "nothing to check" in refusal(shop, shop.folder)


@pytest.mark.parametrize(("name", "says"), [("../escape.py", "outside its folder"), ("pkg.py", "twice")])
def test_bad_member_name(shop, name, says):
    wheel = shop.wheel({"pkg.py": ""})
    with zipfile.ZipFile(wheel, "a") as archive, warnings.catch_warnings(action="ignore"):
        archive.writestr(name, "")
    assert says in refusal(shop, wheel)


def test_size_that_deflate_cannot_reach(shop):
    wheel = shop.wheel({"pkg.py": ""})
    data = bytearray(wheel.read_bytes())
    struct.pack_into("<I", data, data.index(b"PK\1\2") + 24, 0xF0000000)
    wheel.write_bytes(data)
    assert "cannot hold" in refusal(shop, wheel)


def test_one_unreadable_input_hides_nothing(shop):
    shop.library("libgone.so")
    wheel = shop.package(shop.module("native", "", "-lgone"))
    report, status = shop.report("check", "absent.whl", wheel)
    assert status == 1
    assert [error["path"] for error in report["errors"]] == ["absent.whl"]
    assert finding(report["results"][0], "library-missing")


@pytest.mark.parametrize("command", ["check", "audit"])
@pytest.mark.parametrize(("flags", "status"), [(["-lgone"], 1), ([], 2)])
def test_one_damaged_member_hides_nothing_and_is_no_pass(shop, command, flags, status):
    shop.library("libgone.so")
    options = {"compression": zipfile.ZIP_STORED, "tag": TAG.replace("linux", "manylinux_2_36")}
    wheel = shop.package(shop.module("native", "", *flags), {"pkg/data.txt": "answer = 42"}, **options)
    wheel.write_bytes(wheel.read_bytes().replace(b"answer = 42", b"answer = 43"))
    report, actual = shop.report(command, wheel)
    (result,) = report["results"]
    assert (actual, result["verdict"]) == (status, "fails" if flags else "unknown")
    assert finding(result, "file-unread")["files"] == ["pkg/data.txt"]
    assert "CRC does not match" in report["errors"][0]["message"]


def test_unreadable_input_beside_a_healthy_one_is_no_pass(shop):
    assert shop.run("check", "absent.whl", shop.wheel({"pkg.py": ""})).returncode == 2


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["chek", "x"],
        ["check"],
        ["check", "/bin/sh", "--format", "yaml"],
        ["check", "/bin/sh", "--target", "./absent"],
        ["check", "/bin/sh", "--env", "NOVALUE"],
        ["check", "/bin/sh", "--page-size", "5000"],
        ["check", "/bin/sh", "--cpu", "haswel"],
        ["check", "/bin/sh", "--cpu", "graviton2"],
        ["check", "/bin/sh", "-o", "absent/report.txt"],
        ["check", "/bin/sh", "--limit", "speed=1"],
        ["check", "/bin/sh", "--limit", "size=big"],
        ["check", "/bin/sh", "--limit", "nesting=9999"],
        ["generate", "powershell"],
    ],
)
def test_bad_usage(shop, arguments):
    done = shop.run(*arguments)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)


def test_corrupted_elf_files_never_crash(shop):
    original = shop.library(
        "libv.so", "extern int puts(); int f(){return puts(0);}", versions="V1{f;};"
    ).read_bytes()
    chance = random.Random(1)
    for number in range(400):
        data = bytearray(original)
        for _ in range(chance.choice([1, 4, 32])):
            # The tables are in the first two KiB, and the dynamic section is in the last page that is loaded.
            data[chance.choice([chance.randrange(4, 2048), chance.randrange(11700, 12300)])] = chance.choice(
                [0, 1, 127, 255]
            )
        (shop.folder / f"lib{number}.so").write_bytes(
            data[: chance.choice([None, None, chance.randrange(4, len(data))])]
        )
    assert shop.report("check", shop.folder, timeout=60)[1] == 1
    assert shop.report("inspect", shop.folder, timeout=60)[1] == 2


def test_names_cannot_reach_the_terminal(shop):
    shop.compile("libevil.so", "", b"-Wl,-soname,lib\x1b[2J\xff.so")
    library = shop.library("libuser.so", "", "-levil")
    assert "lib\\x1b[2J\\xff.so" in shop.run("check", library).stdout
    assert shop.check(library)["loader_message"].startswith("lib\x1b[2J\ufffd.so: cannot open")


def test_hostfit_itself_loads_nothing_from_the_working_folder(shop):
    for name in ("libc.so.6", "libm.so.6"):
        (shop.folder / name).write_text("not a library")
    assert shop.run("--version").returncode == 0


@pytest.mark.parametrize(
    "names",
    [("pkg-1.0.data/platlib/pkg/a.py", "pkg/a.py"), ("pkg/a.py", "pkg"), ("pkg", "pkg/b/a.py")],
)
def test_members_that_install_to_one_path(shop, names):
    assert "twice, or as both" in refusal(shop, shop.wheel(dict.fromkeys(names, "")))


@pytest.mark.parametrize("name", ["pkg/part.py", f"pkg/part{SUFFIX}", "pkg-1.0.dist-info/LICENSE"])
def test_a_damaged_member_is_not_taken_for_absent(shop, name):
    files = {"pkg/__init__.py": "import pkg.part", "pkg/part.py": "", name: "answer = 42"}
    wheel = shop.wheel(files, compression=zipfile.ZIP_STORED)
    wheel.write_bytes(wheel.read_bytes().replace(b"answer = 42", b"answer = 43"))
    report, status = shop.report("check", wheel)
    assert (status, report["results"][0]["verdict"]) == (2, "unknown")


@pytest.mark.parametrize("source", [b"x = 'caf\xe9'", b"x = 1  # \0", b"# coding: nonesuch\nx = '\xe9'"])
def test_a_source_that_python_cannot_decode_is_no_pass(shop, source):
    wheel = shop.wheel({"pkg.py": source})
    shop.unpack(wheel)
    assert shop.really("import pkg") is not None
    assert shop.check(wheel)["verdict"] == "unknown"


@pytest.mark.parametrize(
    "metadata",
    [
        b"Metadata-Version: 2.1\nName: pkg\nVersion: 1.0\nRequires-Python:\n >=3.99\n",
        b"Metadata-Version: 2.1\rName: pkg\rVersion: 1.0\rRequires-Python: >=3.99\r",
        b"\xff\0garbage",
    ],
    ids=["folded", "cr", "garbage"],
)
def test_metadata_that_pip_refuses(shop, metadata):
    wheel = shop.wheel({"pkg.py": "", "pkg-1.0.dist-info/METADATA": metadata})
    assert shop.pip_install(wheel).returncode != 0
    assert shop.check(wheel)["verdict"] == "fails"
