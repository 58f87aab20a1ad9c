"""Targets that are known by name."""

import platform
import subprocess

import pytest

from workshop import MACHINE, MINOR, SUFFIX, finding, rules

TRIPLET = f"{MACHINE}-linux-gnu"


def needing(shop, library, version, symbol):
    """A library that needs one versioned symbol of a core library, linked against a stand-in."""
    stub = shop.library(
        f"stub/{library}",
        f"void {symbol}(void) {{}}",
        "-nostdlib",
        "-fno-builtin",
        versions=f"{version} {{ {symbol}; }};",
    )
    source = f"void {symbol}(void); void* use = {symbol};"
    return shop.library("libuser.so", source, "-nostdlib", "-fno-builtin", stub)


def verdicts(shop, path, *targets):
    report, _ = shop.report("check", path, *(f"--target={target}" for target in targets))
    return [result["verdict"] for result in report["results"]]


def test_a_new_exp_fails_on_ubuntu_18_04(shop):
    module = shop.module("native", "#include <math.h>\ndouble grow(double x) { return exp(x); }", "-lm")
    result = shop.check(shop.package(module), "-t", "ubuntu:18.04")
    assert result["loader_message"].startswith(f"/lib/{TRIPLET}/libm.so.6: version `GLIBC_2.29' not found")
    assert finding(result, "version-missing")["fixes"][-1] == "deploy on ubuntu:20.04 or newer"
    assert result["target"]["kind"] == "built-in"
    assert "table" in result["assumptions"][0]


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("ubuntu:jammy", "ubuntu:22.04"),
        ("Ubuntu 22.04", "ubuntu:22.04"),
        ("rocky:9", "rockylinux:9"),
        ("al2023", "amazonlinux:2023"),
        ("debian:bookworm", "debian:12"),
        ("lambda:3.12", "lambda:python3.12"),
        ("manylinux_2_28", "manylinux_2_28"),
    ],
)
def test_names_that_people_type(shop, typed, name):
    report, _ = shop.report("targets", typed)
    assert [target["name"] for target in report["targets"]] == [name]


def test_a_typo_gets_a_suggestion(shop):
    done = shop.run("check", shop.library("liba.so"), "-t", "ubunut:22.04")
    assert done.returncode == 2
    assert "did you mean ubuntu:22.04?" in done.stderr


def test_every_target_loads_a_plain_library(shop):
    listed, _ = shop.report("targets")
    names = [target["name"] for target in listed["targets"] if MACHINE in target["architectures"]]
    report, status = shop.report("check", shop.library("liba.so", "", "-nostdlib"), "-t", "*")
    assert [result["target"]["name"] for result in report["results"]] == names
    assert status == 0


def test_a_version_belongs_to_one_library(shop):
    assert verdicts(shop, needing(shop, "libc.so.6", "GLIBC_2.30", "gettid"), "debian:11") == ["loads"]
    assert verdicts(shop, needing(shop, "libm.so.6", "GLIBC_2.30", "gettid"), "debian:11") == ["fails"]


def test_threads_moved_into_libc_in_2_34(shop):
    user = shop.library(
        "libuser.so", "void pthread_create(void); void* use = pthread_create;", "-nostdlib", "-w"
    )
    assert verdicts(shop, user, "debian:11", "rhel:9") == ["fails", "loads"]


def test_unversioned_references_are_judged_by_release(shop):
    user = shop.library("libuser.so", "void qsort_r(void); void* use = qsort_r;", "-nostdlib")
    assert verdicts(shop, user, "alpine:3.12", "alpine:3.16") == ["fails", "loads"]


def test_what_is_not_core_is_unknown(shop):
    shop.library("libssl.so.3")
    result = shop.check(shop.library("libuser.so", "", "-l:libssl.so.3"), "-t", "ubuntu:22.04")
    assert (result["verdict"], rules(result)) == ("unknown", ["library-unseen"])
    cpp = needing(shop, "libstdc++.so.6", "GLIBCXX_3.4", "_Znwm")
    assert verdicts(shop, cpp, "alpine:3.20", "centos:7") == ["unknown", "loads"]


def test_a_version_that_comes_with_an_update_is_unknown(shop):
    loader = {"x86_64": "ld-linux-x86-64.so.2", "aarch64": "ld-linux-aarch64.so.1"}[MACHINE]
    user = needing(shop, loader, "GLIBC_2.35", "__rseq_offset")
    assert verdicts(shop, user, "rhel:8", "rhel:9", "rhel:10") == ["fails", "unknown", "loads"]


def test_symbols_newer_than_the_tables_are_unknown(shop):
    user = needing(shop, "libc.so.6", "GLIBC_2.42", "uabs")
    assert verdicts(shop, user, "fedora:42", "fedora:43") == ["fails", "unknown"]


