"""Saved machines."""

import base64
import shutil
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import pytest

from workshop import MACHINE, TOP, finding, rules

KEPT = Path(__file__).with_name("format-1.profile.base64")


def capture(shop, *arguments, name="saved.profile", **options):
    done = shop.run("profile", *arguments, "-o", name, **options)
    assert done.returncode == 0, done.stderr
    return shop.folder / name


def install(library, folder):
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(library, folder)


def sections_of(shop, profile):
    report, _ = shop.report("inspect", profile)
    return report["targets"][0]["sections"]


def test_a_profile_gives_the_findings_of_its_root(shop, root):
    install(shop.library("libdeep.so", "int deep;"), root / "opt/private")
    flags = ("-ldeep", "-Wl,-rpath,$ORIGIN/../../opt/private")
    install(shop.library("libdep.so", "int old;", *flags, versions="DEP_1 { old; };"), root / "usr/lib")
    (root / "usr/lib/libscript.so").write_text("INPUT(libdep.so)" + " " * 64)
    shop.library("libdep.so", "int old, new;", versions="DEP_1 { old; }; DEP_2 { new; };")
    shop.library("libgone.so")
    shop.library("libscript.so")
    users = {
        (): shop.library("libfine.so", "extern int old, deep; void* use[] = {&old, &deep};", "-ldep"),
        ("version-missing",): shop.library("libnew.so", "extern int new; void* use = &new;", "-ldep"),
        ("symbol-missing",): shop.library("libloose.so", "extern int loose; void* use = &loose;", "-ldep"),
        ("library-missing",): shop.library(
            "liblost.so", "", "-lgone", "-Wl,-rpath,/project/build:/opt/build"
        ),
        ("library-invalid",): shop.library("libtext.so", "", "-lscript"),
    }
    profile = capture(shop, root)
    for expected, user in users.items():
        saved = shop.check(user, "-t", profile, "--tree")
        live = shop.check(user, "-t", root, "--tree")
        assert tuple(rules(saved)) == expected
        assert (saved["findings"], saved["tree"]) == (live["findings"], live["tree"])


def test_a_search_that_leaves_the_scanned_folders_is_unknown(shop, root):
    install(shop.library("libdep.so"), root / "srv/site/lib")
    user = shop.library("libuser.so", "", "-ldep", "-Wl,-rpath,/srv/site/lib")
    result = shop.check(user, "-t", capture(shop, root))
    assert result["verdict"] == "unknown"
    assert finding(result, "library-unseen")["fixes"] == ["capture it again with --include /srv/site/lib"]
    assert rules(shop.check(user, "-t", capture(shop, root, "--include", "/srv"))) == []


def test_an_unscanned_folder_may_hide_the_library_that_is_found(shop, root):
    (root / "srv/site/lib").mkdir(parents=True)
    user, profile = shop.library("libuser.so", "", "-lm"), capture(shop, root)
    result = shop.check(user, "-t", profile, "--env", "LD_LIBRARY_PATH=/srv/site/lib")
    assert (result["verdict"], rules(result)) == ("unknown", ["library-unseen"])
    assert shop.check(user, "-t", profile, "--env", "LD_LIBRARY_PATH=/nowhere")["verdict"] == "loads"


def test_this_host_is_saved_with_its_python_and_tools_and_no_secret(shop):
    shop.library("lib/libdep.so")
    environment = {"LD_LIBRARY_PATH": str(shop.folder / "lib"), "API_TOKEN": "secret"}
    profile = capture(shop, env=environment)
    wheel = shop.package(shop.module("native", "", "-Llib", f"-L{shop.folder}/lib", "-ldep"))
    saved, live = shop.check(wheel, "-t", profile, "--tree"), shop.check(wheel, "--tree", env=environment)
    assert saved["verdict"] == "loads"
    assert saved | {"target": live["target"]} == live
    assert saved["target"] | {"name": "this host", "kind": "host"} == live["target"]

    sections = sections_of(shop, profile)
    assert set(sections["environment"]) == {"PATH", "LD_LIBRARY_PATH"}
    assert "stdio.h" in sections["headers"]
    for tool, command in {
        "gcc": "gcc -dumpfullversion",
        "binutils": "ld --version",
        "cmake": "cmake --version",
    }.items():
        first_line = subprocess.check_output(f"/usr/bin/{command}".split(), text=True).splitlines()[0]
        assert sections["toolchain"][tool] == first_line.split()[-1]


def test_mpi_and_cuda_headers_are_listed(shop, root):
    for path, text in {
        "opt/mpi/include/mpi.h": '#define MPICH_VERSION "4.1.2"',
        "opt/cuda/include/cuda.h": "",
    }.items():
        (root / path).parent.mkdir(parents=True)
        (root / path).write_text(text)
    sections = sections_of(
        shop, capture(shop, root, "--env", "MPI_HOME=/opt/mpi", "--env", "CUDA_HOME=/opt/cuda")
    )
    assert (sections["toolchain"], set(sections["headers"])) == ({"MPICH": "4.1.2"}, {"mpi.h", "cuda.h"})


def test_the_bytes_do_not_depend_on_jobs_or_on_the_way_out(shop, root):
    piped = subprocess.check_output([shop.hostfit, "profile", root, "-o", "-", "--jobs", "1"])
    assert piped == capture(shop, root, "--jobs", "4").read_bytes()


