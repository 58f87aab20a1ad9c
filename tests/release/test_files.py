"""All that the files of release 0.1 say still has its effect. record.py tells how they were made."""

import base64
import shutil
import tomllib
from pathlib import Path

import pytest

from release import stand_ins
from workshop import MACHINE, finding, rules

pytestmark = pytest.mark.skipif(MACHINE != "x86_64", reason="the files describe an x86-64 machine")

_WITH_EXTRA = "--env=LD_LIBRARY_PATH=/opt/lib:/opt/extra/below"


@pytest.fixture(autouse=True)
def root(shop):
    """Puts the files in the working folder. The machine is built again only to link against."""
    shutil.copytree(Path(__file__).with_name("0.1"), shop.folder, dirs_exist_ok=True)
    profile = base64.b64decode((shop.folder / "node.profile.base64").read_text())
    (shop.folder / "node.profile").write_bytes(profile)
    return stand_ins.machine(shop)


def gate(shop, policy, *arguments):
    report, _ = shop.report("gate", "--policy", policy, *arguments)
    assert report["errors"] == []
    return report["results"]


def expect_messages(result, rule, expected):
    """Each pair of words is in one finding of the rule, and the rule has no other findings."""
    messages = [each["message"] for each in result["findings"] if each["rule"] == rule]
    for first, second in expected:
        assert sum(first in each and second in each for each in messages) == 1, (first, second, messages)
    assert len(messages) == len(expected)


def test_the_profile_holds_every_section(shop):
    (saved,) = shop.report("inspect", "node.profile")[0]["targets"]
    assert (saved["origin"], saved["written_by"]) == ("root root", "0.1.0")
    assert {"/opt/lib", "/opt/deep", "/opt/extra/below", "/usr/lib64"} < set(saved["scanned_folders"])
    expected = {
        "libc": {"glibc": "2.34", "x86_64": ""},
        "C++ runtime": {"CXXABI": "1.3.13", "GLIBCXX": "3.4.29"},
        "libraries": {"libdep.so.1": "DEP_1", "libnccl.so.2": ""},
        "Python": {"3.11": ""},
        "CPU features": {"sse4_2": "", "popcnt": ""},
        "GPUs": {"sm_80": "1 x A100"},
        "GPU stack": {"driver": "535.104.05", "driver's CUDA": "12.2", "cuDNN": "9.19.0", "NCCL": "2.21.5"},
        "toolchain": {"binutils": "2.35", "clang": "17.0.6", "cmake": "3.26", "gcc": "11.4.1"},
        "headers": {"acme.h": "", "omp.h": ""},
        "distribution": {"name": "Stand-in 9.4"},
        "kernel": {"page size": "4096"},
        "CPU": {"model": "nehalem", "vendor": "Intel"},
        "GPU files": {"/usr/local/cuda-12.2": "CUDA toolkit 12.2.1"},
        "interpreters": {"/usr/bin/python3.11": "3.11"},
        "environment": {"CONDA_PREFIX": "/opt/conda", "LD_LIBRARY_PATH": "/opt/lib"},
    }
    for name, facts in expected.items():
        assert facts.items() <= saved["sections"][name].items()


def test_the_profile_loads_what_its_machine_would(shop):
    result = shop.check(stand_ins.old_release(shop), "--target=node.profile", "--tree")
    assert (result["verdict"], result["findings"]) == ("loads", [])
    assert result["target"]["python_path"] == "/usr/bin/python3.11"
    assert (result["target"]["libc"], result["target"]["page_size"]) == ("glibc 2.34", 4096)
    found = {node["name"]: (node["path"], node["rule"]) for node in result["tree"]}
    assert found["libdep.so.1"] == ("/opt/lib/libdep.so.1", "LD_LIBRARY_PATH")
    assert found["libdeep.so"] == ("/opt/lib/../deep/libdeep.so", "RUNPATH of libdep.so.1")


