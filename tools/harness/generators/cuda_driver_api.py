"""Writes data/cuda-driver-api.tsv: what libcuda exports, and since when, read from NVIDIA's packages."""

import re

from harness import cache
from harness.generators import DATA
from harness.userlands import drivers

TABLE = DATA / "cuda-driver-api.tsv"
PACKAGES = ["cuda-driver-dev_linux-64=13.2.75", "cuda-cudart-dev_linux-64=13.2.75"]
PREAMBLE = f"""\
# The functions of libcuda.so.1. Made by tools/generate cuda-driver-api.
# Source: the stub library and cudaTypedefs.h of conda-forge's {" and ".join(PACKAGES)}.
# A name that a real driver lacks (470, 535, 575 or 590) is dated after it.
# `since` is the first CUDA release that exports this name; it is empty before 11.0.
name\tsince
"""


def first_release(name: str, releases: dict[str, set[int]], exported: set[str]) -> int:
    """The header dates each version of a function, and the library numbers them: _v2, _v3 and so on."""
    name = re.sub(r"_pt(sz|ds)$", "", name)
    base, _, number = name.partition("_v")
    dates = sorted(releases.get(base, {0}))
    if not number:
        return dates[0]
    newer = sum(f"{base}_v{later}" in exported for later in range(int(number) + 1, 10))
    return dates[max(len(dates) - 1 - newer, 0)]


def main() -> None:
    prefix = cache.entry(
        f"tools/cuda-driver-api-{cache.digest(PACKAGES)}",
        lambda path: cache.conda_create(path, PACKAGES, "--no-deps"),
    )
    toolkit = prefix / "targets/x86_64-linux"
    releases: dict[str, set[int]] = {}
    for name, number in re.findall(
        r"PFN_(\w+?)_v(\d{4,5})", (toolkit / "include/cudaTypedefs.h").read_text()
    ):
        releases.setdefault(name, set()).add(int(number))
    stub = toolkit / "lib/stubs/libcuda.so"
    rows = []
    names = drivers.exports(stub)
    real = {release: drivers.exports(path) for release, path in drivers.libcuda_by_release().items()}
    for name in names:
        since = first_release(name, releases, names)
        for release, exported in real.items():
            if name not in exported:
                major, minor = map(int, release.split("."))
                since = max(since, 13000 if release == "12.9" else major * 1000 + (minor + 1) * 10)
        rows.append(f"{name}\t{since // 1000}.{since % 1000 // 10}\n" if since >= 11000 else f"{name}\n")
    TABLE.write_text(PREAMBLE + "".join(sorted(rows)))
