"""`tools/bench wheels`: real wheels against inflation, elfdeps and auditwheel."""

import statistics
import struct
import zipfile
from collections.abc import Sequence
from pathlib import Path

from harness import cache, markdown
from harness.benchmarks.timing import ANY_VERDICT, Contender, race
from harness.userlands import catalog, pythons, wheels

NAMES = (*catalog.REFERENCE, "torch", "nvidia-cudnn")
_BASELINE_SOURCE = Path(__file__).with_name("inflate_baseline.cc")
_SPEEDUP_AIM = 15.0  # times auditwheel's speed, as the geometric mean
ELFDEPS_GOAL = 5.0  # likewise, of the fastest tool that lists a wheel's needs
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


def against_inflation(hostfit: Path, runs: int, names: Sequence[str], with_auditwheel: bool) -> bool:
    rows = []
    overheads, leads, speedups = [], [], []
    for wheel in map(wheel_of, names):
        cache.progress(f"timing {wheel.name}")
        members = _deflated_elf_members(wheel)
        contenders = contenders_for(hostfit, wheel)
        race(contenders, 1)  # fills the page cache
        checking, inflating, listing = race(contenders, runs).values()
        leads.append(listing / checking)
        overheads.append(checking / inflating)
        row = [" ".join(wheel.name.split("-")[:2]), f"{sum(size for _, _, size in members) / 1e6:,.0f} MB"]
        row += [f"{checking * 1000:,.0f} ms", f"{inflating * 1000:,.0f} ms", f"{overheads[-1]:.2f}"]
        row += [f"{listing * 1000:,.0f} ms", f"{leads[-1]:.1f}"]
        if with_auditwheel:
            auditing = Contender([*pythons.tool("auditwheel"), "show", wheel]).seconds()
            speedups.append(auditing / checking)
            row += [f"{auditing:.1f} s", f"{speedups[-1]:.1f}"]
        rows.append(row)
    header = ["Wheel", "ELF", "hostfit check", "Inflation", "Check / inflation", "elfdeps", "elfdeps / check"]
    print(markdown.table(header + ["auditwheel show", "auditwheel / check"] * with_auditwheel, rows))
    print(f"Goal: check / inflation at most {INFLATION_GOAL:g}.")
    lead = statistics.geometric_mean(leads)
    print(f"elfdeps: {lead:.1f} as the geometric mean; goal {ELFDEPS_GOAL:g}.")
    if speedups:
        mean = statistics.geometric_mean(speedups)
        print(f"auditwheel, run once: {mean:.1f} as the geometric mean; aim {_SPEEDUP_AIM:g}.")
    return max(overheads) <= INFLATION_GOAL and lead >= ELFDEPS_GOAL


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
