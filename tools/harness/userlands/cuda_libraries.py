"""The real CUDA wheels that `tools/accuracy cuda` uses."""

from collections.abc import Sequence
from pathlib import Path

from harness.userlands import catalog, wheels

_OLD = "py3-none-manylinux1_x86_64.whl"
_NEW = "py3-none-manylinux2014_x86_64.whl"

CUDA_11 = (
    f"nvidia_cuda_runtime_cu11-11.8.89-{_NEW}",
    f"nvidia_curand_cu11-10.3.0.86-{_NEW}",
    f"nvidia_cusparse_cu11-11.7.5.86-{_NEW}",
    f"nvidia_nccl_cu11-2.21.5-{_NEW}",
)
TORCH_CU121 = (
    "torch-2.4.1-cp311-cp311-manylinux1_x86_64.whl",
    f"nvidia_cublas_cu12-12.1.3.1-{_OLD}",
    f"nvidia_cuda_cupti_cu12-12.1.105-{_OLD}",
    f"nvidia_cuda_nvrtc_cu12-12.1.105-{_OLD}",
    f"nvidia_cuda_runtime_cu12-12.1.105-{_OLD}",
    f"nvidia_cudnn_cu12-9.1.0.70-{_NEW}",
    f"nvidia_cufft_cu12-11.0.2.54-{_OLD}",
    f"nvidia_curand_cu12-10.3.2.106-{_OLD}",
    f"nvidia_cusolver_cu12-11.4.5.107-{_OLD}",
    f"nvidia_cusparse_cu12-12.1.0.106-{_OLD}",
    f"nvidia_nccl_cu12-2.20.5-{_NEW}",
    f"nvidia_nvjitlink_cu12-12.1.105-{_OLD}",
    f"nvidia_nvtx_cu12-12.1.105-{_OLD}",
    "triton-3.0.0-1-cp311-cp311-manylinux2014_x86_64.manylinux_2_17_x86_64.whl",
)
ONNXRUNTIME_GPU = (
    "onnxruntime_gpu-1.20.2-cp311-cp311-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl",
    "coloredlogs-15.0.1-py2.py3-none-any.whl",
    "humanfriendly-10.0-py2.py3-none-any.whl",
    "mpmath-1.3.0-py3-none-any.whl",
    "sympy-1.14.0-py3-none-any.whl",
)
CUDNN_9_19 = "nvidia_cudnn_cu13-9.19.0.56-py3-none-manylinux_2_27_x86_64.whl"
MXNET = f"mxnet_cu112-1.9.1-{_NEW}"


def _package(name: str, native: Sequence[str], dependencies_of: str = "") -> catalog.Package:
    """The wheels, and the dependencies of the scoreboard's package of the same project, without its CUDA."""
    others = catalog.build(dependencies_of).wheels if dependencies_of else ()
    kept = [
        each for each in others if not each.startswith((dependencies_of + "-", "nvidia", "cuda", "triton"))
    ]
    return catalog.Package(name, "glibc", (*native, *kept))


def cuda_11() -> Path:
    return wheels.site_packages(_package("cuda-11", (*CUDA_11, MXNET)))


def torch_cu121() -> Path:
    return wheels.site_packages(_package("torch-cu121", TORCH_CU121, "torch"))


def torch_cu13() -> Path:
    return wheels.site_packages(catalog.build("torch"))


def cudnn_9_19() -> Path:
    return wheels.site_packages(_package("cudnn", [CUDNN_9_19]))


def onnxruntime_gpu() -> Path:
    return wheels.site_packages(_package("onnxruntime-gpu", ONNXRUNTIME_GPU, "onnxruntime"))


def shared_objects(site: Path) -> list[Path]:
    """Those of NVIDIA's wheels, and of the frameworks."""
    patterns = (
        "nvidia/*/lib/*.so*",
        "torch/lib/*.so*",
        "mxnet/*.so",
        "onnxruntime/capi/libonnxruntime_providers_*.so",
    )
    return sorted(path for pattern in patterns for path in site.glob(pattern))
