"""Holds hostfit's predictions against real loaders. Downloads and real outcomes stay in $HOSTFIT_CACHE."""

import argparse
import os
import subprocess
from collections.abc import Collection, Sequence
from pathlib import Path

from harness import cache, programs
from harness.accuracy import (
    audit_cases,
    conda_environments,
    cuda_cases,
    damaged_tables,
    floors,
    gpu_stacks,
    hosts,
    misses,
    old_cpus,
    other_targets,
    reference_cases,
    released_wheel,
    remedies,
    rocm_cases,
    sabotage,
    scoreboard,
    search_paths,
    shipped,
    sound,
    start,
    state,
    versions,
)
from harness.accuracy.locks import comparison as locks
from harness.accuracy.unchanged import comparison, suites
from harness.differential import cli as differential
from harness.dockerfiles import projects, public
from harness.dockerfiles import scoreboard as dockerfiles
from harness.services import recipes
from harness.userlands import aged, catalog, lock, pairs, pythons, real_import, wheels


def main(argv: Sequence[str]) -> int:
    parser = _parser()
    options, rest = parser.parse_known_args(argv)
    if rest and options.command != "loader":
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    match options.command:
        case "loader":
            return differential.main(rest, options.hostfit)
        case "wheels":
            return reference_cases.compare(options.hostfit)
        case "audit":
            return audit_cases.run(options.hostfit)
        case "cuda":
            return cuda_cases.run(options.hostfit)
        case "release":
            return released_wheel.run()
        case "rocm":
            return rocm_cases.run(options.hostfit)
        case "stacks":
            return gpu_stacks.run(options.hostfit, options.stack or [])
        case "imports" | "sound" | "sabotage" | "skew" | "aged" | "state" | "start":
            return _run_with_known_misses(options)
        case "packages":
            return shipped.run(options.suite or shipped.SUITES, options.hostfit, options.jobs)
        case "floor":
            return floors.run(options.package or (), options.hostfit, options.jobs)
        case "hosts":
            return hosts.run(options.hostfit)
        case "conda":
            return conda_environments.run(options.case or list(conda_environments.CASES), options.hostfit)
        case "paths":
            return search_paths.run(options.hostfit, options.trials)
        case "tables":
            return damaged_tables.run(options.hostfit, options.trials, options.seed)
        case "locks":
            return locks.run(options.hostfit, options.seeds, options.case, options.serve)
        case "dockerfiles":
            return _run_dockerfiles(options)
        case "public-dockerfiles":
            return public.run(options.hostfit)
        case "fix":
            userlands = options.userland or ["debian-12"]
            return remedies.run_fix(
                _packages(options, catalog.NATIVE), userlands, options.case, options.hostfit, options.jobs
            )
        case "why":
            userlands = options.userland or scoreboard.USERLANDS
            return remedies.run_why(
                _packages(options, catalog.NATIVE), userlands, options.hostfit, options.jobs
            )
        case "targets":
            names = options.package or sorted(set(catalog.SETS["first"]) - catalog.held_out())
            return other_targets.run(options.hostfit, names)
        case "cpu":
            # Emulation is slow, so it takes the first hundred.
            packages = _packages(options, catalog.NATIVE if options.package else catalog.SETS["first"])
            return old_cpus.run(options.suite or old_cpus.SUITES, packages, options.hostfit, options.jobs)
        case "unchanged":
            return _run_unchanged(options)
        case "python":
            return _run_python(options.package, options.userland, options.arguments)
        case _:
            lock.regenerate(options.upgrade)
            return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tools/accuracy", description=__doc__)
    parser.add_argument("--hostfit", type=Path, default=programs.DEFAULT, help="the program to judge")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("wheels", help="six real wheels on this host and a bare root, and the exp story")
    commands.add_parser("audit", help="deserved tags against auditwheel's, and SARIF against its schema")
    commands.add_parser("cuda", help="cuobjdump's lists, real CUDA wheels, and CUDA's own errors")
    commands.add_parser("release", help="the wheel of tools/release, on glibc 2.17 and on musl")
    commands.add_parser("rocm", help="the gfx targets of real files, against llvm-objdump's")
    stacks = commands.add_parser(
        "stacks", help="ten real GPU stacks, each broken and working, and real drivers' functions"
    )
    stacks.add_argument("--stack", action="append", help="only this one, such as cupy; repeatable")
    floor = commands.add_parser("floor", help="the least machine, against real roots and emulated CPUs")
    floor.add_argument("--package", action="append", help="only this package or environment; repeatable")
    floor.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="cases at a time")
    commands.add_parser("hosts", help="real JARs and Node addons, against java and node")
    commands.add_parser("gpu", help="real launches on this machine's NVIDIA GPU")
    commands.add_parser("loader", add_help=False, help="rule cases and random graphs on the real loaders")

    imports = commands.add_parser("imports", help="the scoreboard of real imports")
    cpu = commands.add_parser("cpu", help="fixtures and real imports on old CPUs, under qemu-user")
    intact = commands.add_parser("sound", help="intact environments: files seen, false fails and unknowns")
    broken = commands.add_parser("sabotage", help="environments with a file broken or a distribution removed")
    broken.add_argument("--seed", type=int, default=1)
    broken.add_argument(
        "--trials", type=int, default=3, help="for each package, at most; popular ones get one"
    )
    skew = commands.add_parser("skew", help="pairs of packages at matched and mismatched versions")
    old = commands.add_parser("aged", help="releases of three years ago, with today's dependencies")
    certain = commands.add_parser("state", help="what the evaluator holds certain, against real processes")
    started = commands.add_parser("start", help="service images, sound and sabotaged, against real starts")
    started.add_argument("--seed", type=int, default=1)
    started.add_argument(
        "--image", action="append", default=[], choices=recipes.ALL, dest="package", help="only this one"
    )
    started.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="cases at a time")
    started.add_argument("--hostfit", type=Path, default=argparse.SUPPRESS, help="the program to judge")
    for command in (imports, intact, broken, skew, old, certain, started):
        command.add_argument(
            "--write-misses", action="store_true", help=f"put this run's misses in {misses.LIST.name}"
        )
    for command in (intact, broken):
        command.add_argument("--set", action="append", choices=catalog.SETS, help="only this one")
    kinds = commands.add_parser("packages", help=".deb and conda packages, PyInstaller programs and a SIF")
    kinds.add_argument("--suite", action="append", choices=shipped.SUITES, help="only this one")
    kinds.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="cases at a time")
    conda = commands.add_parser("conda", help="conda environments and locks, really created and imported")
    conda.add_argument("--case", action="append", choices=conda_environments.CASES, help="only this one")
    paths = commands.add_parser("paths", help="sys.path under random settings, against real interpreters")
    paths.add_argument("--trials", type=int, default=100, help="for each interpreter")
    tables = commands.add_parser("tables", help="one changed byte in a library's tables, against dlopen")
    tables.add_argument("--trials", type=int, default=1000)
    tables.add_argument("--seed", type=int, default=1)
    taken = commands.add_parser("locks", help="the wheels taken from projects, against the real installers'")
    taken.add_argument("--seeds", type=int, help="random projects of each kind")
    taken.add_argument(
        "--case",
        action="append",
        default=[],
        help="only these, as 'public-*' or project-7/locked (repeatable)",
    )
    taken.add_argument("--serve", action="store_true", help="then keep the indexes up, to try a case by hand")
    built = commands.add_parser("dockerfiles", help="forty projects, against real builds and starts")
    built.add_argument("--case", action="append", default=[], choices=projects.ALL, help="only this one")
    built.add_argument("--part", choices=projects.PARTS, help="default: all, but tuning for --write")
    built.add_argument("--patches", action="store_true", help="instead, rebuild with the patches of `fix`")
    built.add_argument("--write", type=Path, metavar="DIR", help="instead, write the projects there")
    built.add_argument("--serve", action="store_true", help="instead, serve the bases, to try a case by hand")
    read = commands.add_parser("public-dockerfiles", help="how much of 100 public Dockerfiles is understood")
    for command in (built, read):
        command.add_argument("--hostfit", type=Path, default=argparse.SUPPRESS, help="the program to judge")
    fix = commands.add_parser("fix", help="failing imports, after really taking the steps of `fix`")
    fix.add_argument("--case", action="append", default=[], help="only these, as 'project/*' (repeatable)")
    why = commands.add_parser("why", help="the rule named for each real error")
    for command in (fix, why):
        command.add_argument(
            "--userland", action="append", choices=scoreboard.USERLANDS, help="only this one"
        )
    for command in (imports, cpu, intact, broken, old, certain, started, fix, why):
        which = command.add_mutually_exclusive_group()
        which.add_argument("--held-out", action="store_true", help="only those that are otherwise left out")
        which.add_argument("--all", action="store_true", help="include the held-out ones")
    for command in (imports, cpu, intact, broken, skew, old, certain, fix, why):
        command.add_argument("--package", action="append", default=[], help="only this one (repeatable)")
        command.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="cases at a time")
    cpu.add_argument("--suite", action="append", choices=old_cpus.SUITES, help="only this one")
    imports.add_argument("--userland", action="append", choices=scoreboard.USERLANDS, help="likewise")
    imports.add_argument("--judge", action="append", choices=scoreboard.JUDGES, help="likewise")

    targets = commands.add_parser("targets", help="profiles, images, built-in targets and the portable build")
    targets.add_argument("--package", action="append", default=[], help="only this one (repeatable)")

    unchanged = commands.add_parser("unchanged", help="every byte of the output, against a git revision's")
    unchanged.add_argument("revision", metavar="REV")
    # Also accepted after the command, where it would otherwise be an error.
    unchanged.add_argument("--hostfit", type=Path, default=argparse.SUPPRESS, help="the program to judge")
    unchanged.add_argument("--quick", action="store_true", help="a fixed sample of every suite")
    unchanged.add_argument(
        "--suite", action="append", choices=suites.SUITES, help="only this one (repeatable)"
    )
    unchanged.add_argument("--package", action="append", default=[], help="likewise")
    unchanged.add_argument(
        "--ignore-field", action="append", default=[], metavar="KEY", help="leave it out of JSON (repeatable)"
    )
    unchanged.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="cases at a time")

    python = commands.add_parser("python", help="run the interpreter of one case, to look into it")
    python.add_argument("package")
    python.add_argument("userland", choices=scoreboard.USERLANDS)
    python.add_argument("arguments", nargs=argparse.REMAINDER)

    pins = commands.add_parser("lock", help="pin the newest releases of the packages that have no pins")
    pins.add_argument("--upgrade", action="store_true", help="of all packages")
    return parser


