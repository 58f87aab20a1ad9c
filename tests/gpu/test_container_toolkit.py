"""Images as the NVIDIA Container Toolkit starts them, and containers as they see themselves."""

import subprocess

import pytest

from gpu.fatbin_writer import container, cubin
from gpu.lab import errors, strings
from workshop import rules

_REQUIRE = (
    "NVIDIA_REQUIRE_CUDA=cuda>=13.0 brand=tesla,driver>=535,driver<536 brand=nvidia,driver>=535,driver<536"
)


def _image(lab, shop, *settings):
    for command in (
        ["tar", "-cf", "root.tar", "-C", lab.root, "."],
        ["umoci", "init", "--layout", "image"],
        ["umoci", "new", "--image", "image:v1"],
        ["umoci", "raw", "add-layer", "--image", "image:v1", "root.tar"],
        ["umoci", "config", "--image", "image:v1", *(f"--config.env={each}" for each in settings)],
    ):
        subprocess.run(command, cwd=shop.folder, check=True, capture_output=True)
    assert shop.run("profile", "image", "-o", "saved").returncode == 0
    return "image", "saved"


def test_an_image_requires_a_driver(lab, shop):
    plain = shop.library("libplain.so")
    for target in _image(lab, shop, _REQUIRE):
        for options, verdict in [
            ((), "loads"),
            (("--gpu=A100", "--driver=580"), "loads"),
            (("--gpu=A100", "--driver=535.104.05"), "loads"),
            (("--gpu=A100", "--driver=550"), "fails"),
            (("--gpu=RTX 4090", "--driver=535"), "fails"),
            (("--gpu=sm_80", "--driver=535"), "unknown"),
            (("--gpu=A100", "--driver=550", "--env=NVIDIA_DISABLE_REQUIRE=true"), "loads"),
        ]:
            result = shop.check(plain, "-t", target, *options)
            assert (result["verdict"], rules(result)) == (
                verdict,
                ["container-requirement"] * (verdict != "loads"),
            )
            assert ("unsatisfied condition: cuda>=13.0, " in (result["loader_message"] or "")) == (
                verdict == "fails"
            )


def test_an_images_cuda_compat_is_enabled(lab, shop):
    lab.libcuda("580.65.06", "usr/local/cuda/compat", branches="535,570,580")
    library = lab.kernels(container(cubin("80", "13.0")))
    for target in _image(lab, shop):
        for gpu, driver, expected in [
            ("A100", "535.104.05", ["forward-compatibility"]),
            ("RTX 3090", "535.104.05", ["forward-compatibility-unsupported"]),
            ("A100", "545.23.06", ["driver-too-old"]),
            ("A100", "590.44.01", []),
        ]:
            assert rules(shop.check(library, "-t", target, "--gpu", gpu, "--driver", driver)) == expected


@pytest.mark.parametrize(("on_wsl", "expected"), [(True, []), (False, ["driver-stub"])])
def test_the_small_libcuda_of_docker_on_wsl2(lab, on_wsl, expected):
    lab.install("usr/lib/libcuda.so.1")
    banner = strings("Version 550.54.14. Copyright (C) 2024")
    lab.install("usr/lib/wsl/drivers/nv_dispi.inf_amd64/libcuda.so.1.1", banner, soname="libcuda.so.1")
    lab.write("dev/dxg" if on_wsl else "dev/other")
    assert errors(lab.check(lab.kernels(container(cubin("89", "12.4"))), "--gpu", "RTX 4090")) == expected


@pytest.mark.parametrize(("device", "expected"), [("null", "gpu-not-checked"), ("kmsg", "kernel-missing")])
def test_a_pod_without_gpus_on_a_gpu_node(lab, device, expected):
    lab.gpu_host("NVIDIA H100 80GB HBM3", "580.65.06")
    lab.write("dev/null")
    lab.write(f"dev/{device}")
    assert rules(lab.check(lab.kernels(container(cubin("80", "12.4"))))) == [expected]
