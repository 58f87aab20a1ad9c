"""Times hostfit beside other ways of learning the same thing. Only ratios within one run mean much."""

import argparse
import os
import struct
import zipfile
from collections.abc import Sequence
from pathlib import Path

from harness import (
    cache,
    catalog,
    cpu_benchmark,
    markdown,
    prediction,
    pythons,
    real_import,
    targets_benchmark,
    wheels,
)
from harness.timing import Contender, race

_BASELINE_SOURCE = Path(__file__).resolve().parent.parent / "inflate_baseline.cc"
_SPEEDUP_GOAL = 5.0  # times auditwheel's speed, or
_INFLATION_GOAL = 1.5  # within this many times the inflation alone
_LOCAL_HEADER = struct.Struct("<26xHH")  # of a zip member, as far as the lengths of its name and extra field


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="tools/bench", description=__doc__)
    parser.add_argument("suite", nargs="?", choices=["wheels", "torch", "targets", "cpu"], default="wheels")
    parser.add_argument(
        "--hostfit", type=Path, default=prediction.DEFAULT_HOSTFIT, help="the program to time"
    )
    parser.add_argument("--runs", type=int, default=3, help="timed runs of each command (default 3)")
    parser.add_argument("--package", action="append", choices=catalog.REFERENCE, help="time only this wheel")
    options = parser.parse_args(argv)
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    prediction.require(options.hostfit)

    if options.suite == "cpu":
        return (
            0 if cpu_benchmark.run(options.hostfit, options.runs, options.package or catalog.REFERENCE) else 1
        )
    if options.suite == "torch":
        met = _bench_torch(options.hostfit, options.runs)
    elif options.suite == "targets":
        met = targets_benchmark.run(options.hostfit, options.runs)
    else:
        met = _bench_wheels(options.hostfit, options.runs, options.package or catalog.REFERENCE)
    print(f"Median wall time of {options.runs} interleaved runs on {len(os.sched_getaffinity(0))} cores.")
    return 0 if met else 1


def _bench_wheels(hostfit: Path, runs: int, names: Sequence[str]) -> bool:
    baseline = _inflate_baseline()
    rows = []
    for wheel in wheels.download(catalog.build(name).own_wheel for name in names):
        cache.progress(f"timing {wheel.name}")
        wheel.read_bytes()  # into the page cache
        members = _deflated_elf_members(wheel)
        numbers = [str(number) for member in members for number in member]
        contenders = {
            "hostfit": Contender([hostfit, "check", wheel], statuses=(0, 1, 3)),
            "auditwheel": Contender([*pythons.tool("auditwheel"), "show", wheel]),
            "libdeflate": Contender([baseline, "libdeflate", wheel, *numbers]),
            "zlib": Contender([baseline, "zlib", wheel, *numbers]),
        }
        seconds = race(contenders, runs)
        speedup = seconds["auditwheel"] / seconds["hostfit"]
        overhead = seconds["hostfit"] / seconds["libdeflate"]
        rows.append(
            [
                " ".join(wheel.name.split("-")[:2]),
                f"{sum(size for _, _, size in members) / 1e6:.0f} MB",
                *(f"{seconds[name] * 1000:.0f} ms" for name in contenders),
                f"{speedup:.1f}",
                f"{overhead:.2f}",
                "met" if speedup >= _SPEEDUP_GOAL or overhead <= _INFLATION_GOAL else "missed",
            ]
        )
    times = ["hostfit check", "auditwheel show", "Inflate (libdeflate)", "Inflate (zlib)"]
    ratios = ["auditwheel / hostfit", "hostfit / libdeflate"]
    print(markdown.table(["Wheel", "ELF", *times, *ratios, "Goal"], rows))
    print(f"Goal: a first ratio of {_SPEEDUP_GOAL:g} or more, or a second of {_INFLATION_GOAL:g} or less.")
    return all(row[-1] == "met" for row in rows)


def _bench_torch(hostfit: Path, runs: int) -> bool:
    package = catalog.build("torch")
    userland = pythons.userland_with_python("debian-12")
    check: list[str | Path] = [hostfit, "check", wheels.site_packages(package), "--import", "torch"]
    # Leaving at once keeps the interpreter's shutdown out of the import's time.
    program = "import os, torch; os._exit(0)"
    contenders = {
        "hostfit check --import torch": Contender([*check, *prediction.target_options(userland)]),
        "import torch": Contender(real_import.python_command(package, userland, ["-c", program])),
    }
    race(contenders, 1)  # fills the page cache and writes the bytecode
    checking, importing = race(contenders, runs).values()
    row = [
        " ".join(package.own_wheel.split("-")[:2]),
        f"{checking * 1000:.0f} ms",
        f"{importing * 1000:.0f} ms",
    ]
    print(
        markdown.table(
            ["Environment", *contenders, "import / hostfit"], [[*row, f"{importing / checking:.1f}"]]
        )
    )
    return checking < importing


def _inflate_baseline() -> Path:
    def compile_to(program: Path) -> None:
        cache.run(["c++", "-std=c++20", "-O2", _BASELINE_SOURCE, "-o", program, "-ldeflate", "-lz"])

    return cache.entry(f"tools/inflate-baseline-{cache.digest(_BASELINE_SOURCE.read_text())}", compile_to)


def _deflated_elf_members(wheel: Path) -> list[tuple[int, int, int]]:
    """The offset, compressed size and size of each."""
    members = []
    with zipfile.ZipFile(wheel) as archive, wheel.open("rb") as raw:
        for member in archive.infolist():
            with archive.open(member) as content:
                if member.compress_type != zipfile.ZIP_DEFLATED or content.read(4) != b"\x7fELF":
                    continue
            raw.seek(member.header_offset)
            lengths = _LOCAL_HEADER.unpack(raw.read(_LOCAL_HEADER.size))
            members.append((raw.tell() + sum(lengths), member.compress_size, member.file_size))
    return members