def _run_with_known_misses(options: argparse.Namespace) -> int:
    ledger = misses.Ledger(options.command)
    common = (options.hostfit, options.jobs, ledger)
    match options.command:
        case "imports":
            scoreboard.run(_selection(options), *common)
        case "sound":
            sound.run(_packages(options, _members(options.set)), *common)
        case "sabotage":
            sabotage.run(_packages(options, _members(options.set)), options.seed, options.trials, *common)
        case "state":
            held_out = catalog.held_out() | {f"aged-{name}" for name in aged.held_out()}
            state.run(_chosen(options, state.NAMES, held_out), *common)
        case "start":
            start.run(_chosen(options, recipes.ALL, recipes.HELD_OUT), options.seed, *common)
        case "skew":
            installs = pairs.installs()
            names = _chosen(options, {each.package_name for each in installs})
            versions.run("Version skew", [each for each in installs if each.package_name in names], *common)
        case _:
            names = _chosen(options, aged.IMPORTS, aged.held_out())
            versions.run("Aged", [each for each in aged.installs() if each.name in names], *common)
    status = ledger.settle()
    if options.write_misses:
        ledger.write()
        return 0
    return status


def _members(sets: Sequence[str] | None) -> set[str]:
    return {name for each in sets or catalog.SETS for name in catalog.SETS[each]}


