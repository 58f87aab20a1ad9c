"""`tools/accuracy stacks`: real GPU stacks, each beside a twin that works, and real drivers' functions.

No GPU runs them. Where a stack finds its libraries without one, it is really run, over a real libcuda.
What is expected of a card or a driver is read from the stack's source and NVIDIA's documents.
"""

import json
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness import cache, markdown, programs
from harness.userlands import drivers, python_builds, pythons, roots

_NVRTC = "nvidia-cuda-nvrtc-cu12==12.9.86"
_CUDART = "nvidia-cuda-runtime-cu12==12.9.79"
_CUBLAS = "nvidia-cublas-cu12==12.9.2.10"
_CUDA = (
    *(_NVRTC, _CUDART, _CUBLAS, "nvidia-cufft-cu12==11.4.1.4", "nvidia-curand-cu12==10.3.10.19"),
    *("nvidia-cusparse-cu12==12.5.10.65", "nvidia-nvjitlink-cu12==12.9.86", "nvidia-cudnn-cu12==9.29.0.40"),
)
_CUSOLVER = "nvidia-cusolver-cu12==11.7.5.82"
_CUPY = ("cupy-cuda12x==14.3.0", "cuda-pathfinder==1.10.2")
_VLLM = ("vllm==0.8.5", "transformers==4.51.3")
# The last release whose libraries are on PyPI itself. It has no build for Python 3.11.
_TENSORRT = ("tensorrt==8.6.0", _NVRTC, _CUDART, _CUBLAS)
_STACKS = {
    "ctranslate2": ("ctranslate2==4.9.4",),
    "ctranslate2 with cuBLAS": ("ctranslate2==4.9.4", "nvidia-cublas-cu12==12.4.5.8"),
    "jax": ("jax==0.6.2", "jax-cuda12-plugin==0.6.2"),
    "jax with CUDA": ("jax[cuda12]==0.6.2",),
    "torch": ("torch==2.6.0", "xformers==0.0.29.post3", "bitsandbytes==0.45.5", "setuptools"),
    "onnxruntime": ("onnxruntime-gpu==1.22.0",),
    "onnxruntime with CUDA": ("onnxruntime-gpu==1.22.0", *_CUDA),
    "cupy": _CUPY,
    "cupy with CUDA": (*_CUPY, *_CUDA, _CUSOLVER),
    "cupy 13 with CUDA": ("cupy-cuda12x==13.6.0", *_CUDA, _CUSOLVER),
    "tensorflow": ("tensorflow==2.22.0",),
    "tensorflow without cuSOLVER": ("tensorflow==2.22.0", *_CUDA),
    "tensorflow with CUDA": ("tensorflow==2.22.0", *_CUDA, _CUSOLVER),
    "vllm": _VLLM,
    "vllm over torch 2.5": _VLLM,
    "tensorrt bindings": ("tensorrt-cu12-bindings==10.13.3.9",),
    "tensorrt with cuDNN 9": (*_TENSORRT, "nvidia-cudnn-cu12==9.29.0.40"),
    "tensorrt with cuDNN 8": (*_TENSORRT, "nvidia-cudnn-cu12==8.9.7.29"),
}
# Installed afterwards, whatever the stack requires.
_FORCED = {"vllm over torch 2.5": ("torch==2.5.1", "torchvision==0.20.1", "torchaudio==2.5.1")}

# Programs that do what a first use of the GPU does, as far as that needs no card.
_SESSION = """
import onnxruntime.datasets
model = onnxruntime.datasets.get_example("mul_1.onnx")
onnxruntime.InferenceSession(model, providers=["CUDAExecutionProvider"])
assert "providers_cuda" in open("/proc/self/maps").read()
"""
_PRELOAD = "import onnxruntime\nonnxruntime.preload_dlls()\n"
_COMPILER = "import cupy\nfrom cupy_backends.cuda.libs import nvrtc\nnvrtc.getVersion()"
_FFT = "import cupy\nfrom cupy.cuda import cufft, jitify\n"
# TensorFlow registers no GPU unless this gives an absl::Status of 1, which is OK.
_TRY_DLOPEN = """
import ctypes, tensorflow
status = ctypes.c_uint64()
ctypes.CDLL("libtensorflow_framework.so.2")._ZN3tsl8internal9DsoLoader22TryDlopenCUDALibrariesEv(ctypes.byref(status))
assert status.value == 1
"""
_KERNELS = "import vllm, vllm._C"


@dataclass(frozen=True)
class _Case:
    stack: str
    asked: str  # a module to import, the lines of a script, or nothing for the plain check
    hardware: str
    expected: str  # the errors, or else the warnings
    works: str = ""  # a program that must really succeed
    breaks: str = ""  # or fail
    variable: str = ""  # in which SITE is the stack's folder


