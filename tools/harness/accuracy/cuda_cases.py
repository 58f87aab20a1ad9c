"""`tools/accuracy cuda`: hostfit against cuobjdump, real CUDA wheels, and what CUDA does without a GPU."""

import fnmatch
import json
import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from harness import cache, markdown, programs
from harness.accuracy import cuobjdump
from harness.userlands import cuda_libraries, pythons

Case = tuple[str, object, object]  # its title, the expected answer, and hostfit's

_NO_KERNEL = "no kernel image is available for execution on the device"
_OLD_DRIVER = "CUDA driver version is insufficient for CUDA runtime version"
_STUB = "cuda-driver-dev_linux-64=13.2.75"
# Each program prints what the library answers, or dies with the library's own complaint.
_PROGRAMS = {
    "libcudart": "const char *cudaGetErrorString(int); int cudaGetDeviceCount(int *);"
    "int main(void) { int count; puts(cudaGetErrorString(cudaGetDeviceCount(&count))); }",
    "libcudnn": "int cudnnOpsVersionCheck(void); const char *cudnnGetErrorString(int);"
    "int main(void) { puts(cudnnGetErrorString(cudnnOpsVersionCheck())); }",
}
_TWO_DIGITS_EACH = "print(f'{n // 10000}.{n // 100 % 100}.{n % 100}')"
_VERSIONS = {
    "libcudart.so": "lib.cudaRuntimeGetVersion(byref(v)); print(f'{v.value // 1000}.{v.value % 1000 // 10}')",
    "libcudnn_graph.so": "n = lib.cudnnGetVersion(); " + _TWO_DIGITS_EACH,
    "libcublasLt.so": "n = lib.cublasLtGetVersion(); " + _TWO_DIGITS_EACH,
    "libnccl.so": "lib.ncclGetVersion(byref(v)); n = v.value; " + _TWO_DIGITS_EACH,
}


def run(hostfit: Path) -> int:
    programs.require(hostfit)
    agree = cuobjdump.compare(hostfit)
    judge = _Judge(hostfit)
    for heading, cases in (("By NVIDIA's documents", judge.wheels()), ("Really run", judge.libraries())):
        rows = []
        for title, expected, answer in cases:
            agree &= expected == answer
            rows.append([title, expected, "yes" if expected == answer else f"NO: {answer}"])
        print(markdown.table([heading, "Expected", "hostfit agrees"], rows))
    return 0 if agree else 1


