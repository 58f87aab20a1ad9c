"""The benchmark wheels, and what their check is timed against: inflation and elfdeps."""

import struct
import zipfile
from pathlib import Path

from harness import cache
from harness.benchmarks.timing import ANY_VERDICT, Contender
from harness.userlands import catalog, pythons, wheels

NAMES = (*catalog.REFERENCE, "torch", "nvidia-cudnn")
_BASELINE_SOURCE = Path(__file__).with_name("inflate_baseline.cc")
ELFDEPS_GOAL = 5.0  # times the speed of the fastest tool that lists a wheel's needs, as the geometric mean
INFLATION_GOAL = 1.0  # within this many times the inflation alone
_LOCAL_HEADER = struct.Struct("<26xHH")  # of a zip member, as far as the lengths of its name and extra field


def wheel_of(name: str) -> Path:
    if name in catalog.IMPORTS:
        return wheels.download([catalog.build(name).own_wheel])[0]
    return wheels.download(
        each for each in catalog.build("torch").wheels if each.startswith(name.replace("-", "_"))
    )[0]


def inflation(wheel: Path) -> Contender:
    numbers = [str(number) for member in _deflated_elf_members(wheel) for number in member]
    return Contender([_inflate_baseline(), wheel, *numbers])


def contenders_for(hostfit: Path, wheel: Path) -> dict[str, Contender]:
    return {
        "check": Contender([hostfit, "check", wheel], ANY_VERDICT),
        "inflation": inflation(wheel),
        "elfdeps": Contender([*pythons.tool("elfdeps"), wheel]),
    }


def _inflate_baseline() -> Path:
    def compile_to(program: Path) -> None:
        cache.run(["c++", "-std=c++20", "-O2", _BASELINE_SOURCE, "-o", program, "-ldeflate"])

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
