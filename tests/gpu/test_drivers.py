"""Drivers, and hosts as their files show them."""

import pytest

from gpu.fatbin_writer import container, cubin
from gpu.lab import errors, strings
from workshop import finding, rules

_COMPAT = ("--env", "LD_LIBRARY_PATH=/usr/local/cuda/compat")


@pytest.fixture
def built_with(lab):
    return lambda toolkit: lab.kernels(container(*(cubin(sm, toolkit) for sm in ("75", "80", "87", "90"))))


@pytest.mark.parametrize(
    ("toolkit", "too_old", "enough"),
    [
        ("10.2", "418.39", "440.33"),
        ("11.8", "450.51.05", "450.80.02"),
        ("12.8", "520", "525"),
        ("13.2", "575.57.08", "580"),
    ],
)
def test_the_oldest_driver_of_a_toolkit(lab, built_with, toolkit, too_old, enough):
    library = built_with(toolkit)
    assert lab.check(library, "--gpu", "T4", "--driver", enough)["verdict"] == "loads"
    for gpu in ((), ("--gpu", "T4")):
        result = lab.check(library, *gpu, "--driver", too_old)
        assert result["loader_message"] == "CUDA driver version is insufficient for CUDA runtime version"
        assert f"upgrade the driver to {enough}" in finding(result, "driver-too-old")["fixes"][0]


def test_a_named_driver_brings_the_functions_of_its_release(lab, shop):
    calls = "int cuInit(), cuTensorMapEncodeTiled(), cuOfTheFuture();"
    calls += "int f() { return cuInit() + cuTensorMapEncodeTiled() + cuOfTheFuture(); }"
    user = shop.library("libuser.so", calls, shop.library("libcuda.so.1"))
    assert errors(lab.check(user)) == ["library-missing"]
    assert lab.check(user, "--driver", "535")["verdict"] == "loads"
    assert lab.check(user, "--gpu", "T4")["verdict"] == "loads"
    missing = finding(lab.check(user, "--driver", "470"), "symbol-missing")
    assert (missing["stage"], missing["fixes"][0]) == ("import", "upgrade the driver to 525.60.13 or newer")


@pytest.mark.parametrize(
    ("model", "sm"),
    [
        ("Tesla V100-SXM2-16GB", 70),
        ("NVIDIA A10", 86),
        ("NVIDIA A100-PCIE-40GB", 80),
        ("NVIDIA L40S", 89),
        ("NVIDIA L2", 89),
        ("NVIDIA RTX 5880 Ada Generation", 89),
        ("NVIDIA RTX A400", 86),
        ("Quadro RTX 6000", 75),
        ("NVIDIA RTX A6000", 86),
        ("NVIDIA RTX 6000 Ada Generation", 89),
        ("NVIDIA RTX PRO 6000 Blackwell Server Edition", 120),
        ("NVIDIA GeForce RTX 4070 Ti SUPER", 89),
    ],
)
def test_a_model_tells_the_compute_capability(lab, shop, model, sm):
    lab.card(model)
    assert lab.check(shop.library("libplain.so"))["target"]["gpus"] == [f"{model} (sm_{sm})"]


def test_a_host_is_judged_by_its_own_gpu_and_driver(lab, built_with):
    lab.gpu_host("NVIDIA A100-SXM4-80GB", "550.54.14")
    result = lab.check(built_with("12.4"))
    assert (result["findings"], result["assumptions"], result["target"]["driver"]) == ([], [], "550.54.14")
    library = built_with("13.0")
    assert errors(lab.check(library)) == ["driver-too-old"]
    assert lab.check(library, "--driver", "580")["findings"] == []
    assert rules(lab.check(library, "--env", "CUDA_VISIBLE_DEVICES=")) == ["gpu-not-checked"]


def test_an_unlisted_model_is_unknown(lab, built_with):
    lab.gpu_host("Unknown", "550.54.14")
    assert rules(lab.check(built_with("12.4"))) == ["gpu-unknown"]


def test_a_gpu_without_libcuda(lab, built_with):
    lab.card("Tesla T4")
    assert errors(lab.check(built_with("12.4"))) == ["driver-missing"]


def test_a_container_has_the_gpus_of_its_dev_folder(lab, built_with):
    lab.gpu_host("Tesla V100-SXM2-16GB", "550.54.14")
    lab.card("Tesla T4", minor=1)
    library = built_with("12.4")
    assert errors(lab.check(library)) == ["kernel-missing"]
    lab.write(".dockerenv")
    lab.write("dev/null")
    assert rules(lab.check(library)) == ["gpu-not-checked"]
    lab.write("dev/nvidiactl")
    lab.write("dev/nvidia1")
    result = lab.check(library)
    assert (result["findings"], result["target"]["gpus"]) == ([], ["Tesla T4 (sm_75)"])


@pytest.mark.parametrize("libcuda", ["550.54.14", "550.127.05"])
def test_libcuda_must_match_the_kernel_module(lab, built_with, libcuda):
    lab.gpu_host("Tesla T4", "550.90.07", libcuda)
    result = lab.check(built_with("12.4"))
    assert result["loader_message"] == "system has unsupported display driver / cuda driver combination"
    assert "reboot" in finding(result, "driver-mismatch")["fixes"]