def test_a_cut_altered_or_newer_profile_is_refused(shop, root):
    whole, user = capture(shop, root).read_bytes(), shop.library("libuser.so")
    middle = len(whole) // 2
    for damaged, complaint in [
        (whole[:20], "cut short"),
        (whole[:-1], "cut short"),
        (whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :], "checksum"),
        (whole + b"\n", "checksum"),
        (whole[:16] + struct.pack("<I", 2) + whole[20:], "format 2"),
    ]:
        (shop.folder / "damaged").write_bytes(damaged)
        done = shop.run("check", user, "-t", "damaged")
        assert (done.returncode, done.stdout) == (2, "")
        assert complaint in done.stderr


def test_damage_under_a_right_checksum_is_an_error_and_no_crash(shop, root):
    whole, user = capture(shop, root).read_bytes(), shop.library("libuser.so")
    statuses = set()
    for offset in [
        *range(32, 40),
        *range(40, len(whole), len(whole) // 30),
        *range(len(whole) - 600, len(whole), 20),
    ]:
        damaged = bytearray(whole)
        damaged[offset] ^= 0x55
        damaged[20:24] = struct.pack("<I", zlib.crc32(damaged[24:]))
        (shop.folder / "damaged").write_bytes(damaged)
        statuses.add(shop.run("check", user, "-t", "damaged").returncode)
    assert 2 in statuses
    assert statuses <= {0, 1, 2, 3}


def test_links_that_loop_or_lead_out_are_contained(shop, root):
    outside = shop.library("outside/libdep.so")
    (root / "usr/lib/libdep.so").symlink_to(outside)
    (root / "usr/lib/libloop.so").symlink_to("libloop.so")
    (root / "usr/include").mkdir()
    (root / "usr/include/up").symlink_to("..")
    profile = capture(shop, root, "--include", "/")
    assert "libdep.so" not in sections_of(shop, profile)["libraries"]
    assert rules(shop.check(shop.library("libuser.so", "", outside), "-t", profile)) == ["library-missing"]


def test_a_folder_of_profiles_groups_the_nodes_that_are_alike(shop, root):
    (shop.folder / "nodes").mkdir()
    user = shop.library("libuser.so", "extern int wanted; void* use = &wanted;", shop.library("libdep.so"))
    # The odd one differs only inside one library.
    for node, source in enumerate(["int wanted;", "int wanted;", "int other;", "int wanted;"]):
        install(shop.library("libdep.so", source), root / "usr/lib")
        capture(shop, root, name=f"nodes/n{node}.profile")
    report, status = shop.report("check", user, "-t", "nodes")
    assert [result["verdict"] for result in report["results"]] == ["loads", "loads", "fails", "loads"]
    assert status == 1
    assert "✓ nodes/n0.profile and 2 more" in shop.run("check", user, "-t", "nodes").stdout

    (shop.folder / "nodes/n4.profile").touch()
    report, _ = shop.report("check", user, "-t", "nodes")
    assert [error["path"] for error in report["errors"]] == ["nodes/n4.profile"]


def test_format_1_still_opens(shop):
    """The kept profile is never made again. It is of a root with a stand-in loader, libc and libdep."""
    profile = shop.folder / "kept.profile"
    profile.write_bytes(base64.b64decode(KEPT.read_text()))
    sections = sections_of(shop, profile)
    assert sections["libc"] == {"glibc": "2.34", "x86_64": ""}
    assert sections["libraries"]["libdep.so.1"] == "1.2.3"
    assert "avx2" in sections["CPU features"]
    if MACHINE != "x86_64":
        pytest.skip("the rest needs libraries for x86_64")
    shop.library("libdep.so.1", "int old, new;", "-nostdlib", versions="DEP_1 { old; }; DEP_2 { new; };")
    for symbol, message in {"old": None, "new": "/opt/lib/libdep.so.1: version `DEP_2' not found"}.items():
        user = shop.library(
            "libuser.so", f"extern int {symbol}; void* use = &{symbol};", "-nostdlib", "-l:libdep.so.1"
        )
        assert shop.check(user, "-t", profile)["loader_message"] == (
            message and f"{message} (required by {user})"
        )
    # It has no modes.
    unread = finding(shop.check(user, "-t", profile, "--user=1000"), "permission-denied")
    assert unread["severity"] == "unknown"


def test_the_documented_variables_are_the_kept_ones(shop, root):
    page = (TOP / "docs/profile-format.md").read_text()
    documented = page.split("## Variables")[1].split("##")[0].split("`")[1::2]
    settings = [f"--env={name}=/nowhere" for name in [*documented, "HOME", "AWS_SECRET_ACCESS_KEY"]]
    assert set(sections_of(shop, capture(shop, root, *settings))["environment"]) == set(documented)


def test_a_library_beside_the_interpreter_is_suggested_from_a_profile_too(shop, root):
    python = Path(sys.executable).resolve()
    for word in subprocess.run(["ldd", python], capture_output=True, text=True, check=True).stdout.split():
        if word.startswith("/"):
            install(word, root / Path(word[1:]).parent)
    install(python, root / "opt/py/bin")
    (root / f"opt/py/lib/{python.name}/site-packages").mkdir(parents=True)
    install(shop.library("libdep.so"), root / "opt/py/lib")
    named = ("--python", f"/opt/py/bin/{python.name}")
    wheel = shop.package(shop.module("native", "", "-ldep"))
    for target in (root, capture(shop, root, *named)):
        cause = finding(shop.check(wheel, "-t", target, *named), "library-missing")["cause"]
        assert cause.startswith("/opt/py/lib/libdep.so exists")
