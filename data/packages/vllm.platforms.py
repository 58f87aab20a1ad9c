# after vllm.platforms in vllm 0.7 to 0
# The platform is CUDA's when NVML opens and counts a GPU; that platform's module then imports the kernels.
import ctypes as _ctypes
import importlib.metadata as _metadata


def _attribute(name):
    if name != "current_platform":
        raise AttributeError(name)
    if _host.has_cuda_gpu and _opens_nvml():
        from vllm.platforms.cuda import CudaPlatform

        return CudaPlatform()
    from vllm.platforms.interface import UnspecifiedPlatform

    return UnspecifiedPlatform()


def _opens_nvml():
    try:
        _ctypes.CDLL("libnvidia-ml.so.1")
    except OSError:
        return False
    return True


# Builds for other devices have a local version, such as +cpu, or come with a plug-in.
_local_version = _metadata.version("vllm").partition("+")[2]
_is_for_cuda = _local_version == "" or _local_version.startswith("cu")
if _is_for_cuda and not _host.amd_gpus and not _metadata.entry_points(group="vllm.platform_plugins"):
    __getattr__ = _attribute
