"""What real stacks do: open libraries at first use, find plug-ins, and choose a back end by the card."""

import re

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
    assert mended["command"] == "export LD_LIBRARY_PATH=/usr/local/cuda/lib64"
    assert "ends one failure" in mended["caveat"]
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


def _from_nvidia(shop, folder, *sonames):
    files = {f"nvidia/{folder}/lib/{each}": shop.library(each, "int used;") for each in sonames}
    return shop.wheel(files, f"nvidia_{folder}-1.0")


def test_a_provider_beside_its_framework_falls_back_to_the_cpu(lab, shop):
    wheels = [_from_nvidia(shop, "cublas", "libcublas.so.12"), _from_nvidia(shop, "cufft", "libcufft.so.11")]
    links = ("-Wl,--no-as-needed", shop.folder / "libcublas.so.12", shop.folder / "libcufft.so.11")
    provider = _code("80") + "extern int host; int *its_host = &host;"
    name = "onnxruntime_pybind11_state"
    files = {
        "onnxruntime/__init__.py": f"from .capi import {name}",
        f"onnxruntime/capi/{name}.so": shop.module(name),
        "onnxruntime/capi/libonnxruntime_providers_shared.so": shop.library("shared.so", "int host;"),
        "onnxruntime/capi/libonnxruntime_providers_cuda.so": shop.library("cuda.so", provider, *links),
    }
    runtime = shop.wheel(files, "onnxruntime_gpu-1.22.0")
    for asked in ([], ["--import", "onnxruntime"]):
        result = lab.check(runtime, *asked, *_A100)
        (missing,) = result["findings"]
        assert (result["verdict"], missing["lost"]) == ("loads", "the GPU: onnxruntime falls back to the CPU")
        assert "libcublas.so.12 and libcufft.so.11" in missing["message"]
    assert lab.check(runtime, "--import", "onnxruntime")["findings"] == []
    (off_path,) = lab.check(runtime, *wheels, "--import", "onnxruntime", *_A100)["findings"]
    assert "preload_dlls" in off_path["fixes"][0]
    for soname in ("libcublas.so.12", "libcufft.so.11"):
        lab.install(f"usr/lib/{soname}")
    assert lab.check(runtime, "--import", "onnxruntime", *_A100)["findings"] == []
    assert rules(lab.check(runtime, "--import", "onnxruntime", "--gpu", "H100")) == ["kernel-missing"]


def test_a_framework_that_wants_all_its_libraries_or_none(lab, shop):
    def framework(code):
        files = {"tensorflow/__init__.py": _OPEN + "load('libtensorflow_framework.so.2')"}
        files["tensorflow/libtensorflow_framework.so.2"] = shop.library("framework.so", code)
        return shop.wheel(files, "tensorflow-2.19.0"), "--import", "tensorflow"

    assert lab.check(*framework(""), *_A100)["findings"] == []
    for_gpus = framework(_code("80"))
    for name in ("cudart.so.12", "cublas.so.12", "cublasLt.so.12", "cusparse.so.12", "cudnn.so.9"):
        lab.install(f"usr/lib/lib{name}")
    result = lab.check(*for_gpus, "--gpu", "H100")
    assert (result["verdict"], rules(result)) == ("loads", ["kernel-missing", "gpu-library-missing"])
    assert "libcufft.so.11 and libcusolver.so.11" in finding(result, "gpu-library-missing")["message"]
    for name in ("cufft.so.11", "cusolver.so.11"):
        lab.install(f"usr/lib/lib{name}")
    assert lab.check(*for_gpus, *_A100)["findings"] == []
    assert errors(lab.check(*for_gpus, "--gpu", "H100")) == ["kernel-missing"]


@pytest.mark.parametrize(("version", "with_wheel"), [("14.0.0", []), ("13.6.0", ["gpu-library-missing"])])
def test_a_framework_that_compiles_its_kernels(lab, shop, version, with_wheel):
    files = {"cupy/__init__.py": "import cupy_backends.cuda.libs.nvrtc"}
    files["cupy_backends/cuda/libs/nvrtc.abi3.so"] = shop.module("nvrtc", _code("80"))
    asked = (shop.wheel(files, f"cupy_cuda12x-{version}"), "--import", "cupy")
    assert errors(lab.check(*asked, *_A100)) == ["gpu-library-missing"]
    assert errors(lab.check(*asked)) == []
    assert errors(lab.check(_from_nvidia(shop, "cuda_nvrtc", "libnvrtc.so.12"), *asked, *_A100)) == with_wheel
    lab.install("opt/cuda/lib64/libnvrtc.so.12")
    assert errors(lab.check(*asked, *_A100, "--env", "CUDA_HOME=/opt/cuda")) == with_wheel


