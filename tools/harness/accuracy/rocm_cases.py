"""`tools/accuracy rocm`: hostfit's lists of gfx targets against llvm-objdump's, entry by entry."""

import json
import re
import shutil
import tempfile
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from harness import cache, markdown, programs
from harness.userlands import private_apt, wheels

_BUILDS = {
    "one": ["--offload-arch=gfx942"],
    "features": ["--offload-arch=gfx90a:xnack+,gfx90a:xnack-,gfx906:sramecc-"],
    "generic": ["--offload-arch=gfx11-generic,gfx9-generic", "-mcode-object-version=6"],
    "version-4": ["--offload-arch=gfx900,gfx1030", "-mcode-object-version=4"],
    "compressed": ["--offload-arch=gfx1100,gfx1201", "--offload-compress"],
}
_WHEELS = (
    "jax_rocm60_plugin-0.5.0-cp312-cp312-manylinux_2_28_x86_64.whl",
    "jax_rocm7_plugin-0.12.1-cp312-cp312-manylinux_2_27_x86_64.whl",
    "jax_rocm10_plugin-0.12.1.post1-cp312-cp312-manylinux_2_27_x86_64.whl",
    "cupy_rocm_7_0-14.2.0-cp312-cp312-manylinux2014_x86_64.whl",
)


def run(hostfit: Path) -> int:
    programs.require(hostfit)
    cache.run([programs.TOP / "tools/install-packages", "rocm"])
    rows = []
    disagreements = 0
    with tempfile.TemporaryDirectory() as scratch:
        for title, paths in _sets(Path(scratch)):
            lists = {path: _by_objdump(path) for path in paths}
            wrong = [path for path, theirs in lists.items() if theirs != _by_hostfit(hostfit, path)]
            for path in wrong:
                print(f"{path.name}\n  llvm-objdump: {lists[path]}\n  hostfit: {_by_hostfit(hostfit, path)}")
            disagreements += len(wrong)
            entries = sum(each.total() for each in lists.values())
            rows.append([title, len(paths), sum(map(bool, lists.values())), entries, len(wrong)])
    print(markdown.table(["Set", "Files", "With device code", "Entries", "Files that differ"], rows))
    return 1 if disagreements else 0


def _sets(scratch: Path) -> Iterator[tuple[str, list[Path]]]:
    compile_hip = ["clang-22", "-x", "hip", "-nogpulib", "-nogpuinc", "-fPIC", "-c"]
    for name, flags in _BUILDS.items():
        cache.run(
            [*compile_hip, *flags, programs.TOP / "fixtures/gpu/kernel.hip", "-o", f"{name}.o"], scratch
        )
        cache.run(["cc", "-shared", f"{name}.o", "-o", f"{name}.so"], scratch)
    cache.run(["cc", "-shared", "-Wl,-z,muldefs", "one.o", "features.o", "-o", "two-bundles.so"], scratch)
    yield "Built by Clang 22", sorted(scratch.glob("*.so"))
    yield "Debian's rocRAND", list(private_apt.unpacked("librocrand1").rglob("librocrand.so.*.*"))
    for wheel in wheels.download(_WHEELS):
        with zipfile.ZipFile(wheel) as archive:
            members = [name for name in archive.namelist() if name.endswith(".so")]
            yield (
                " ".join(wheel.name.split("-")[:2]),
                [Path(archive.extract(name, scratch / "x")) for name in members],
            )
        shutil.rmtree(scratch / "x")


def _by_objdump(path: Path) -> Counter[str]:
    # It writes each entry beside its input.
    with tempfile.TemporaryDirectory() as scratch:
        cache.run(["llvm-objdump-22", "--offloading", shutil.copy(path, f"{scratch}/file")], Path(scratch))
        names = [each.name for each in Path(scratch).iterdir()]
    return Counter(
        re.sub(r"_(?=xnack|sramecc)", ":", name.rpartition("--")[2]) for name in names if ".hip" in name
    )


def _by_hostfit(hostfit: Path, path: Path) -> Counter[str]:
    rocm = json.loads(cache.run([hostfit, "inspect", path, "--format=json"]))["inspections"][0]["rocm"]
    counts: Counter[str] = Counter()
    for entry in rocm["files"][0]["entries"] if rocm else ():
        counts[entry["target"]] += entry["count"]
    return counts
