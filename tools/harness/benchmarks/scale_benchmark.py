"""`tools/bench scale`: the smallest input, many targets, the largest stack, and growth with the input."""

import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from harness import cache, markdown
from harness.benchmarks import wheel_benchmark
from harness.benchmarks.timing import Contender, race
from harness.userlands import catalog, host_root, wheels
from wheel_writer import write_wheel

Arguments = Sequence[str | Path]
Row = tuple[str, str, str, bool]

_ANY_VERDICT = (0, 1, 3)
_HEAP_GOAL = 512
_GROWTH_GOAL = 12  # for ten times the input: linear, with room for noise


def run(hostfit: Path, runs: int) -> bool:
    def check(arguments: Arguments) -> Contender:
        return Contender([hostfit, "check", *arguments], _ANY_VERDICT)

    rows: list[Row] = []
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        small = small_library(scratch)
        seconds = race({"small": check([small])}, runs * 20)["small"]
        rows.append(("One small `.so`", f"{seconds * 1000:.1f} ms", "under 15 ms", seconds < 0.015))

        targets = fifty_targets(hostfit)
        for package in ("numpy", "scipy", "pyarrow", "onnxruntime", "opencv-python", "torch"):
            wheel = wheel_benchmark.wheel_of(package)
            one, fifty = race(
                {"1": check([wheel, "--target=debian:12"]), "50": check([wheel, *targets])}, runs
            ).values()
            measured = f"{fifty / one:.2f} times one ({fifty * 1000:,.0f} and {one * 1000:,.0f} ms)"
            rows.append((f"{package} on 50 built-in targets", measured, "under 3", fifty < 3 * one))

        stack = wheels.download(catalog.build("torch").wheels)
        for jobs in (1, 2, 64):
            heap = _peak_heap(check([*stack, "--gpu=H100", "--driver=595", f"--jobs={jobs}"]))
            title = f"Heap for CUDA torch's {len(stack)} wheels, `--jobs {jobs}`"
            rows.append((title, f"{heap:.0f} MiB", f"under {_HEAP_GOAL} MiB", heap < _HEAP_GOAL))

        growths: list[tuple[str, int, Callable[[int], Arguments]]] = [
            ("files", 2000, lambda count: [_many_files(scratch, count)]),
            ("chained libraries", 100, lambda count: [_chain_of_libraries(scratch, count)]),
            ("wheels", 100, lambda count: [_many_wheels(scratch, count)]),
            ("symbols", 20_000, lambda count: [_many_symbols(scratch, count)]),
            ("targets", 50, lambda count: [small, "--target", _many_profiles(hostfit, scratch, count)]),
        ]
        for what, usual, make in growths:
            contenders = {str(count): check(make(count)) for count in (usual, 10 * usual)}
            short, long = race(contenders, runs).values()
            low, high = map(_peak_heap, contenders.values())
            measured = f"time {long / short:.1f} times, heap {high / low:.1f} times"
            met = max(long / short, high / low) < _GROWTH_GOAL
            rows.append((f"From {usual:,} to {10 * usual:,} {what}", measured, "linear", met))
    print(
        markdown.table(
            ["Task", "Measured", "Goal", ""], [[*row[:3], "met" if row[3] else "missed"] for row in rows]
        )
    )
    return all(row[3] for row in rows)


def small_library(scratch: Path) -> Path:
    return _library(scratch / "small.so", "int puts(); int f(void) { return puts(0); }")


def fifty_targets(hostfit: Path) -> list[str]:
    listing = cache.run([hostfit, "targets", "*:*"]).splitlines()
    return [f"--target={line.split()[0]}" for line in listing[1:51]]


def _peak_heap(contender: Contender) -> float:
    """The most resident memory that no file backs, in MiB, sampled every millisecond."""
    process = subprocess.Popen(contender.argv, stdout=subprocess.DEVNULL)
    peak = 1
    while process.poll() is None:
        fields = dict(
            line.split(":", 1) for line in Path(f"/proc/{process.pid}/status").read_text().splitlines()
        )
        peak = max(peak, int(fields.get("RssAnon", "0").split()[0]))
        time.sleep(0.001)
    if process.returncode not in contender.statuses:
        raise cache.HarnessError(f"hostfit exited with {process.returncode}")
    return peak / 1024


def _library(path: Path, source: str, *flags: str | Path, language: str = "c") -> Path:
    path.with_suffix(".txt").write_text(source)
    cache.run(
        ["cc", "-shared", "-fPIC", "-x", language, path.with_suffix(".txt"), "-x", "none", *flags, "-o", path]
    )
    return path


def _many_files(scratch: Path, count: int) -> Path:
    """A package that imports all of its modules, of which one in twenty is native."""
    native = _library(
        scratch / "native.so", "void *PyInit_native(void) { return PyInit_native; }"
    ).read_bytes()
    files = {"pkg/__init__.py": "".join(f"from . import p{part}\n" for part in range(count // 20)).encode()}
    for part in range(count // 20):
        files[f"pkg/p{part}/__init__.py"] = b"from . import native" + b"".join(
            b", m%d" % each for each in range(18)
        )
        files[f"pkg/p{part}/native.so"] = native
        files |= {f"pkg/p{part}/m{each}.py": b"import os\ndef f(): return os.sep\n" for each in range(18)}
    return write_wheel(scratch / f"pkg-{count}-py3-none-any.whl", files)


def _chain_of_libraries(scratch: Path, count: int) -> Path:
    needed = _library(scratch / "libnext0000.so", "int x;", "-nostdlib", "-Wl,-soname,libnext0000.so")
    flags = ["-nostdlib", "-Wl,--no-as-needed,-rpath,$ORIGIN,-soname,libthis0000.so"]
    link = _library(scratch / "libthis0000.so", "int y;", *flags, needed).read_bytes()
    folder = scratch / f"chain{count}"
    folder.mkdir()
    for number in range(count):
        renamed = link.replace(b"libthis0000", b"liblink%04d" % number)
        renamed = renamed.replace(b"libnext0000", b"liblink%04d" % min(number + 1, count - 1))
        (folder / f"liblink{number:04}.so").write_bytes(renamed)
    return folder


def _many_wheels(scratch: Path, count: int) -> Path:
    native = _library(
        scratch / "native.so", "void *PyInit_native(void) { return PyInit_native; }"
    ).read_bytes()
    folder = scratch / f"wheels{count}"
    folder.mkdir()
    for number in range(count):
        files = {f"p{number}/__init__.py": b"from . import native", f"p{number}/native.so": native}
        write_wheel(folder / f"p{number}-1-py3-none-any.whl", files)
    return folder


def _many_symbols(scratch: Path, count: int) -> Path:
    names = [f"symbol_{number}" for number in range(count)]
    start = '.section .note.GNU-stack,""\n.data\n'
    defined = start + "".join(f".globl {name}\n{name}: .byte 0\n" for name in names)
    provider = _library(scratch / f"libprovider{count}.so", defined, language="assembler")
    used = start + "".join(f".quad {name}\n" for name in names)
    return _library(scratch / f"libuser{count}.so", used, provider, language="assembler")


def _many_profiles(hostfit: Path, scratch: Path, count: int) -> Path:
    """Of a root with this machine's C library. Each has its own environment, so that none shares a result."""
    root, nodes = host_root.make(scratch / "root"), scratch / f"nodes{count}"
    nodes.mkdir()
    for node in range(count):
        cache.run(
            [hostfit, "profile", root, f"--env=LD_LIBRARY_PATH=/node{node}", "-o", nodes / f"{node}.profile"]
        )
    return nodes
