"""The tags of 32-bit Arm. readelf says what each file is built for."""

import subprocess

import pytest

from workshop import rules

BUILDS = {
    "v5TE": ["-march=armv5te", "-marm", "-mfloat-abi=soft"],
    "v6": ["-march=armv6", "-marm", "-mfpu=vfp"],
    "v7": ["-march=armv7-a", "-mfpu=vfpv3-d16"],
}


def audit(shop, build, platform, source="int f(int x) { return x + 1; }"):
    library = shop.folder / "libf.so"
    command = [
        "arm-linux-gnueabihf-gcc",
        *BUILDS[build],
        "-shared",
        "-fPIC",
        "-nostdlib",
        "-xc",
        "-",
        "-o",
        library,
    ]
    subprocess.run(command, input=source, text=True, check=True)
    assert f"Tag_CPU_arch: {build}\n" in subprocess.check_output(["readelf", "-A", library], text=True)
    report, status = shop.report("audit", shop.wheel({"libf.so": library}, tag=f"py3-none-{platform}"))
    return report["results"][0], status


@pytest.mark.parametrize(
    ("build", "platform", "status", "deserved"),
    [
        ("v5TE", "linux_armv5tel", 0, "linux_armv5tel"),
        ("v6", "linux_armv5tel", 1, "manylinux_2_17_armv7l"),
        ("v6", "linux_armv6l", 0, "linux_armv6l"),
        ("v6", "musllinux_1_2_armv6l", 0, "musllinux_1_2_armv6l"),
        ("v7", "linux_armv6l", 1, "manylinux_2_17_armv7l"),
        ("v6", "manylinux_2_17_armv7l", 0, "manylinux_2_17_armv7l"),
        ("v5TE", "manylinux_2_17_armv7l", 1, "linux_armv7l"),
    ],
)
def test_a_file_against_its_tag(shop, build, platform, status, deserved):
    result, got = audit(shop, build, platform)
    assert (got, "tag-architecture" in rules(result), result["tags"]["deserved"]) == (
        status,
        status,
        deserved,
    )


def test_newer_code_in_a_file_that_tests_the_cpu_only_warns(shop):
    result, status = audit(shop, "v7", "linux_armv6l", "long getauxval(long); void* use = getauxval;")
    assert (status, "tag-architecture" in rules(result)) == (0, True)
