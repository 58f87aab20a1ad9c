"""Runs the libFuzzer targets under ASan and UBSan. What they learn stays in $HOSTFIT_CACHE/fuzz."""

import argparse
import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import cache, markdown
from harness.fuzzing import corpus
from harness.programs import TOP

_LIMITS = (f"-max_len={corpus.LONGEST_INPUT}", "-timeout=25", "-rss_limit_mb=2048")


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="tools/fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"of {', '.join(corpus.TARGETS)}; all by default")
    parser.add_argument("--minutes", type=float, default=10, help="for each target (default 10)")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="targets at a time")
    parser.add_argument("--build", type=Path, help="a folder that is built already with the preset fuzz")
    options = parser.parse_args(argv)
    if unknown := set(options.targets) - set(corpus.TARGETS):
        parser.error(f"no target is called {unknown.pop()}")
    build = options.build.resolve() if options.build else _build()
    with ThreadPoolExecutor(options.jobs) as pool:
        rows = list(
            pool.map(lambda target: _fuzz(target, build, options.minutes), options.targets or corpus.TARGETS)
        )
    print(markdown.table(["Target", "Inputs run", "Edges covered", "Fault"], rows))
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


def _fuzz(target: str, build: Path, minutes: float) -> list[str]:
    cache.progress(f"fuzzing {target}")
    kept = cache.directory() / "fuzz" / target
    log = kept / "log.txt"
    with tempfile.TemporaryDirectory() as scratch:
        corpus.Corpus(Path(scratch), build / "hostfit").write(target, kept / "corpus")
        options = [f"-max_total_time={minutes * 60:.0f}", f"-artifact_prefix={kept}/", "-print_final_stats=1"]
        with log.open("w") as output:
            command: list[str | Path] = [build / "fuzzer", *_LIMITS, *options, kept / "corpus"]
            done = subprocess.run(command, cwd=scratch, env=environment(target), stderr=output)
    text = log.read_text(errors="replace")
    runs, edges = (
        ["0", *re.findall(pattern, text)][-1] for pattern in (r"executed_units: (\d+)", r"cov: (\d+)")
    )
    return [target, f"{int(runs):,}", f"{int(edges):,}", f"see {log}" if done.returncode else "none"]
