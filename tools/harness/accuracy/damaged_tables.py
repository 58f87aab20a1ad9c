"""`tools/accuracy tables`: one changed byte in a library's headers or dynamic tables, against dlopen."""

import random
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness import cache, markdown

_LIBRARY = """
int puts(const char *); double exp(double);
__thread int counter; int value; int *pointer = &value; static int own; int *other = &own;
int use(double x) { return puts("x") + exp(x) + counter; }
"""
_OPENER = """
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>
int main(int, char **words) {
  if (dlopen(words[1], RTLD_NOW)) _exit(0);
  fputs(dlerror(), stderr);
  _exit(1);
}
"""
_TABLES = r"\.(?:dynamic|dynsym|dynstr|gnu\.hash|gnu\.version\w*|rela\.\w+)"


@dataclass(frozen=True)
class Trial:
    place: str
    real: str  # "loads", "error" or "signal"
    said: str
    is_passed: bool


def trials(hostfit: Path, folder: Path, count: int, seed: int) -> Iterator[Trial]:
    (folder / "library.c").write_text(_LIBRARY)
    (folder / "opener.c").write_text(_OPENER)
    cache.run(["gcc", "-shared", "-fPIC", "-O1", "library.c", "-lm", "-o", "whole.so"], cwd=folder)
    cache.run(["gcc", "-std=c2x", "opener.c", "-o", "opener"], cwd=folder)
    whole = (folder / "whole.so").read_bytes()
    sections = cache.run(["readelf", "-SW", "whole.so"], cwd=folder)
    parts = [("headers", 0, 64 + 56 * whole[56])]
    for name, offset, size in re.findall(rf"({_TABLES}) +\w+ +\w+ (\w+) (\w+)", sections):
        parts.append((name, int(offset, 16), int(size, 16)))
    places = [(name, start, at) for name, start, size in parts for at in range(size)]
    dice = random.Random(seed)
    damaged = folder / "libdamaged.so"
    for _ in range(count):
        name, start, at = dice.choice(places)
        changed = bytearray(whole)
        changed[start + at] ^= dice.choice([1 << dice.randrange(8), dice.randrange(1, 256)])
        damaged.write_bytes(changed)
        real = subprocess.run(["timeout", "5", folder / "opener", damaged], capture_output=True)
        outcome = "loads" if real.returncode == 0 else "error" if real.returncode in (1, 127) else "signal"
        status = subprocess.run([hostfit, "check", damaged], capture_output=True).returncode
        place = f"{name}+{at:#x} = {changed[start + at]:#x}"
        yield Trial(place, outcome, real.stderr.decode(errors="replace").strip(), status == 0)


def run(hostfit: Path, count: int, seed: int) -> int:
    """Prints each disagreement, and the table. Returns 1 if a printed error is passed."""
    counts: Counter[tuple[str, bool]] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for trial in trials(hostfit, Path(scratch), count, seed):
            counts[trial.real, trial.is_passed] += 1
            if trial.is_passed != (trial.real == "loads"):
                print(f"{trial.place}: really {trial.real} {trial.said[-150:]}")
    words = {"loads": "Loads", "error": "Prints an error", "signal": "Only dies by a signal"}
    rows = [[text, counts[real, True], counts[real, False]] for real, text in words.items()]
    print(markdown.table(["The real loader", "hostfit passes", "It does not"], rows), end="")
    return 1 if counts["error", True] else 0