def test_a_lambda_runtime_fixes_the_python(shop):
    wheel = shop.wheel({"pkg/__init__.py": ""}, tag=f"cp39-cp39-linux_{MACHINE}")
    assert verdicts(shop, wheel, "amazonlinux:2", "lambda:python3.9", "lambda:python3.12") == [
        "loads",
        "loads",
        "fails",
    ]


def test_the_architecture_comes_from_the_name_the_cpu_or_the_files(shop):
    wheel = shop.wheel({"pkg/__init__.py": ""}, tag=f"cp3{MINOR}-none-manylinux2014_aarch64")
    assert shop.check(wheel, "-t", "debian:12")["target"]["architecture"] == "aarch64"
    assert shop.check(wheel, "-t", "debian:12/amd64")["verdict"] == "fails"
    assert shop.check(wheel, "-t", "debian:12", "--cpu", "haswell")["verdict"] == "fails"
    assert "no built-in table" in shop.run("check", wheel, "-t", "centos:6").stderr


def test_inspect_names_the_oldest_releases(shop):
    report, _ = shop.report("inspect", needing(shop, "libm.so.6", "GLIBC_2.29", "exp"))
    assert report["inspections"][0]["oldest_releases"][:3] == ["ubuntu:20.04", "debian:11", "rhel:9"]


def test_a_pattern_gives_a_matrix(shop):
    done = shop.run(
        "check", needing(shop, "libm.so.6", "GLIBC_2.29", "exp"), "-t", "ubuntu:1[68].*", "-t", "noble"
    )
    rows = [line.split()[:2] for line in done.stdout.splitlines() if line.startswith(("  ✓", "  ✗"))]
    assert rows == [["✗", "ubuntu:16.04"], ["✗", "ubuntu:18.04"], ["✓", "ubuntu:24.04"]]
    assert done.stdout.count("error[version-missing]") == 1


def test_the_tables_hold_what_this_machines_libraries_export(shop):
    release = platform.freedesktop_os_release()
    references = []
    for library in ("libc.so.6", "libm.so.6", "libstdc++.so.6", "libgcc_s.so.1"):
        for line in subprocess.check_output(
            ["nm", "-D", "--defined-only", f"/lib/{TRIPLET}/{library}"], text=True
        ).splitlines():
            _, kind, name = line.split()
            if kind in "TWi" and "@@" in name and "PRIVATE" not in name:
                references.append(name.split("@")[0])
    source = "".join(
        f'extern char s{n} __asm__("{name}"); void* p{n} = &s{n};\n' for n, name in enumerate(references)
    )
    user = shop.library("libuser.so", source, "-lm", "-lstdc++", "-lgcc_s", "-Wl,--no-warnings")
    assert len(references) > 5000
    assert verdicts(shop, user, "host", f"{release['ID']}:{release['VERSION_ID']}") == ["loads", "loads"]


@pytest.mark.skipif(MACHINE != "x86_64", reason="the version is x86_64's")
def test_the_clocks_of_librt_bind_before_and_after_their_move(shop):
    user = needing(shop, "librt.so.1", "GLIBC_2.2.5", "clock_gettime")
    assert set(verdicts(shop, user, "centos:*", "debian:*", "rhel:*", "ubuntu:*")) == {"loads"}


def test_many_targets_answer_as_each_does_alone(shop):
    # The targets part ways at different points of one import, and share what comes before.
    files = {
        "pkg/__init__.py": "import platform\ntry:\n  from . import fast\nexcept ImportError:\n"
        "  if platform.libc_ver()[1] == '2.27':\n    from . import broken\n",
        f"pkg/fast{SUFFIX}": shop.module(
            "fast", "double exp(double); double f(double x){return exp(x);}", "-lm"
        ),
        f"pkg/broken{SUFFIX}": shop.module("broken", "int gone(); int f(){return gone();}"),
        "other.py": "import pkg",
    }
    options = [shop.wheel(files), "--import", "os", "--import", "other"]
    names = ["debian:12", "ubuntu:18.04", "ubuntu:16.04", "ubuntu:22.04", "debian:10", "rhel:7", "rhel:8"]
    together = shop.report("check", *options, *(f"--target={name}" for name in names))[0]["results"]
    assert together == [shop.check(*options, "--target", name) for name in names]
    assert [result["verdict"] for result in together] == ["loads", "fails", *["loads"] * 5]


def test_lambda_may_bring_boto3(shop):
    wheel = shop.wheel({"handler.py": "import boto3"}, tag="py3-none-any")
    assert verdicts(shop, wheel, "amazonlinux:2023", "lambda:python3.12") == ["fails", "unknown"]


