"""What `inspect` reads from device code."""

import random
import struct

import pytest

from gpu.fatbin_writer import CUBIN, LTO, SIGNATURE, as_c, container, cubin, entry, ptx
from gpu.lab import runtime, strings
from workshop import MACHINE, finding


def test_a_file_without_cuda_has_no_section_and_no_note(lab, shop):
    plain = shop.library(
        "libplain.so", as_c(SIGNATURE + bytes(24), ".rodata.constant") + strings("libcurl.so.4")
    )
    assert lab.needs(plain) is None
    assert lab.check(plain, "--gpu", "T4", "--driver", "390")["findings"] == []


@pytest.mark.parametrize("codec", ["", "lz4", "zstd"])
def test_targets_keep_their_suffixes_and_the_link_step_is_left_out(lab, codec):
    code = container(cubin("90a", "12.9", codec=codec), cubin("100f", "12.9", codec=codec), ptx("90", "8.8"))
    link_step = container(cubin("52", kernel=False, codec=codec))
    host_only = container(cubin("60", kernel=False), ptx("60", kernel=False, codec=codec))
    needs = lab.needs(lab.kernels(link_step, code, host_only))
    assert (needs["cubins"], needs["ptx"], needs["toolkits"]) == (
        ["sm_90a", "sm_100f"],
        ["compute_90"],
        ["12.9"],
    )
    assert needs["minimum_driver"] == ("550.54.14" if codec == "zstd" else "525.60.13")
    by_target = {each["target"]: each for each in needs["coverage"]}
    assert [by_target[f"sm_{sm}"]["support"] for sm in (52, 60, 90, 103, 120)] == [
        *("none", "none", "native", "native", "jit")
    ]
    assert by_target["sm_120"]["minimum_driver"] == "575.51.03"


def test_containers_are_found_in_data_and_relocatable_ones_do_not_run(lab, shop):
    source = as_c(b"odd" + container(cubin("80", "13.0")), ".rodata.kernels", "embedded")
    source += as_c(container(cubin("75"), ptx("75")), "__nv_relfatbin", "inputs")
    needs = lab.needs(shop.library("libdata.so", source))
    assert (needs["cubins"], needs["ptx"], needs["toolkits"]) == (["sm_80"], [], ["13.0"])
    assert {(each["section"], each["role"]) for each in needs["files"][0]["entries"]} == {
        (".rodata", "embedded"),
        ("__nv_relfatbin", "relocatable"),
    }


def test_a_file_without_section_headers_is_searched_whole(lab):
    library = lab.kernels(container(cubin("80")), container(cubin("52", kernel=False)))
    data = bytearray(library.read_bytes())
    struct.pack_into("<HH", data, 0x3C, 0, 0)
    library.write_bytes(data)
    assert lab.needs(library)["cubins"] == ["sm_80"]


@pytest.mark.skipif(MACHINE != "x86_64", reason="the version of a static cudart is read from x86-64 code")
def test_a_static_runtime_tells_the_toolkit(lab, shop):
    (file,) = lab.needs(shop.library("libhost.so", runtime("11.8")))["files"]
    assert (file["static_runtime"], file["toolkit"], file["minimum_driver"]) == ("11.8", "11.8", "450.80.02")


def test_libraries_are_listed_as_linked_or_opened_with_their_wheels(lab, shop):
    linked = [shop.library(name) for name in ("libcudart.so.12", "libcudnn.so.9", "libnccl.so.2")]
    bundled = shop.library("libcublas-0123abcd.so.12")
    user = shop.library("libuser.so", strings("libnvinfer.so.10", "libnvrtc.so.%d"), *linked, bundled)
    needs = lab.needs(shop.wheel({"pkg/libuser.so": user, f"pkg.libs/{bundled.name}": bundled}))
    assert [(each["name"], each["linked"], each["path"], each["wheel"]) for each in needs["libraries"]] == [
        (bundled.name, True, f"pkg.libs/{bundled.name}", "nvidia-cublas-cu12"),
        ("libcudart.so.12", True, None, "nvidia-cuda-runtime-cu12"),
        ("libcudnn.so.9", True, None, "nvidia-cudnn-cu12"),
        ("libnccl.so.2", True, None, "nvidia-nccl-cu12"),
        ("libnvinfer.so.10", False, None, "tensorrt-cu12-libs"),
        ("libnvrtc.so.%d", False, None, "nvidia-cuda-nvrtc-cu12"),
    ]


def test_the_text_names_the_gpus(lab, shop):
    text = " ".join(shop.run("inspect", lab.kernels(container(cubin("80"), ptx("90")))).stdout.split())
    assert "runs natively A100 (sm_80), A10 (sm_86), L4 (sm_89) runs by JIT H100 (sm_90)" in text


def _patched(data, offset, form, value):
    data = bytearray(data)
    struct.pack_into(form, data, offset, value)
    return bytes(data)


_GOOD = container(cubin("80", codec="lz4"))
_DAMAGED = {
    "zeroed": bytes(256),
    "a container longer than its section": _patched(_GOOD, 8, "<Q", 1 << 62),
    "an entry longer than its container": _patched(_GOOD, 16 + 0x08, "<Q", 2**64 - 72),
    "an entry without a header": _patched(_GOOD, 16 + 0x04, "<I", 0),
    "too many compressed bytes": _patched(_GOOD, 16 + 0x10, "<I", 1 << 20),
    "a payload that does not decompress": _patched(_GOOD, 16 + 0x38, "<Q", 7),
    "a cubin that is none": container(entry(CUBIN, "80", bytes(100_000))),
    "a lost signature": _patched(_GOOD, 0, "<I", 1),
    "a cut header": SIGNATURE,
}


@pytest.mark.parametrize("damage", _DAMAGED)
def test_damage_is_unread_and_never_a_pass(lab, shop, damage):
    library = lab.kernels(_GOOD, _DAMAGED[damage])
    report, status = shop.report("inspect", library)
    assert status == 2
    assert report["inspections"][0]["cuda"]["files"][0]["unread"]
    for gpu in ("A100", "T4"):
        result = lab.check(library, "--gpu", gpu)
        assert result["verdict"] == "unknown"
        assert finding(result, "device-code-unread")["cause"]


def test_random_damage_gets_an_answer(lab, shop):
    code = container(cubin("80", codec="zstd"), cubin("86", "13.0"), ptx("86"), entry(LTO, "75", b"bits"))
    data = lab.kernels(code).read_bytes()
    start = data.index(code)
    chance = random.Random(6)
    for index in range(300):
        damaged = bytearray(data)
        for _ in range(3):
            place = chance.choice([start + chance.randrange(len(code)), -chance.randrange(1, 1800)])
            damaged[place] = chance.choice([0, 0xFF, chance.randrange(256)])
        (shop.folder / "many").mkdir(exist_ok=True)
        (shop.folder / f"many/lib{index}.so").write_bytes(damaged)
    assert shop.run("inspect", "many", timeout=60).returncode == 2
    assert shop.run("check", "many", "--gpu", "A100", timeout=60).returncode in (1, 3)
