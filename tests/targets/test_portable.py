"""The portable build, run inside a root that has no C library."""

import os
import shutil
import subprocess

import pytest

from workshop import TOP


@pytest.mark.plain_build
def test_it_captures_and_checks_where_there_is_no_libc(shop):
    bare = shop.folder / "bare"
    subprocess.run(
        [TOP / "tools/portable", bare], env=os.environ | {"HOSTFIT": str(shop.hostfit)}, check=True
    )
    shutil.copy(shop.library("libuser.so", "double exp(double); void* use = exp;", "-lm"), bare)

    def inside(*arguments):
        sandbox = ["bwrap", "--bind", bare, "/", "--clearenv", "--setenv", "LD_PRELOAD", "/libuser.so"]
        return subprocess.run(
            [*sandbox, "/hostfit-portable/hostfit", *arguments], capture_output=True, text=True
        )

    assert inside("profile", "-o", "/saved").returncode == 0
    report, _ = shop.report("inspect", bare / "saved")
    sections = report["targets"][0]["sections"]
    assert (sections["libc"], sections["preloads"]) == ({}, {"/libuser.so": ""})
    done = inside("check", "/libuser.so", "-t", "ubuntu:18.04")
    assert (done.returncode, done.stderr) == (1, "")
    assert "GLIBC_2.29" in done.stdout
