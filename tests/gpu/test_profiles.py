"""A GPU host, saved and compared."""

import pytest

from gpu.fatbin_writer import as_c, container, cubin
from gpu.lab import errors, strings


@pytest.fixture
def node(lab):
    lab.gpu_host("NVIDIA A100-SXM4-80GB", "535.104.05")
    lab.write("usr/local/cuda-12.4/version.json", '{"cuda": {"name": "CUDA SDK", "version": "12.4.1"}}')
    lab.install("usr/local/cuda-12.4/lib64/libcudart.so.12.4.127", soname="libcudart.so.12")
    lab.install("usr/local/cuda-12.4/lib64/stubs/libcuda.so", soname="libcuda.so.1")
    lab.libcuda("550.54.15", "usr/local/cuda-12.4/compat", branches="470,525")
    lab.install("usr/lib/libcudnn.so.9", strings("libcudnn_graph.so", "libcudnn_ops.so"))
    lab.install("usr/lib/libcudnn_graph.so.9", "const char cudnn_graph_version[4] = {0, 19, 9};")
    lab.install(
        "usr/lib/libnccl.so.2", strings("NCCL version 2.21.5+cuda12.4") + as_c(container(cubin("90")))
    )
    return lab.root


def _save(shop, root, name):
    assert shop.run("profile", root, "-o", name).returncode == 0
    return name


def test_a_profile_tells_the_versions(shop, node):
    report, _ = shop.report("inspect", _save(shop, node, "node"))
    sections = report["targets"][0]["sections"]
    assert sections["GPUs"] == {"sm_80": "1 x NVIDIA A100-SXM4-80GB"}
    assert sections["GPU stack"] == {
        "driver": "535.104.05",
        "driver's CUDA": "12.2",
        "libcuda": "535.104.05",
        "compat libcuda": "550.54.15",
        "CUDA toolkit": "12.4.1",
        "CUDA runtime": "12.4.127",
        "cuDNN": "9.19.0",
        "NCCL": "2.21.5",
    }
    assert sections["GPU files"]["/usr/local/cuda-12.4/lib64/stubs/libcuda.so"] == "stub libcuda"


@pytest.mark.parametrize(
    ("other", "rule"),
    [('gpu = "T4", driver = "535"', "kernel-missing"), ('driver = "470"', "driver-too-old")],
)
def test_one_profile_with_other_hardware_is_judged_anew(lab, shop, node, other, rule):
    _save(shop, node, "node")
    user = lab.kernels(container(cubin("80")))
    (shop.folder / "hostfit.toml").write_text(f'targets = [{{name = "node"}}, {{name = "node", {other}}}]')
    report, _ = shop.report("gate", user, "-j1")
    assert [errors(result) for result in report["results"] if result["action"] == "load"] == [[], [rule]]


def test_a_profile_answers_as_its_host_does(lab, shop, node):
    profile = _save(shop, node, "node")
    user = lab.kernels(
        container(cubin("80")), flags=[node / "usr/lib/libcudnn.so.9", node / "usr/lib/libnccl.so.2"]
    )
    for options, expected in [
        ((), ["cudnn-part-missing"]),
        (("--gpu", "T4", "--driver", "470"), ["driver-too-old", "kernel-missing", "cudnn-part-missing"]),
        (("--env", "LD_LIBRARY_PATH=/usr/local/cuda-12.4/compat"), ["driver-mismatch", "cudnn-part-missing"]),
        (
            ("--env", "LD_LIBRARY_PATH=/usr/local/cuda-12.4/lib64/stubs"),
            ["driver-stub", "cudnn-part-missing"],
        ),
    ]:
        saved = shop.check(user, "--target", profile, *options)
        assert errors(saved) == expected
        assert saved["findings"] == lab.check(user, *options)["findings"]


def _differences(shop, *operands):
    report, _ = shop.report("diff", *operands)
    listed = report["comparisons"][0]["differences"]
    return {
        each["name"]: each["change"] for each in listed if each["section"].startswith("GPU") and each["worse"]
    }


def test_diff_shows_an_older_driver_and_a_missing_library(lab, shop, node):
    first = _save(shop, node, "first")
    (node / "usr/lib/libnccl.so.2").unlink()
    (node / "proc/driver/nvidia/version").unlink()
    lab.write("sys/module/nvidia/version", "535.54.03\n")
    assert _differences(shop, first, _save(shop, node, "second")) == {"driver": "older", "NCCL": "missing"}


def test_diff_of_wheels_shows_the_gpus_that_were_dropped(lab, shop):
    old = shop.wheel({"pkg/libk.so": lab.kernels(container(cubin("70"), cubin("80")))}, "pkg-1.0")
    new = shop.wheel(
        {"pkg/libk.so": lab.kernels(container(cubin("75", "13.0"), cubin("80", "13.0")))}, "pkg-2.0"
    )
    assert _differences(shop, old, new) == {"minimum driver": "newer", "no kernel for sm_70": "extra"}