@pytest.mark.parametrize(
    ("versions", "rule"), [("DEP_1 { later; };", "symbol-missing"), ("DEP_2 { later; };", "version-missing")]
)
def test_the_profile_holds_symbols_and_their_versions(shop, versions, rule):
    later = stand_ins.library(shop, "later/libdep.so.1", "int later;", versions=versions)
    user = stand_ins.library(shop, "libuser.so", stand_ins.using("later"), later)
    assert rules(shop.check(user, "--target=node.profile")) == [rule]


@pytest.mark.parametrize(
    ("folder", "name", "verdict"),
    [
        ("/opt/extra/below", "libextra.so.1", "loads"),
        ("/opt/extra/below", "libabsent.so", "fails"),
        ("/opt/unscanned", "libunseen.so", "unknown"),
    ],
)
def test_the_profile_knows_which_folders_were_included(shop, folder, name, verdict):
    user = stand_ins.library(shop, "libuser.so", "", stand_ins.library(shop, name), f"-Wl,-rpath,{folder}")
    assert shop.check(user, "--target=node.profile")["verdict"] == verdict


def test_the_profile_brings_its_cpu_driver_and_gpu(shop, root):
    result = shop.check(stand_ins.new_release(shop), "--target=node.profile", _WITH_EXTRA)
    assert "nehalem" in finding(result, "illegal-instruction")["message"]
    assert "535.104.05" in finding(result, "driver-too-old")["message"]
    # The machine's NCCL has kernels for the H100 alone.
    user = stand_ins.library(shop, "libuser.so", "", root / "usr/lib64/libnccl.so.2")
    assert "A100" in finding(shop.check(user, "--target=node.profile"), "kernel-missing")["message"]
    assert rules(shop.check(user, "--target=node.profile", "--gpu=H100")) == []


def test_the_package_note(shop):
    options = ("--target=node.profile", _WITH_EXTRA, "--cpu=haswell", "--driver=580")
    wheel = stand_ins.new_release(shop)
    assert shop.check(wheel, *options)["verdict"] == "loads"
    noted = shop.check(wheel, *options, "--package-note=note.py")
    assert noted["loader_message"].startswith("libplugin.so: cannot open")
    # It is not for release 1.0.
    assert shop.check(stand_ins.old_release(shop), *options, "--package-note=note.py")["verdict"] == "loads"


def test_the_policy_that_init_wrote(shop):
    audit, limits, *_ = gate(shop, "initial.toml", stand_ins.old_release(shop))
    assert audit["findings"] == limits["findings"] == []

    _, limits, *checks = gate(shop, "initial.toml", stand_ins.new_release(shop))
    ceilings = [("GLIBC_2.34", "2.17"), ("GLIBCXX_3.4.29", "3.4.19"), ("CXXABI_1.3.13", "1.3.7")]
    expect_messages(
        limits, "ceiling-exceeded", [*ceilings, ("driver", "450.80.02"), ("x86-64-v3", "ceiling")]
    )
    expect_messages(limits, "library-not-allowed", [("libextra.so.1", "allowed-libraries")])
    expect_messages(limits, "gpu-not-covered", [("sm_70", "policy"), ("sm_75", "policy")])
    named = tomllib.loads((shop.folder / "initial.toml").read_text())["targets"]
    assert [each["target"]["name"] for each in checks] == named
    assert {each["severity"] for each in checks[0]["findings"] if each["rule"] == "library-unseen"} == {
        "unknown"
    }


@pytest.fixture
def every_key(shop):
    """The results of release 2.0: the audit, the limits, one for each target, and the policy's own."""
    source = "void* PyInit_unused(void) { return 0; }"
    unused = stand_ins.library(shop, "unused.abi3.so", source, stand_ins.library(shop, "libunused.so"))
    wheel = shop.wheel(
        {"helper/__init__.py": "", unused.name: unused}, "helper-1.0", "cp311-abi3-linux_x86_64"
    )
    (shop.folder / "deps").mkdir()
    wheel.rename(shop.folder / "deps" / wheel.name)
    return gate(shop, "every-key.toml", stand_ins.new_release(shop))


