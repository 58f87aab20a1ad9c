"""What real stacks do: open libraries at first use, find plug-ins, and choose a back end by the card."""

import pytest

from gpu.fatbin_writer import as_c, container, cubin
from gpu.lab import errors, strings
from workshop import finding, rules

_A100 = ("--gpu", "A100", "--driver", "570")
_OPEN = "import ctypes, os\ndef load(name): ctypes.CDLL(os.path.dirname(__file__) + '/' + name)\n"


def _code(*targets):
    return as_c(container(*(cubin(each, "12.4") for each in targets)))


def test_cublas_that_is_opened_at_first_use(lab, shop):
    opener = lab.kernels(container(cubin("80")), source=strings("libcublas.so.12", "cublasCreate_v2"))
    missing = finding(lab.check(opener, *_A100), "gpu-library-missing")
    assert (missing["severity"], missing["stage"]) == ("error", "first-gpu-use")
    assert missing["fixes"][0].startswith("pip install nvidia-cublas-cu12")
    assert rules(lab.check(opener)) == ["gpu-not-checked"]
    lab.install("usr/local/cuda/lib64/libcublas.so.12")
    (fix,) = finding(lab.check(opener, *_A100), "gpu-library-missing")["fixes"]
    assert "/usr/local/cuda/lib64" in fix
    assert lab.check(opener, *_A100, "--env", "LD_LIBRARY_PATH=/usr/local/cuda/lib64")["findings"] == []
    only_names_it = lab.kernels(container(cubin("80")), source=strings("libcublas.so.12"))
    assert lab.check(only_names_it, *_A100)["findings"] == []


def test_fix_tells_apart_two_libraries_that_one_file_opens(lab, shop):
    names = strings("libcublas.so.12", "cublasCreate_v2", "libcudnn.so.9", "cudnnCreate")
    opener = lab.kernels(container(cubin("80")), source=names)
    lab.install("usr/local/cuda/lib64/libcublas.so.12")
    plan, status = shop.report("fix", opener, *_A100, "--target", lab.root)
    mended, advised = plan["steps"]
    assert (mended["command"], mended["verified"]) == ("export LD_LIBRARY_PATH=/usr/local/cuda/lib64", True)
    assert (status, advised["verified"]) == (1, False) and "nvidia-cudnn" in advised["description"]


def test_a_plug_in_of_a_namespace_package_falls_back_to_the_cpu(lab, shop):
    rpath = "-Wl,-rpath,$ORIGIN/../../nvidia/cublas/lib"
    plug_in = shop.library("plugin.so", _code("80") + strings("cublasCreate_v2"), rpath)
    wheels = [
        shop.wheel({"frame/__init__.py": ""}, "frame-1.0"),
        shop.wheel(
            {"frame_plugins/cuda/__init__.py": "", "frame_plugins/cuda/plugin.so": plug_in}, "frame_cuda-1.0"
        ),
    ]
    result = lab.check(*wheels, "--import", "frame", "--gpu", "A100", "--driver", "470")
    assert (result["verdict"], rules(result)) == ("loads", ["driver-too-old", "gpu-library-missing"])
    assert {each["lost"] for each in result["findings"]} == {"the GPU: frame falls back to the CPU"}
    cublas = shop.wheel({"nvidia/cublas/lib/libcublas.so.12": shop.library("libcublas.so.12")}, "blas-1.0")
    assert lab.check(*wheels, cublas, "--import", "frame", *_A100)["findings"] == []
    assert lab.check(*wheels, "--import", "frame")["findings"] == []


@pytest.mark.parametrize(
    ("group", "expected"), [("frame.backends", ["kernel-missing"]), ("other.backends", [])]
)
def test_a_plug_in_of_an_entry_point_is_followed(lab, shop, group, expected):
    files = {"fast/__init__.py": "", "fast/libfast.so": shop.library("libfast.so", _code("90"))}
    files["fast-1.0.dist-info/entry_points.txt"] = f"[{group}]\r\nfast = fast.backend:Backend\r\n"
    wheels = [shop.wheel({"frame/__init__.py": ""}, "frame-1.0"), shop.wheel(files, "fast-1.0")]
    result = lab.check(*wheels, "--import", "frame", *_A100)
    assert (result["verdict"], rules(result)) == ("loads", expected)


@pytest.mark.parametrize(("other", "verdict"), [("80", "loads"), ("90", "fails")])
def test_a_back_end_for_newer_cards(lab, shop, other, verdict):
    files = {
        "pkg/__init__.py": _OPEN + "load('all.so'); load('hopper.so')",
        "pkg/all.so": shop.library("all.so", _code(other)),
        "pkg/hopper.so": shop.library("hopper.so", _code("90a")),
    }
    result = lab.check(shop.wheel(files), "--import", "pkg", *_A100)
    assert (result["verdict"], rules(result)) == (verdict, ["kernel-missing"])
    assert errors(lab.check(shop.wheel(files), "--import", "pkg", "--gpu", "B200")) == ["kernel-missing"]


def test_python_code_learns_the_gpu_from_the_target(lab, shop):
    torch = {
        "torch/__init__.py": "from . import version, cuda",
        "torch/version.py": "cuda = '12.4'\nhip = None",
    }
    chooser = """
import dataclasses, torch
@dataclasses.dataclass(frozen=True)
class Specs:
    name: str
specs = Specs(name="sm%d%d" % torch.cuda.get_device_capability()) if torch.cuda.is_available() else None
load(specs.name + ".so" if specs else "cpu.so")
"""
    files = {"pkg/__init__.py": _OPEN + chooser, "pkg/cpu.so": shop.library("cpu.so")}
    files |= {
        "pkg/sm80.so": shop.library("sm80.so", _code("80")),
        "pkg/sm90.so": shop.library("sm90.so", _code("80")),
    }
    both = (shop.wheel(torch | {"torch/cuda.py": ""}, "torch-2.6.0"), shop.wheel(files), "--import", "pkg")
    assert lab.check(*both, *_A100)["findings"] == []
    assert errors(lab.check(*both, "--gpu", "H100")) == ["kernel-missing"]
    assert lab.check(*both, "--gpu", "MI300X")["findings"] == []