_NO_CUTENSOR = "warning library-missing"
_ALL_ON_PATH = "LD_LIBRARY_PATH=" + ":".join(
    f"SITE/nvidia/{name}/lib"
    for name in ("cuda_nvrtc", "cublas", "cusolver", "cusparse", "nvjitlink", "cufft", "curand")
)
_CASES = (
    _Case("ctranslate2", "ctranslate2", "A100 570", "error gpu-library-missing"),
    _Case("ctranslate2 with cuBLAS", "ctranslate2", "A100 570", "error gpu-library-missing"),
    _Case(
        "ctranslate2 with cuBLAS",
        "ctranslate2",
        "A100 570",
        "none",
        variable="LD_LIBRARY_PATH=SITE/nvidia/cublas/lib",
    ),
    _Case("jax", "jax", "A100 470", "CPU driver-too-old, CPU gpu-library-missing"),
    _Case("jax", "jax", "A100 570", "CPU gpu-library-missing"),
    _Case("jax with CUDA", "jax", "A100 580", "none"),
    _Case("torch", "bitsandbytes", "A100 550", "warning library-missing", variable="BNB_CUDA_VERSION=118"),
    _Case("torch", "bitsandbytes", "A100 550", "none"),
    _Case("torch", "xformers.ops", "A100 550", "warning kernel-missing"),
    _Case("torch", "xformers.ops", "H100 550", "none"),
    _Case("torch", "torch", "B200 580", "error kernel-missing"),
    _Case("torch", "torch", "A100 470", "error driver-too-old"),
    _Case("torch", "torch", "A100 550", "none"),
    _Case("onnxruntime", "onnxruntime", "A100 575", "CPU library-missing", breaks=_SESSION),
    _Case("onnxruntime with CUDA", "onnxruntime", "A100 575", "CPU library-missing", breaks=_SESSION),
    _Case("onnxruntime with CUDA", _PRELOAD, "A100 575", "none", works=_PRELOAD + _SESSION),
    _Case("onnxruntime with CUDA", _PRELOAD, "A100 470", "CPU driver-too-old"),
    _Case("cupy", "cupy", "A100 575", "error gpu-library-missing", breaks=_COMPILER),
    _Case("cupy", _FFT, "A100 575", "error gpu-library-missing, error library-missing", breaks=_FFT),
    _Case("cupy with CUDA", "cupy", "A100 575", _NO_CUTENSOR, works=_COMPILER),
    _Case("cupy with CUDA", _FFT, "A100 575", _NO_CUTENSOR, works=_FFT),
    _Case("cupy with CUDA", "", "A100 575", "warning library-missing, warning symbol-missing"),
    _Case("cupy with CUDA", "cupy", "A100 470", "error driver-too-old"),
    _Case("cupy 13 with CUDA", "cupy", "A100 575", "error gpu-library-missing", breaks=_COMPILER),
    _Case("cupy 13 with CUDA", "cupy", "A100 575", _NO_CUTENSOR, works=_COMPILER, variable=_ALL_ON_PATH),
    _Case("tensorflow", "tensorflow", "A100 575", "CPU gpu-library-missing", breaks=_TRY_DLOPEN),
    _Case(
        "tensorflow without cuSOLVER", "tensorflow", "A100 575", "CPU gpu-library-missing", breaks=_TRY_DLOPEN
    ),
    _Case("tensorflow with CUDA", "tensorflow", "A100 575", "none", works=_TRY_DLOPEN),
    _Case("tensorflow with CUDA", "tensorflow", "A100 470", "error driver-too-old"),
    _Case("vllm", "vllm", "H100 575", "warning kernel-partial", works=_KERNELS),
    _Case("vllm", "vllm", "B200 575", "error kernel-missing"),
    _Case("vllm over torch 2.5", "vllm", "H100 575", "error symbol-missing", breaks=_KERNELS),
    _Case(
        "tensorrt bindings",
        "tensorrt_bindings",
        "A100 575",
        "error library-missing",
        breaks="import tensorrt_bindings",
    ),
    _Case("tensorrt with cuDNN 9", "tensorrt", "A100 575", "error library-missing", breaks="import tensorrt"),
    _Case("tensorrt with cuDNN 8", "tensorrt", "A100 575", "none", works="import tensorrt"),
    _Case("tensorrt with cuDNN 8", "tensorrt", "A100 470", "error driver-too-old"),
)


def run(hostfit: Path, only: Sequence[str]) -> int:
    programs.require(hostfit)
    rows = [] if only else list(_drivers(hostfit))
    for case in _CASES:
        if not only or case.stack.split()[0] in only:
            rows += _judge(hostfit, case)
    print(markdown.table(["Case", "Expected", "Found"], [list(row) for row in rows]))
    return 0 if rows and all(expected == answer for _, expected, answer in rows) else 1


def _check(hostfit: Path, *arguments: str | Path) -> Any:
    done = subprocess.run([hostfit, "check", *arguments, "--format=json"], capture_output=True)
    return json.loads(done.stdout)["results"][0]


def _python_of(stack: str) -> str:
    return "3.10" if _TENSORRT[0] in _STACKS[stack] else "3.11"