_CATALOG = """
import dataclasses
@dataclasses.dataclass(frozen=True)
class Entry:
    linux: object = None
    sonames: tuple = ()
    site_packages: tuple = ()
    dependencies: tuple = ()
_CUFFT = Entry(sonames=("libcufft.so.11",), site_packages=("nvidia/cufft/lib",))
LIB_DESCRIPTORS = {"cufft": Entry(linux=_CUFFT)}
"""
_LAZY = """
import importlib
from cuda.pathfinder._dynamic_libs.load_nvidia_dynamic_lib import load_nvidia_dynamic_lib
def __getattr__(name):
    if name != "fft":
        raise AttributeError(name)
    load_nvidia_dynamic_lib("cufft")
    return importlib.import_module("pkg.fft")
"""


def test_a_library_that_the_pathfinder_loads_for_a_lazy_module(lab, shop):
    sources = {"load_nvidia_dynamic_lib": _CATALOG, "supported_nvidia_libs": ""}
    sources["load_dl_common"] = "class DynamicLibNotFoundError(RuntimeError): ..."
    files = {f"cuda/pathfinder/_dynamic_libs/{name}.py": text for name, text in sources.items()}
    cufft = _from_nvidia(shop, "cufft", "libcufft.so.11")
    fft = shop.module("fft", "", "-Wl,--no-as-needed", shop.folder / "libcufft.so.11")
    own = {"pkg/__init__.py": _LAZY, "pkg/fft.abi3.so": fft, "pkg/_user.py": "from pkg import fft"}
    wheels = (shop.wheel(files, "cuda_pathfinder-1.10.2"), shop.wheel(own))
    for asked in ([], ["--import", "pkg._user"]):
        assert lab.check(*wheels, cufft, *asked)["verdict"] == "loads"
        assert errors(lab.check(*wheels, *asked)) == ["library-missing"]
    assert errors(lab.check(*wheels, cufft, "--import", "pkg.fft")) == ["library-missing"]


@pytest.mark.parametrize(
    ("user", "verdict"), [("try:\n  import back.nccl\nexcept ImportError:\n  pass", "loads"), ("", "fails")]
)
def test_an_add_on_that_another_package_of_the_distribution_guards(lab, shop, user, verdict):
    nccl = shop.module("nccl", "", "-Wl,--no-as-needed", shop.library("libnccl.so.2"))
    files = {"pkg/__init__.py": "", "pkg/nccl.py": user, "back/__init__.py": "", "back/nccl.abi3.so": nccl}
    result = lab.check(shop.wheel(files))
    assert (result["verdict"], rules(result)) == (verdict, ["library-missing"])


def test_a_platform_that_is_chosen_by_the_gpu(lab, shop):
    files = {
        "vllm/__init__.py": "from vllm.platforms import current_platform",
        "vllm/platforms/__init__.py": "",
        "vllm/platforms/interface.py": "class UnspecifiedPlatform: ...",
        "vllm/platforms/cuda.py": "import vllm._C\nclass CudaPlatform: ...",
        "vllm/_C.abi3.so": shop.module("_C", "extern int gone; int *of_another_torch = &gone;"),
    }
    asked = (shop.wheel(files, "vllm-0.8.5"), "--import", "vllm")
    assert errors(lab.check(*asked, *_A100)) == ["symbol-missing"]
    assert lab.check(*asked)["findings"] == []


def test_a_fleet_opens_with_the_answer(lab, shop):
    kernels = lab.kernels(container(cubin("80", "12.4")))
    kinds = {"a": ("A100", "570", "zen3"), "h": ("H100", "560", "haswell"), "o": ("A100", "470", "haswell")}
    (shop.folder / "nodes").mkdir()
    for name, (gpu, driver, cpu) in kinds.items():
        first = shop.folder / f"nodes/{name}08.hostfit"
        shop.run("profile", lab.root, "--gpu", gpu, "--driver", driver, "--cpu", cpu, "-o", first)
        for number in ("09", "10", "12"):
            first.with_stem(name + number).write_bytes(first.read_bytes())
    lines = shop.run("check", kernels.name, "-t", "nodes").stdout.splitlines()
    assert "on 4 of 12 targets" in lines[0] and len(lines) < 20
    rows = {line.split()[1]: line.split()[2:] for line in lines if line.startswith(("  ✓", "  ✗"))}
    starred = {name: [cell for cell in row if cell.endswith("*")] for name, row in rows.items()}
    assert starred == {"a[08-10,12]": [], "h[08-10,12]": ["(sm_90)*"], "o[08-10,12]": ["470*"]}
    page = shop.run("check", kernels.name, "-t", "nodes", "--format", "html").stdout
    assert re.findall("<mark>(.*?)</mark>", page) == ["H100 (sm_90)*", "470*"]
    assert (page.count("<h2 id"), "on 4 of 12 targets" in re.findall("<h1.*", page)[0]) == (3, True)
