"""`hostfit diff`."""

import shutil

import pytest

from workshop import MACHINE, MINOR, SUFFIX


def differences(shop, *arguments):
    """From each name to its change and whether that is worse, and the status under --exit-code."""
    report, status = shop.report("diff", *arguments, "--exit-code")
    (comparison,) = report["comparisons"]
    return {each["name"]: (each["change"], each["worse"]) for each in comparison["differences"]}, status


def install(shop, root, soname, version):
    shutil.copy(shop.library(soname), root / f"usr/lib/{soname}.{version}")
    (root / "usr/lib" / soname).symlink_to(f"{soname}.{version}")


@pytest.fixture
def build(shop, root):
    """A build machine. The root is its target, which lacks one library and has one older and one newer."""
    top = shutil.copytree(root, shop.folder / "build")
    for soname, here, there in [("libgone.so.1", 0, None), ("libold.so.1", 10, 9), ("libnew.so.1", 1, 2)]:
        install(shop, top, soname, here)
        if there:
            install(shop, root, soname, there)
    (root / "etc").mkdir()
    (root / "etc/ld.so.preload").write_text("libnew.so.1\n")
    return top


def test_what_the_target_lacks_or_has_older_comes_first(shop, build, root):
    report, status = shop.report("diff", build, root)
    assert [
        (each["section"], each["name"], each["change"], each["worse"])
        for each in report["comparisons"][0]["differences"]
    ] == [
        ("libraries", "libgone.so.1", "missing", True),
        ("libraries", "libold.so.1", "older", True),
        ("libraries", "libnew.so.1", "newer", False),
        ("preloads", "libnew.so.1", "extra", False),
    ]
    assert status == 0
    done = shop.run("diff", build, root, "--exit-code")
    assert done.returncode == 1
    assert "libold.so.1 1.10 → 1.9" in done.stdout
    assert differences(shop, root, root) == ({}, 0)


def test_for_keeps_what_the_files_load(shop, build, root):
    found, status = differences(shop, build, root, "--for", shop.library("liba.so", "", "-l:libgone.so.1"))
    assert (found["libgone.so.1"], "libold.so.1" in found, status) == (("missing", True), False, 1)
    assert differences(shop, build, root, "--for", shop.library("libb.so"))[1] == 0


def test_an_older_libc_matters_only_to_files_that_need_more(shop):
    hosts = ("debian:12", "ubuntu:18.04")
    assert differences(shop, *hosts)[0]["GLIBCXX"] == ("older", True)
    exp = shop.library("libexp.so", "double exp(double); void* use = exp;", "-lm")
    assert differences(shop, *hosts, "--for", exp) == ({"glibc": ("older", True)}, 1)
    assert differences(shop, *hosts, "--for", shop.library("libplain.so")) == ({}, 0)


def test_a_name_in_a_message_does_not_decide_what_matters(shop):
    """The missing library is unknown on both hosts, and has nothing to do with their glibc."""
    user = shop.library("libuser.so", "", shop.library("libglibc_helper.so.1"))
    assert differences(shop, "ubuntu:22.04", "ubuntu:18.04", "--for", user) == ({}, 0)


def test_what_one_side_cannot_show_is_not_compared(shop, root):
    report, _ = shop.report("diff", root, "ubuntu:26.04")
    assert "libraries" in report["comparisons"][0]["not_compared"]
    assert all(each["section"] != "libraries" for each in report["comparisons"][0]["differences"])


def test_the_odd_node_is_named(shop, root):
    (shop.folder / "nodes").mkdir()
    for node, cpu in enumerate(["sandybridge", "haswell", "haswell", "haswell"]):
        shop.run("profile", root, "--cpu", cpu, "-o", f"nodes/n{node}")
    report, _ = shop.report("diff", "nodes")
    assert (report["first"], report["comparisons"][0]["names"]) == (
        ["nodes/n1", "nodes/n2", "nodes/n3"],
        ["nodes/n0"],
    )
    assert differences(shop, "nodes")[0]["avx2"] == ("missing", True)
    assert shop.run("diff", "nodes").stdout.startswith("3 of 4 machines are alike")


def test_two_releases_of_a_wheel(shop):
    def release(version, code, libraries, glibc):
        shop.library("libextra.so.1")
        files = {
            f"pkg/native{SUFFIX}": shop.module("native", code, "-lm", *(["-l:libextra.so.1"] if code else []))
        }
        files |= {f"pkg.libs/{name}": shop.library(name) for name in libraries}
        return shop.wheel(files, f"pkg-{version}", tag=f"cp3{MINOR}-abi3-manylinux_{glibc}_{MACHINE}")

    old = release(1, "", ["libblas-0123abcd.so.3.1", "libgone-0123abcd.so"], "2_17")
    new = release(2, "double exp(double); void* use = exp;", ["libblas-4567cdef.so.3.2"], "2_31")
    assert differences(shop, old, new) == (
        {
            "GLIBC": ("newer", True),
            "tag for glibc": ("newer", True),
            "libextra.so.1": ("extra", True),
            "libblas": ("other", False),
            "libgone": ("missing", False),
        },
        1,
    )
    assert differences(shop, new, old)[1] == 0
    assert shop.run("diff", old, "host").returncode == 2


@pytest.mark.parametrize("form", ["markdown", "html"])
def test_hostile_names_stay_text(shop, build, root, form):
    install(shop, build, "lib<script>|[x](y).so.1", 0)
    page = shop.run("diff", build, root, "--format", form).stdout
    assert "libgone" in page
    assert "script" in page
    assert "<script>" not in page
    assert form == "html" or "|[x](y)" not in page


@pytest.mark.skipif(MACHINE != "x86_64", reason="the levels are x86-64's")
@pytest.mark.parametrize(
    ("project", "level", "status"), [("p", "x86-64", 0), ("p", "x86-64-v3", 1), ("q", "x86-64", 1)]
)
def test_folders_of_wheels_and_their_cpu_levels(shop, project, level, status):
    for folder, name, march in [("old", "p", "x86-64"), ("new", project, level)]:
        module = shop.module("native", "volatile double a;", "-O2", f"-march={march}", init="a = a * a + a;")
        wheel = shop.package(module, name=name)
        (shop.folder / folder).mkdir()
        wheel.rename(shop.folder / folder / wheel.name)
    assert shop.run("diff", "old", "new", "--exit-code").returncode == status
