"""`tools/accuracy loader`: every rule case and many random graphs, on every real loader."""

import argparse
import os
import shutil
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness import cache
from harness.differential import cases, graphs, loaders
from harness.differential.architectures import FOREIGN, X86_64
from harness.differential.cases.case import Case
from harness.differential.judge import compare, outcome_kind
from harness.differential.loaders import Loader
from harness.differential.scene import Scene

_LOADERS = (
    "glibc-2.17",
    "glibc-2.28",
    "debian-11",
    "glibc-2.34",
    "debian-12",
    "glibc-2.39",
    "debian-13",
    "musl",
)


@dataclass(frozen=True)
class _Trial:
    loader: Loader
    is_graph: bool
    kind: str
    agrees: bool


@dataclass(frozen=True)
class _Run:
    hostfit: Path
    loaders: list[Loader]
    roots: Path
    keep: bool

    def case(self, name: str) -> list[_Trial]:
        trials = []
        for loader in self.loaders:
            if case := cases.for_loader(loader).get(name):
                trials.append(self._try(loader, case.scene_for(loader), name, case))
        return trials

    def graph(self, seed: int) -> list[_Trial]:
        scene = graphs.generate(seed)
        return [
            self._try(loader, scene, str(seed)) for loader in self.loaders if loader.architecture == X86_64
        ]

    def _try(self, loader: Loader, scene: Scene, name: str, case: Case | None = None) -> _Trial:
        root = self.roots / f"{name.replace('/', '-')}-on-{loader.name}"
        comparison = compare(self.hostfit, loader, scene, root)
        missed_point = case.missed_point(loader, comparison.real) if case else None
        agrees = comparison.agrees and not missed_point
        if not agrees:
            again = f"tools/accuracy loader {'--case' if case else '--seed'} {name} --loader {loader.name}"
            last = f"  command  {comparison.command}" if self.keep else f"  again    {again} --keep FOLDER"
            print(
                f"{name} on {loader.name}: {missed_point or 'disagreement'}\n{comparison}\n{last}", flush=True
            )
        if agrees or not self.keep:
            shutil.rmtree(root)
        return _Trial(loader, case is None, outcome_kind(comparison.real), agrees)


def main(argv: Sequence[str], hostfit: Path) -> int:
    options = _parser().parse_args(argv)
    if obstacle := loaders.obstacle():
        raise cache.HarnessError(obstacle)
    names, seeds = [*cases.NATIVE, *cases.FOREIGN], range(options.graphs)
    if options.case or options.seed:
        names = [name for name in names if name.startswith(tuple(options.case))]
        seeds = options.seed
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
    # Roots are made of hard links, so they lie on the file system of their templates.
    with tempfile.TemporaryDirectory(prefix="hostfit-loader-", dir=options.keep) as scratch:
        prepared = [loaders.prepare(name, Path(scratch)) for name in options.loader or (*_LOADERS, *FOREIGN)]
        run = _Run(hostfit, prepared, Path(options.keep or scratch).resolve(), keep=bool(options.keep))
        with ThreadPoolExecutor(options.jobs) as pool:
            batches = [*pool.map(run.case, names), *pool.map(run.graph, seeds)]
    trials = [trial for batch in batches for trial in batch]
    _print_summary(trials)
    return 0 if trials and all(trial.agrees for trial in trials) else 1


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tools/accuracy loader", description=__doc__)
    add = parser.add_argument
    add("--graphs", type=int, default=2000, metavar="N", help="how many random graphs (default: 2000)")
    add("--seed", type=int, action="append", default=[], help="only this graph")
    add("--case", action="append", default=[], help="only the rule cases whose names start so")
    add("--loader", action="append", choices=(*_LOADERS, "glibc", *FOREIGN), help="only this loader")
    add("--keep", type=Path, metavar="FOLDER", help="keep the root of each disagreement there")
    add("--jobs", type=int, default=os.cpu_count())
    return parser


def _print_summary(trials: list[_Trial]) -> None:
    by_loader: dict[Loader, list[_Trial]] = defaultdict(list)
    for trial in trials:
        by_loader[trial.loader].append(trial)
    mixes = {
        loader.name: mix
        for loader, own in by_loader.items()
        if (mix := Counter(trial.kind for trial in own if trial.is_graph))
    }
    if mixes:
        kinds = [kind for kind, _ in sum(mixes.values(), Counter[str]()).most_common()]
        rows = ([kind, *(mix[kind] for mix in mixes.values())] for kind in kinds)
        _print_table(["Real outcome of the graphs", *mixes], rows)
    _print_table(
        ["Loader", "C library", "Rule cases", "Graphs", "Disagreements"],
        (
            [
                loader.name,
                f"{loader.libc} {'.'.join(map(str, loader.version))}",
                sum(not trial.is_graph for trial in own),
                sum(trial.is_graph for trial in own),
                sum(not trial.agrees for trial in own),
            ]
            for loader, own in by_loader.items()
        ),
    )


def _print_table(header: list[str], rows: Iterable[Sequence[object]]) -> None:
    print()
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
