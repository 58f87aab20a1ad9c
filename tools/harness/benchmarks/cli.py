"""Times hostfit beside other ways of learning the same thing. Only ratios within one run mean much."""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path

from harness import programs
from harness.benchmarks import (
    cpu_benchmark,
    dockerfile_benchmark,
    revision_benchmark,
    scale_benchmark,
    start_benchmark,
    table,
    targets_benchmark,
    wheel_benchmark,
)
from harness.dockerfiles import projects
from harness.services import recipes
from harness.userlands import catalog

# Parts of the table that have a name.
_PARTS = {"wheels": ["tuned inflation", "tuned elfdeps"], "imports": ["tuned real import"]}
_SUITES = ("table", *_PARTS, "targets", "cpu", "scale", "start", "dockerfiles", "against")


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="tools/bench", description=__doc__)
    parser.add_argument("suite", nargs="?", choices=_SUITES, default="table")
    parser.add_argument("revision", nargs="?", metavar="REV", help="for `against`: a git revision")
    parser.add_argument("--hostfit", type=Path, default=programs.DEFAULT, help="the program to time")
    parser.add_argument("--runs", type=int, default=5, help="timed runs of each command (default 5)")
    parser.add_argument(
        "--package",
        action="append",
        choices=wheel_benchmark.NAMES,
        metavar="NAME",
        help="for `cpu` and `against`: only this wheel",
    )
    parser.add_argument(
        "--rows",
        action="append",
        metavar="WORDS",
        help="for `table`: only the rows that have all these words, such as 'floor large'; repeatable",
    )
    parser.add_argument("--image", action="append", choices=recipes.ALL, help="for `start`: only this one")
    parser.add_argument("--case", action="append", choices=projects.ALL, help="for `dockerfiles`: likewise")
    parser.add_argument("--all", action="store_true", help="for those two: include the held-out ones")
    options = parser.parse_intermixed_args(argv)
    if (options.suite == "against") != (options.revision is not None):
        parser.error("REV goes with `against`, as in: tools/bench against HEAD")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    hostfit, runs = options.hostfit, options.runs
    programs.require(hostfit)

    match options.suite:
        case "cpu":
            return 0 if cpu_benchmark.run(hostfit, runs, options.package or catalog.REFERENCE) else 1
        case "targets":
            met = targets_benchmark.run(hostfit, runs)
        case "scale":
            met = scale_benchmark.run(hostfit, runs)
        case "start":
            images = [name for name in recipes.ALL if options.all or name not in recipes.HELD_OUT]
            met = start_benchmark.run(hostfit, runs, options.image or images)
        case "dockerfiles":
            chosen = projects.select(options.case or [], "all" if options.all else "tuning")
            met = dockerfile_benchmark.run(hostfit, runs, chosen)
        case "against":
            names = options.package or wheel_benchmark.NAMES
            met = revision_benchmark.run(hostfit, programs.of_revision(options.revision), runs, names)
        case _:
            met = table.run(hostfit.resolve(), runs, options.rows or _PARTS.get(options.suite, [""]))
    print(f"Median wall time of {runs} interleaved runs on {len(os.sched_getaffinity(0))} cores.")
    return 0 if met else 1