def _installed(name: str) -> Path:
    """uv links the files from its own cache, so that the stacks share NVIDIA's wheels."""
    forced = _FORCED.get(name, ())

    def make(site: Path) -> None:
        cache.progress(f"installing {name}")
        install = [
            *pythons.tool("uv"),
            "pip",
            "install",
            "--quiet",
            "--only-binary=:all:",
            f"--target={site}",
        ]
        install += [f"--python-version={_python_of(name)}", f"--cache-dir={cache.directory()}/stack-wheels"]
        cache.run([*install, "--link-mode=hardlink", *_STACKS[name]])
        if forced:
            cache.run([*install, "--link-mode=hardlink", "--no-deps", *forced])

    return cache.entry(f"environments/stack-{cache.digest((*_STACKS[name], *forced))}", make)


def _link_python(version: str, root: Path) -> None:
    if version == "3.11":
        cache.link_tree(pythons.userland_with_python("debian-12").root, root)
        return
    build = next(each for each in python_builds.BUILDS if each.startswith(version + "."))
    cache.link_tree(roots.fetch("debian-12").root, root)
    cache.link_tree(python_builds.whole_interpreter(build).parents[1], root / pythons.PREFIX.lstrip("/"))


def _answer(result: Any) -> str:
    """A warning of the fall back to the CPU reads "CPU"."""
    findings = {
        ("CPU" if "falls back to the CPU" in (each["lost"] or "") else each["severity"], each["rule"])
        for each in result["findings"]
        if each["severity"] != "note"
    }
    worst = {each for each in findings if each[0] == "error"} or findings
    return ", ".join(map(" ".join, sorted(worst))) or "none"


def _judge(hostfit: Path, case: _Case) -> Iterator[tuple[str, str, str]]:
    """In a bare Debian, since this machine may have CUDA libraries of its own."""
    version = _python_of(case.stack)
    python, site = (
        f"{pythons.PREFIX}/bin/python{version}",
        f"{pythons.PREFIX}/lib/python{version}/site-packages",
    )
    variable = case.variable.replace("SITE", site)
    gpu, driver = case.hardware.split()
    asked = "; ".join(case.asked.splitlines()) or "all"
    title = f"{case.stack}: {asked}, {case.hardware} {variable.partition('=')[0]}".strip()
    with tempfile.TemporaryDirectory(dir=cache.directory(), prefix=".") as scratch:
        root, script = Path(scratch, "root"), Path(scratch, "script.py")
        _link_python(version, root)
        cache.link_tree(_installed(case.stack), Path(f"{root}{site}"))
        script.write_text(case.asked)
        options = (
            [f"--script={script}" if "\n" in case.asked else f"--import={case.asked}"] if case.asked else []
        )
        options += [
            f"--target={root}",
            f"--python={python}",
            "--cpu=haswell",
            f"--gpu={gpu}",
            f"--driver={driver}",
        ]
        options += [f"--env={variable}"] if variable else []
        yield title, case.expected, _answer(_check(hostfit, f"{root}{site}", *options))
        if program := case.works or case.breaks:
            yield (
                "  really run",
                "works" if case.works else "breaks",
                _really(root, python, program, variable),
            )


def _really(root: Path, python: str, program: str, variable: str) -> str:
    (root / "usr/lib/x86_64-linux-gnu/libcuda.so.1").hardlink_to(drivers.libcuda_by_release()["12.9"])
    name, _, value = variable.partition("=")
    environment = {"HOME": "/tmp", name: value} if variable else {"HOME": "/tmp"}
    command = replace(roots.fetch("debian-12"), root=root).command([python, "-c", program], env=environment)
    return "works" if subprocess.run(command, capture_output=True).returncode == 0 else "breaks"


def _drivers(hostfit: Path) -> Iterator[tuple[str, str, str]]:
    """A library calls every function of the newest driver. What does it lack on each older one?"""
    real = list(drivers.libcuda_by_release().values())
    listed = (programs.TOP / "data/cuda-driver-api.tsv").read_text().split()
    names = sorted(drivers.exports(real[-1]).intersection(listed))
    with tempfile.TemporaryDirectory() as scratch:
        user = Path(scratch, "libuser.so")
        Path(scratch, "user.c").write_text(
            "".join(f"void {name}(void); void *use_{name} = {name};" for name in names)
        )
        cache.run(["cc", "-shared", "-fPIC", "user.c", real[-1], "-o", user], Path(scratch))
        for library in real:
            version = library.name.removeprefix("libcuda.so.")
            result = _check(hostfit, user, "--target=debian:12", f"--driver={version}")
            ours = {symbol["name"] for each in result["findings"] for symbol in each["symbols"]}
            lacking = set(names) - drivers.exports(library)
            expected = f"lacks {len(lacking)} of {len(names)}"
            yield (
                f"driver {version}",
                expected,
                expected if ours == lacking else f"differs on {sorted(ours ^ lacking)}",
            )
