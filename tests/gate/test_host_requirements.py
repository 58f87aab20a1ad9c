"""`hostfit gate --host`, on roots that reproduce two builds that really failed."""

import shutil

import pytest

from workshop import MACHINE


def write(root, files):
    for path, data in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(data if isinstance(data, bytes) else data.encode())


def judge(shop, policy, target, **options):
    (shop.folder / "hostfit.toml").write_text("[host]\n" + policy)
    report, status = shop.report("gate", "--host", target, **options)
    return status, [(each["rule"], each["message"]) for each in report["results"][0]["findings"]]


def ubuntu(root, release):
    write(root, {"etc/os-release": f'ID=ubuntu\nVERSION_ID="{release}"\n'})


def test_the_efa_installer(shop, root):
    policy = 'distributions = ["ubuntu:20.04", "ubuntu:jammy"]\nheaders = ["mpi.h"]'
    ubuntu(root, "18.04")
    assert judge(shop, policy, root) == (
        1,
        [
            ("host-distribution", "this is ubuntu:18.04, and the build needs ubuntu:20.04 or ubuntu:jammy"),
            ("host-header", "the build needs mpi.h, which this host lacks"),
        ],
    )
    ubuntu(root, "22.04")
    write(root, {f"usr/include/{MACHINE}-linux-gnu/mpi/mpi.h": ""})
    assert judge(shop, policy, root) == (0, [])


def build_machine(shop, root, cuda, binutils):
    major, minor = cuda.split(".")
    shutil.rmtree(root / "usr/local", ignore_errors=True)
    write(
        root,
        {
            "usr/bin/ld": f"\0(GNU Binutils) {binutils}\0",
            "usr/local/cuda/bin/nvcc": f"\0Cuda compilation tools, release {cuda}, V{cuda}.152\0",
            "usr/local/cuda/include/cuda_runtime_api.h": f"#define CUDART_VERSION {major}0{minor}0\n",
        },
    )


def test_the_onnx_runtime_build(shop, root):
    policy = 'cuda = "11.4"\nbinutils = "2.32"\nheaders = ["cudnn.h", "zlib.h"]'
    build_machine(shop, root, "11.2", "2.30")
    status, findings = judge(shop, policy, root)
    assert (status, [rule for rule, _ in findings]) == (1, ["host-version", "host-version", "host-header"])
    assert [message.split(", ")[1] for _, message in findings[:2]] == [
        "and this host has 2.30",
        "and this host has 11.2",
    ]
    assert "cudnn.h and zlib.h" in findings[2][1]

    build_machine(shop, root, "11.4", "2.34")
    write(root, {"usr/local/cuda/include/cudnn.h": "", "usr/include/zlib.h": ""})
    assert judge(shop, policy, root) == (0, [])


@pytest.mark.parametrize(
    ("policy", "environment", "expected"),
    [
        (
            'gcc = "4.8"\nglibc = "2.17"\nlibraries = ["libm.so.*"]\nheaders = ["stdio.h"]\nconda = "forbid"',
            {},
            [],
        ),
        ('gcc = "99"', {}, ["host-version"]),
        ('libraries = ["libabsent.so.1"]', {}, ["host-library"]),
        ('cpu-vendor = "Cyrix"', {}, ["host-cpu-vendor"]),
        ('conda = "forbid"', {"CONDA_PREFIX": "/opt/conda"}, ["host-conda"]),
    ],
)
def test_this_host(shop, policy, environment, expected):
    assert [rule for rule, _ in judge(shop, policy, "host", env=environment)[1]] == expected


def test_what_a_target_does_not_show_is_unknown(shop):
    status, findings = judge(shop, 'headers = ["zlib.h"]', "ubuntu:22.04")
    assert (status, [rule for rule, _ in findings]) == (3, ["host-unseen"])


def test_the_compilers_own_headers_and_link_names(shop, root):
    policy = 'headers = ["omp.h"]\nlibraries = ["libz.so"]'
    shop.library("root/usr/lib/libz.so.1")
    assert [rule for rule, _ in judge(shop, policy, root)[1]] == ["host-header", "host-library"]
    write(root, {f"usr/lib/gcc/{MACHINE}-linux-gnu/12/include/omp.h": ""})
    (root / "usr/lib/libz.so").symlink_to("libz.so.1")
    shop.run("profile", root, "-o", "saved")
    assert judge(shop, policy, root) == judge(shop, policy, "saved") == (0, [])