def test_the_limits_of_a_policy(every_key):
    audit, limits, *_ = every_key
    assert "tag-library" not in rules(audit)  # one library is allowed, and the other excluded
    ceilings = [("GLIBC_2.34", "2.28"), ("GLIBCXX_3.4.29", "3.4.25"), ("CXXABI_1.3.13", "1.3.11")]
    expect_messages(limits, "ceiling-exceeded", [*ceilings, ("driver", "535"), ("x86-64-v3", "x86-64-v2")])
    expect_messages(limits, "library-not-allowed", [("libextra.so.1", "allowed-libraries")])
    expect_messages(limits, "gpu-not-covered", [("T4", "policy")])
    assert {(each["rule"], each["severity"]) for each in limits["findings"]} == {
        ("ceiling-exceeded", "error"),  # one waiver has ended, and the other is for another file
        ("baseline-exceeded", "error"),
        ("library-not-allowed", "warning"),
        ("gpu-not-covered", "note"),
    }


def test_the_baseline(every_key):
    versions = [("GLIBC_2.34", "2.17"), ("GLIBCXX_3.4.29", "3.4.19"), ("CXXABI_1.3.13", "1.3.7")]
    others = [
        ("driver", "450.80.02"),
        ("x86-64-v3", "acme 1.0"),
        ("libextra.so.1", "1.0"),
        ("sm_70", "sm_75"),
    ]
    expect_messages(every_key[1], "baseline-exceeded", versions + others)


def test_the_targets_and_waivers_of_a_policy(every_key):
    _, _, node, rhel, own = every_key
    assert (node["subject"], node["target"]["kind"]) == ("acme 2.0 and helper 1.0", "profile")
    # The note adds libplugin.so, and `imports` leaves out the module that needs libunused.so.
    assert [(each["through"][-1], each["severity"], each.get("waiver")) for each in node["findings"]] == [
        ("libplugin.so", "error", None),
        ("libextra.so.1", "note", "the job script sets the path (until 2999-12-31)"),
    ]

    overrides = {
        "python": "3.13",
        "cpu": "haswell",
        "page_size": 65536,
        "gpus": ["T4 (sm_75)"],
        "driver": "470",
    }
    assert overrides.items() <= rhel["target"].items()
    unseen = [each for each in rhel["findings"] if each["rule"] == "library-unseen"]
    assert "libpre.so" in unseen[0]["message"]
    assert {each["severity"] for each in unseen} == {"warning"}
    assert finding(rhel, "page-alignment")["severity"] == "error"  # its waiver is for another target

    assert [(each["rule"], each["severity"]) for each in own["findings"]] == [("waiver-expired", "error")]


def test_the_host_requirements_of_a_policy(shop):
    host, _ = gate(shop, "every-key.toml", "--host=node.profile")
    tools = [("glibc 2.35", "2.34"), ("gcc 12", "11.4.1"), ("clang 18", "17.0.6"), ("binutils 2.38", "2.35")]
    cuda = [
        ("12.4", "12.2.1"),
        ("cuDNN 9.20", "9.19.0"),
        ("NCCL 2.22", "2.21.5"),
        ("driver 550", "535.104.05"),
    ]
    expect_messages(host, "host-version", [*tools, ("cmake 3.28", "3.26"), *cuda])
    expect_messages(host, "host-distribution", [("rocky:9.4", "ubuntu:22.04")])
    expect_messages(host, "host-cpu-vendor", [("AMD", "Intel")])
    assert finding(host, "host-header")["files"] == ["mpi.h"]
    assert finding(host, "host-library")["files"] == ["libmpi.so.40"]
    assert "/opt/conda" in finding(host, "host-conda")["message"]
