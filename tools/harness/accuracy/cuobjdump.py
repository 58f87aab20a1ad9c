"""Holds hostfit's lists of cubins and PTX against cuobjdump's, entry by entry."""

import json
import re
import shutil
import subprocess
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import cache, markdown, programs
from harness.userlands import cuda_libraries

_PACKAGE = "cuda-cuobjdump=13.2"
# For the older files that the newer one refuses.
_OLD_PACKAGE = "cuda-cuobjdump=12.1"
_KERNEL = programs.TOP / "fixtures/gpu/kernel.cu"
_BUILDS = {
    "default": [],
    "cubins": ["-gencode=arch=compute_80,code=[sm_80,sm_86]", "-gencode=arch=compute_90,code=sm_90"],
    "ptx-only": ["-gencode=arch=compute_80,code=compute_80"],
    "specific": ["-arch=sm_90a"],
    "family": ["-gencode=arch=compute_100f,code=[sm_100f,compute_100f]"],
    "lz4": ["-arch=sm_89", "-Xfatbin=-compress-all", "--compress-mode=speed"],
    "zstd": ["-arch=sm_89", "--compress-mode=size"],
    "debug": ["-arch=sm_80", "-G"],
    "relocatable": ["-arch=sm_86", "-rdc=true"],
}


def inspect(hostfit: Path, path: Path) -> Any:
    """The `cuda` part of what `hostfit inspect` says."""
    return json.loads(cache.run([hostfit, "inspect", path, "--format=json"]))["inspections"][0]["cuda"]


def compare(hostfit: Path) -> bool:
    rows = []
    agree = True
    for title, paths in _sets():
        totals: Counter[str] = Counter()
        for path in paths:
            theirs = _listed_by_cuobjdump(path)
            ours, by_role = _listed_by_hostfit(hostfit, path)
            if ours != theirs:
                print(
                    f"{path}\n  only cuobjdump: {dict(theirs - ours)}\n  only hostfit: {dict(ours - theirs)}"
                )
            agree &= ours == theirs
            totals += by_role + Counter(files=1, equal=int(ours == theirs), theirs=theirs.total())
        columns = ("files", "equal", "theirs", "registered", "empty", "embedded", "relocatable")
        rows.append([title, *(totals[column] for column in columns)])
    header = ["Set", "Files", "Equal", "cuobjdump", "Registered", "Empty", "Embedded", "Relocatable"]
    print(markdown.table(header, rows))
    return agree


def _sets() -> Iterator[tuple[str, list[Path]]]:
    if shutil.which("nvcc"):
        yield "nvcc fixtures", [_fixture(name, flags) for name, flags in _BUILDS.items()]
    else:
        print("The fixtures are skipped: nvcc is not on PATH.\n")
    yield "CUDA 11", cuda_libraries.shared_objects(cuda_libraries.cuda_11())
    twelve = (cuda_libraries.torch_cu121(), cuda_libraries.onnxruntime_gpu())
    yield "CUDA 12", [path for site in twelve for path in cuda_libraries.shared_objects(site)]
    yield "CUDA 13", cuda_libraries.shared_objects(cuda_libraries.torch_cu13())


def _fixture(name: str, flags: list[str]) -> Path:
    key = cache.digest(cache.run(["nvcc", "--version"]), flags, _KERNEL.read_text())
    return cache.entry(
        f"modules/cuda-{key}/lib{name}.so",
        lambda path: cache.run(["nvcc", "-shared", "-Xcompiler=-fPIC", *flags, _KERNEL, "-o", path]),
    )


def _listed_by_cuobjdump(path: Path) -> Counter[str]:
    def ask() -> Counter[str]:
        cache.progress(f"cuobjdump {path.name}")
        done = _run(_PACKAGE, path)
        if "fatal" in done.stderr:
            done = _run(_OLD_PACKAGE, path)
        if done.returncode != 0 and "does not contain device code" not in done.stderr:
            raise cache.HarnessError(f"cuobjdump {path}: {done.stderr.strip()}")
        return Counter(map(" ".join, re.findall(r"\.sm_(\d+a?)f?\.(cubin|ptx)$", done.stdout, re.M)))

    listed: Counter[str] = Counter()
    for name, count in cache.remembered(
        f"cuobjdump/{path.name}-{cache.digest(_PACKAGE, str(path))}", ask
    ).items():
        # The suffix came with sm_90a. The older cuobjdump also prints it for a bit of earlier cubins.
        listed[re.sub(r"^([1-8]\d)a", r"\1", name)] += count
    return listed


def _run(package: str, path: Path) -> subprocess.CompletedProcess[str]:
    prefix = cache.entry(
        f"tools/{cache.digest(package)}-cuobjdump", lambda to: cache.conda_create(to, [package])
    )
    return subprocess.run([prefix / "bin/cuobjdump", "-lelf", "-lptx", path], capture_output=True, text=True)


def _listed_by_hostfit(hostfit: Path, path: Path) -> tuple[Counter[str], Counter[str]]:
    """What cuobjdump should list (all of .nv_fatbin, with no suffix f), and the entries of each role."""
    listed: Counter[str] = Counter()
    by_role: Counter[str] = Counter()
    needs = inspect(hostfit, path)
    for entry in needs["files"][0]["entries"] if needs else ():
        if entry["kind"] not in ("cubin", "ptx"):
            continue
        by_role[entry["role"]] += entry["count"]
        if entry["role"] in ("registered", "empty"):
            listed[f"{entry['target'].partition('_')[2].removesuffix('f')} {entry['kind']}"] += entry["count"]
    return listed, by_role