class _Judge:
    """Everything is judged in a bare Debian, since this machine may have CUDA libraries of its own."""

    def __init__(self, hostfit: Path) -> None:
        self.hostfit = hostfit
        self.userland = pythons.userland_with_python("debian-12")

    def check(self, *arguments: str | Path) -> Any:
        command = [
            self.hostfit,
            "check",
            *arguments,
            *pythons.target_options(self.userland),
            "--format=json",
        ]
        return json.loads(subprocess.run(command, capture_output=True).stdout)["results"][0]

    def outcome(self, *arguments: str | Path) -> str:
        """On the first target, which is the bare Debian unless the arguments name one."""
        result = self.check(*arguments)
        return str(result["loader_message"] or result["verdict"])

    def really(self, command: Sequence[str | Path], folder: Path) -> list[str]:
        """The lines that it prints, with the folder at /work."""
        inside = self.userland.command(command, {folder: "/work"})
        done = subprocess.run(inside, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        return done.stdout.splitlines()

    def wheels(self) -> Iterator[Case]:
        for name, site, gpu, driver, expected in (
            ("torch cu121", cuda_libraries.torch_cu121(), "H100", "550", "loads"),
            ("torch cu121", cuda_libraries.torch_cu121(), "H100", "520", _OLD_DRIVER),
            ("torch cu121", cuda_libraries.torch_cu121(), "RTX 5090", "580", _NO_KERNEL),
            ("torch cu13", cuda_libraries.torch_cu13(), "H100", "595", "loads"),
            ("torch cu13", cuda_libraries.torch_cu13(), "H100", "575", _OLD_DRIVER),
            ("torch cu13", cuda_libraries.torch_cu13(), "RTX 5090", "595", "loads"),
            ("torch cu13", cuda_libraries.torch_cu13(), "V100", "580", _NO_KERNEL),
        ):
            yield (
                f"{name}, {gpu}, driver {driver}",
                expected,
                self.outcome(site, "--gpu", gpu, "--driver", driver),
            )

        result = self.check(cuda_libraries.onnxruntime_gpu(), "--gpu=A100", "--driver=550")
        lost = [
            (each["stage"], each["lost"])
            for each in result["findings"]
            if (each["loader_message"] or "").startswith("libcudnn.so.9: cannot open")
        ]
        is_named = any(stage == "feature-unavailable" and "providers_cuda" in what for stage, what in lost)
        answer = result["verdict"] + (", without its CUDA provider" if is_named else "")
        yield "onnxruntime-gpu without libcudnn.so.9", "loads, without its CUDA provider", answer

        mxnet = cuda_libraries.cuda_11() / "mxnet"
        linked = re.findall(
            r"NEEDED.*\[(lib(?:cu|nv|nccl).*)\]", cache.run(["readelf", "-d", mxnet / "libmxnet.so"])
        )
        needs = cuobjdump.inspect(self.hostfit, mxnet)["libraries"]
        outside = sorted(each["name"] for each in needs if each["linked"] and not each["path"])
        yield "mxnet-cu112 needs, by readelf", " ".join(sorted(linked)), " ".join(outside)

    def libraries(self) -> Iterator[Case]:
        sites = (cuda_libraries.cuda_11(), cuda_libraries.torch_cu121(), cuda_libraries.torch_cu13())
        for path in (path for site in sites for path in cuda_libraries.shared_objects(site)):
            if code := _VERSIONS.get(path.name.partition(".so")[0] + ".so"):
                program = f"from ctypes import *; lib = CDLL('/work/{path.name}'); v = c_int(); {code}"
                stated = self.really([pythons.INTERPRETER, "-c", program], path.parent)[-1]
                if stated == "0.0":  # CUDA 11's runtime answers only when it has a driver
                    continue
                yield (
                    f"version of {path.name}",
                    stated,
                    cuobjdump.inspect(self.hostfit, path)["files"][0]["version"],
                )

        stubs = cache.entry(
            f"tools/{cache.digest(_STUB)}-stub", lambda to: cache.conda_create(to, [_STUB], "--no-deps")
        )
        stub = {"libcuda.so.1": stubs / "targets/x86_64-linux/lib/stubs/libcuda.so"}
        for site in sites:
            (cudart,) = site.glob("nvidia/*/lib/libcudart.so.*")
            yield self._program(f"{cudart.name} with the stub", {cudart.name: cudart} | stub)
            yield self._program(f"{cudart.name} without libcuda", {cudart.name: cudart}, has_driver=False)
        old, new = ({each.name: each for each in site.glob("nvidia/cudnn/lib/*.so.9")} for site in sites[1:])
        ops = "libcudnn_ops.so.9"
        for release, parts in (("9.1", old), ("9.28", new)):
            yield self._program(f"cuDNN {release}, whole", parts)
            yield self._program(
                f"cuDNN {release} without {ops}", {name: parts[name] for name in parts.keys() - {ops}}
            )
        yield self._program(f"cuDNN 9.28 with the {ops} of 9.1", new | {ops: old[ops]})
        nearer = cuda_libraries.cudnn_9_19() / "nvidia/cudnn/lib" / ops
        yield self._program(f"cuDNN 9.28 with the {ops} of 9.19", new | {ops: nearer})

    def _with_card(self, scratch: Path) -> Path:
        """The root, with a GPU in its /proc and no driver."""
        root = scratch / "root"
        cache.link_tree(self.userland.root, root)
        card = root / "proc/driver/nvidia/gpus/0000:01:00.0"
        card.mkdir(parents=True)
        (card / "information").write_text("Model: NVIDIA A100\n")
        return root

    def _program(self, title: str, libraries: dict[str, Path], *, has_driver: bool = True) -> Case:
        """Runs a program that has the libraries beside it, and calls libcudart or libcudnn."""
        (front,) = (name for name in libraries if name.partition(".")[0] in _PROGRAMS)
        with tempfile.TemporaryDirectory(dir=cache.directory(), prefix=".") as scratch:
            folder = Path(scratch)
            for name, path in libraries.items():
                (folder / name).hardlink_to(path)
            (folder / "main.c").write_text("#include <stdio.h>\n" + _PROGRAMS[front.partition(".")[0]])
            cache.run(
                ["cc", "main.c", front, "-Wl,--disable-new-dtags,-rpath,$ORIGIN", "-o", "main"], cwd=folder
            )
            lines = self.really(["/work/main"], folder)
            target = ["--gpu=A100", "--driver=595"] if has_driver else [f"--target={self._with_card(folder)}"]
            answer = self.outcome(folder / "main", *target)
        # hostfit writes * for the function that is called first, which it cannot know.
        matching = fnmatch.filter(lines, answer.replace("loads", "CUDNN_STATUS_SUCCESS"))
        return (title, matching[0], matching[0]) if matching else (title, lines[-1], answer)
