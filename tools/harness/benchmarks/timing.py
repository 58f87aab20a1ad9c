"""Wall-clock timing of commands."""

import shlex
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from harness import cache

# Any verdict is the whole job. Whether it is right is for `tools/accuracy`.
ANY_VERDICT = (0, 1, 3)


class Timed(Protocol):
    def seconds(self) -> float: ...


@dataclass(frozen=True)
class Contender:
    argv: Sequence[str | Path]
    # The exit statuses that mean it did the whole job. A quick error must not pass for speed.
    statuses: Sequence[int] = (0,)
    env: Mapping[str, str] | None = None

    def seconds(self) -> float:
        start = time.perf_counter()
        done = subprocess.run(self.argv, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=self.env)
        elapsed = time.perf_counter() - start
        if done.returncode not in self.statuses:
            command = shlex.join(map(str, self.argv))
            raise cache.HarnessError(f"`{command}` exited with {done.returncode}: {done.stderr.decode()}")
        return elapsed

    def peak_heap(self) -> float:
        """The most resident memory that no file backs, in MiB, sampled every millisecond."""
        process = subprocess.Popen(self.argv, stdout=subprocess.DEVNULL, env=self.env)
        peak = 1
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            fields = dict(line.split(":", 1) for line in status.splitlines())
            peak = max(peak, int(fields.get("RssAnon", "0").split()[0]))
            time.sleep(0.001)
        if process.returncode not in self.statuses:
            raise cache.HarnessError(f"{self.argv[0]} exited with {process.returncode}")
        return peak / 1024


def race(contenders: Mapping[str, Timed], runs: int) -> dict[str, float]:
    """Median seconds. Taking turns spreads the machine's moods over all contenders."""
    samples = defaultdict(list)
    for _ in range(runs):
        for name, contender in contenders.items():
            samples[name].append(contender.seconds())
    return {name: statistics.median(seconds) for name, seconds in samples.items()}