def test_a_stub_on_the_path_hides_even_a_named_driver(lab, built_with):
    lab.install("usr/local/cuda/lib64/stubs/libcuda.so", soname="libcuda.so.1")
    library = built_with("12.4")
    assert lab.check(library, "--gpu", "T4")["findings"] == []
    result = lab.check(library, "--gpu", "T4", "--env", "LD_LIBRARY_PATH=/usr/local/cuda/lib64/stubs")
    assert result["loader_message"] == "CUDA driver is a stub library"
    assert finding(result, "driver-stub")["fixes"] == [
        "take /usr/local/cuda/lib64/stubs out of LD_LIBRARY_PATH"
    ]


def test_forward_compatibility(lab, built_with):
    lab.libcuda("580.65.06", "usr/local/cuda/compat", branches="535,570,580")
    library = built_with("13.0")
    assert errors(lab.check(library, "--gpu", "A100", "--driver", "535.104.05")) == ["driver-too-old"]
    for gpu, driver, expected in [
        ("A100", "535.104.05", "forward-compatibility"),
        ("RTX 3090", "535.104.05", "forward-compatibility-unsupported"),
        ("A100", "545.23.06", "driver-mismatch"),
        ("A100", "590.44.01", "driver-mismatch"),
    ]:
        result = lab.check(library, "--gpu", gpu, "--driver", driver, *_COMPAT)
        assert rules(result) == [expected]
        assert (result["verdict"] == "loads") == (expected == "forward-compatibility")


def test_a_driver_that_lacks_the_gpu_warns(lab):
    library = lab.kernels(container(cubin("70", "11.8"), cubin("90", "11.8")))
    assert "driver-lacks-gpu" in rules(lab.check(library, "--gpu", "H100", "--driver", "470"))
    assert rules(lab.check(library, "--gpu", "V100", "--driver", "590")) == ["driver-lacks-gpu"]
    assert rules(lab.check(library, "--gpu", "V100", "--driver", "580.95.05")) == []


def test_wsl2_tells_its_driver_and_not_its_gpu(lab, built_with):
    lab.write("dev/dxg")
    lab.install("usr/lib/wsl/lib/libcuda.so.1")
    path = ("--env", "LD_LIBRARY_PATH=/usr/lib/wsl/lib")
    library = built_with("13.0")
    assert sorted(rules(lab.check(library, *path))) == ["driver-unseen", "gpu-unknown"]
    banner = strings("Version 550.54.14. Copyright (C) 2024")
    lab.install("usr/lib/wsl/drivers/nv_dispi.inf_amd64/libcuda.so.1.1", banner, soname="libcuda.so.1")
    assert rules(lab.check(library, *path, "--gpu", "RTX 4090")) == ["driver-too-old"]


def test_jetson_goes_by_its_release(lab, built_with):
    lab.write("etc/nv_tegra_release", "# R35 (release), REVISION: 4.1, GCID: 1, BOARD: t186ref\n")
    lab.write("proc/device-tree/model", "NVIDIA Jetson Orin Nano Developer Kit\0")
    lab.install("usr/lib/libcuda.so.1.1", soname="libcuda.so.1")
    assert lab.check(built_with("11.4"))["findings"] == []
    assert rules(lab.check(lab.kernels(container(cubin("80", "11.4"))))) == ["kernel-doubtful"]
    library = built_with("12.2")
    assert "upgrade JetPack" in finding(lab.check(library), "driver-too-old")["fixes"]
    lab.install("usr/local/cuda-12.2/compat/libcuda.so.1.1", soname="libcuda.so.1")
    assert lab.check(library, "--env", "LD_LIBRARY_PATH=/usr/local/cuda-12.2/compat")["findings"] == []


def test_an_unnamed_card_is_known_by_its_pci_id(lab, shop):
    lab.card("Unknown")
    lab.write("sys/bus/pci/devices/0000:00:00.0/device", "0x2330\n")
    assert lab.check(shop.library("libplain.so"))["target"]["gpus"] == ["sm_90"]


@pytest.mark.parametrize(
    ("function", "expected"), [("cuGraphGetEdges", []), ("cuGraphGetEdges_v2", ["symbol-missing"])]
)
def test_a_numbered_function_has_its_own_date(lab, shop, function, expected):
    # As Debian's libcuda 535 exports them.
    user = shop.library(
        "libuser.so", f"int {function}(); int f() {{ return {function}(); }}", shop.library("libcuda.so.1")
    )
    assert errors(lab.check(user, "--driver", "535.261.03")) == expected
    assert errors(lab.check(user, "--driver", "550")) == []


def test_a_named_driver_brings_its_video_libraries(lab, shop):
    source = "int cuvidCreateDecoder(); int f() { return cuvidCreateDecoder(); }"
    user = shop.library(
        "libuser.so", source, shop.library("libnvcuvid.so.1"), shop.library("libnvidia-encode.so.1")
    )
    assert errors(lab.check(user, "--driver", "570")) == []
    assert lab.check(user)["verdict"] == "fails"