def test_the_oldest_musl_release_knows_packed_relocations(shop):
    source = 'static void f(void) {} __attribute__((section(".init_array"), aligned(8))) void *start = f;'
    library = shop.library("libx.so", source, "-nostdlib", "-Wl,-z,pack-relative-relocs")
    wheel = shop.wheel({"libx.so": library}, tag=f"py3-none-musllinux_1_2_{MACHINE}")
    (oldest,) = shop.report("inspect", wheel)[0]["inspections"][0]["oldest_releases"]
    assert verdicts(shop, wheel, "alpine:3.17", oldest) == ["fails", "loads"]


@pytest.mark.parametrize("image", ["debian:12-slim", "python:3.12-slim", "python:3.11.9-slim-bookworm"])
@pytest.mark.parametrize(("soname", "verdict"), [("libGL.so.1", "fails"), ("libpam.so.0", "unknown")])
def test_a_slim_image_knows_which_libraries_it_has(shop, image, soname, verdict):
    library = shop.library("libuser.so", "", shop.library(f"away/{soname}"))
    assert shop.check(library, "-t", image)["verdict"] == verdict
    assert shop.check(shop.library("libplain.so", "", "-lm"), "-t", image)["verdict"] == "loads"


@pytest.mark.parametrize(("function", "verdict"), [("BZ2_bzlibVersion", "loads"), ("BZ2_absent", "fails")])
def test_a_slim_image_knows_the_symbols_of_common_libraries(shop, function, verdict):
    library = shop.library(
        "libuser.so", f"void {function}(void); void f(void) {{ {function}(); }}", "-l:libbz2.so.1.0"
    )
    assert (shop.really(f"import ctypes; ctypes.CDLL({str(library)!r})") is None) == (verdict == "loads")
    assert shop.check(library, "-t", "python:3.12-slim")["verdict"] == verdict


# From the histories of docker-library/python and repo-info.
@pytest.mark.parametrize(
    ("image", "system"),
    [
        ("python:3.6-slim", "Debian 11"),
        ("python:3.8-slim", "Debian 12"),
        ("python:3.11.3", "Debian 11"),
        ("python:3.12.3-slim", "Debian 12"),
        ("docker.io/library/python:3.12@sha256:" + "0" * 64, "Debian 13"),
        ("python:3.11.9-alpine", "Alpine Linux 3.20"),
    ],
)
def test_a_python_image_is_on_the_release_of_its_last_build(shop, image, system):
    assert (
        shop.check(shop.wheel({"pkg.py": ""}, tag="py3-none-any"), "-t", image)["target"]["system"] == system
    )


@pytest.mark.parametrize(
    ("soname", "without", "having"),
    [
        ("libgdbm.so.6", "debian:12-slim", "python:3.13-slim-bookworm"),
        ("libgssapi_krb5.so.2", "python:3.13-slim-bookworm", "python:3.12-slim-bookworm"),
        ("libexpat.so.1", "python:3.12-slim-bookworm", "python:3.12.3-slim"),
        ("libpq.so.5", "python:3.12-slim", "python:3.12"),
        ("libz.so.1", "gcr.io/distroless/cc-debian12", "distroless/base-debian13"),
        ("libstdc++.so.6", "distroless/base-debian13", "distroless/cc-debian13:nonroot"),
    ],
)
def test_images_differ_in_their_libraries(shop, soname, without, having):
    library = shop.library("libuser.so", "", shop.library(f"away/{soname}"))
    lacking, other = verdicts(shop, library, without, having)
    assert lacking == "fails" and other != "fails"


def test_only_the_full_python_image_has_tk(shop):
    images = ("python:3.12-slim", "distroless/python3-debian13", "python:3.12-alpine", "python:3.12")
    wheel = shop.wheel({"pkg.py": "import tkinter"}, tag="py3-none-any")
    assert verdicts(shop, wheel, *images) == ["fails", "fails", "fails", "loads"]
    wheel = shop.wheel({"pkg.py": "try: import tkinter\nexcept ImportError: import ssl"}, tag="py3-none-any")
    assert verdicts(shop, wheel, *images) == ["loads"] * 4


@pytest.mark.parametrize(("flags", "verdict"), [(["-static"], "loads"), ([], "fails")])
def test_an_image_without_a_loader_starts_only_static_programs(shop, flags, verdict):
    command = ["gcc", "-xc", "-", "-o", "app", *flags]
    subprocess.run(command, input="int main(void) { return 0; }", text=True, cwd=shop.folder, check=True)
    assert verdicts(shop, "app", "scratch", "distroless/static-debian12") == [verdict] * 2


def test_another_image_is_offered_by_its_registry(shop):
    done = shop.run("check", shop.library("libx.so"), "-t", "nvidia/cuda:12.4.1-base-ubuntu22.04")
    assert done.returncode == 2 and "docker://nvidia/cuda:12.4.1-base-ubuntu22.04" in done.stderr
