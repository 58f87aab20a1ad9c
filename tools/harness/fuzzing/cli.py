"""Runs the libFuzzer targets under ASan and UBSan. What they learn stays in $HOSTFIT_CACHE/fuzz."""

import argparse
import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import cache, markdown
from harness.fuzzing import corpus
from harness.programs import TOP

_LIMITS = (f"-max_len={corpus.LONGEST_INPUT}", "-rss_limit_mb=2048", "-print_funcs=0")


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="tools/fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"of {', '.join(corpus.TARGETS)}; all by default")
    parser.add_argument("--minutes", type=float, default=10, help="of processor time for each (default 10)")
    parser.add_argument(
        "--timeout", type=int, default=25, help="seconds by the clock that count as a hang (default 25)"
    )
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="targets at a time")
    parser.add_argument("--build", type=Path, help="a folder that is built already with the preset fuzz")
    options = parser.parse_args(argv)
    if unknown := set(options.targets) - set(corpus.TARGETS):
        parser.error(f"no target is called {unknown.pop()}")
    build = options.build.resolve() if options.build else _build()
    with ThreadPoolExecutor(options.jobs) as pool:
        rows = list(
            pool.map(
                lambda target: _fuzz(target, build, options.minutes, options.timeout),
                options.targets or corpus.TARGETS,
            )
        )
    print(markdown.table(["Target", "Processor seconds", "Inputs run", "Edges covered", "Fault"], rows))
    return 0 if all(row[-1] == "none" for row in rows) else 1


def environment(target: str) -> dict[str, str]:
    variables = {
        "PATH": "/usr/bin:/bin",
        "HOSTFIT_FUZZ_TARGET": target,
        "UBSAN_OPTIONS": "print_stacktrace=1",
    }
    # libarchive reserves what a cpio name claims, and hostfit bounds only how much of that is filled. Such a
    # malloc is refused here; a `new` of that size is still a fault.
    if target in ("archive", "package", "hosted"):
        variables["ASAN_OPTIONS"] = "allocator_may_return_null=1:max_allocation_size_mb=1024"
    return variables


def _build() -> Path:
    cache.progress("building the fuzzer")
    cache.run([TOP / "tools/install-packages", "build", "test", "sanitize"])
    cache.run(["cmake", "--preset", "fuzz"], cwd=TOP)
    cache.run(["ninja", "-C", "build-fuzz", "fuzzer", "hostfit"], cwd=TOP)
    return TOP / "build-fuzz"


def _fuzz(target: str, build: Path, minutes: float, timeout: int) -> list[str]:
    cache.progress(f"fuzzing {target}")
    kept = cache.directory() / "fuzz" / target
    log = kept / "log.txt"
    with tempfile.TemporaryDirectory() as scratch:
        corpus.Corpus(Path(scratch), build / "hostfit").write(target, kept / "corpus")
        options = [f"-timeout={timeout}", f"-artifact_prefix={kept}/", "-print_final_stats=1"]
        with log.open("w") as output:
            command: list[str | Path] = [build / "fuzzer", *_LIMITS, *options, kept / "corpus"]
            with subprocess.Popen(command, cwd=scratch, env=environment(target), stderr=output) as fuzzer:
                seconds = _run_for(fuzzer, minutes * 60)
    text = log.read_text(errors="replace")
    runs, edges = (
        ["0", *re.findall(pattern, text)][-1] for pattern in (r"executed_units: (\d+)", r"cov: (\d+)")
    )
    fault = f"see {log}" if fuzzer.returncode else "none"
    return [target, f"{seconds:,.0f}", f"{int(runs):,}", f"{int(edges):,}", fault]


def _run_for(fuzzer: subprocess.Popen[bytes], seconds: float) -> float:
    """Gives the processor time used. libFuzzer's own limit goes by the clock, so a busy machine runs less."""
    used = 0.0
    while fuzzer.poll() is None:
        fields = Path(f"/proc/{fuzzer.pid}/stat").read_text().rpartition(")")[2].split()
        used = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
        # It ends after the present input, and prints its figures.
        if used >= seconds:
            fuzzer.send_signal(signal.SIGUSR1)
        time.sleep(1)
    return used