def _packages(options: argparse.Namespace, among: Collection[str] = catalog.IMPORTS) -> list[str]:
    return _chosen(options, among, catalog.held_out())


def _chosen(options: argparse.Namespace, among: Collection[str], held_out: Collection[str] = ()) -> list[str]:
    allowed = {
        name for name in among if not held_out or options.all or (name in held_out) == options.held_out
    }
    for name in options.package:
        if name not in among:
            raise cache.HarnessError(f"{name} is not among the packages of `{options.command}`")
        if name not in allowed:
            raise cache.HarnessError(f"{name} is {'not ' if options.held_out else ''}held out: see --all")
    return list(options.package) or sorted(allowed)


def _selection(options: argparse.Namespace) -> scoreboard.Selection:
    return scoreboard.Selection(
        packages=_packages(options, catalog.NATIVE),
        userlands=options.userland or scoreboard.USERLANDS,
        judges=options.judge or list(scoreboard.JUDGES),
    )


def _run_dockerfiles(options: argparse.Namespace) -> int:
    if options.write:
        for project in projects.select(options.case, options.part or "tuning"):
            project.write(options.write / project.name)
    if options.serve:
        dockerfiles.serve()
    if options.write or options.serve:
        return 0
    run = dockerfiles.run_patches if options.patches else dockerfiles.run
    return 0 if run(projects.select(options.case, options.part or "all"), options.hostfit.resolve()) else 1


def _run_unchanged(options: argparse.Namespace) -> int:
    programs.require(options.hostfit)
    revision = programs.of_revision(options.revision)
    selection = suites.Selection(revision, options.package, options.quick)
    cases = suites.select(options.suite or suites.SUITES, selection)
    return comparison.run(cases, revision, options.hostfit, options.ignore_field, options.jobs)


def _run_python(name: str, userland_name: str, arguments: Sequence[str]) -> int:
    userland = pythons.userland_with_python(userland_name)
    package = catalog.build(name, userland.libc)
    return subprocess.run(
        real_import.python_command(wheels.environment(package), userland, arguments)
    ).returncode
