"""The libcuda of real drivers, from Debian's packages and conda-forge's cuda-compat."""

from functools import partial
from pathlib import Path

from harness import cache
from harness.userlands import private_apt


def libcuda_by_release() -> dict[str, Path]:
    """By the CUDA release of each driver, oldest first."""
    folders = {
        "11.4": private_apt.unpacked("libnvidia-tesla-470-cuda1", "non-free"),
        "12.2": private_apt.unpacked("libcuda1", "non-free"),
    }
    for release, driver in (("12.9", "575.57.08"), ("13.1", "590.48.01"), ("13.2", "595.45.04")):
        folders[release] = cache.entry(f"tools/cuda-compat-{driver}", partial(_install_compat, driver))
    return {release: next(folder.rglob("libcuda.so.???.*")) for release, folder in folders.items()}


def exports(library: Path) -> set[str]:
    names = cache.run(["nm", "--dynamic", "--defined-only", "--format=just-symbols", library]).split()
    return {name for name in names if name.startswith("cu")}


def _install_compat(driver: str, prefix: Path) -> None:
    cache.conda_create(prefix, [f"cuda-compat-impl={driver}"], "--no-deps")
