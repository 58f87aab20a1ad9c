"""`tools/accuracy state`: what the evaluator holds certain after an import, against the real process."""

import gzip
import json
import subprocess
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

from harness import cache, markdown
from harness.accuracy import environments, state_comparison
from harness.accuracy.misses import Ledger
from harness.accuracy.state_comparison import Comparison, RealState
from harness.userlands import aged, catalog, pythons, real_import, wheels

NAMES = [*catalog.IMPORTS, *(f"aged-{name}" for name in aged.IMPORTS)]
_LOCAL_FILES = "/<here>"  # where the simulated machine has the files that are checked
_TIMEOUT_SECONDS = 900
_KINDS = ("imports", "names", "values")


@dataclass(frozen=True)
class _Case:
    name: str
    key: str
    modules: Sequence[str]
    wheels: Sequence[str]

    def environment(self) -> Path:
        return wheels.install(self.key, self.wheels)

    def really_imports(self) -> bool:
        truth = real_import.of_modules(self.modules, self.key, self.environment, environments.userland())
        return truth.outcome == "loads"


def run(names: Sequence[str], hostfit: Path, jobs: int, ledger: Ledger) -> None:
    """Prints the contradictions and the table. A package that does not really import is left out."""
    cases = [case for case in _cases() if case.name in names]
    wheels.download(wheel for case in cases for wheel in case.wheels)
    with ThreadPoolExecutor(jobs) as pool:
        cases = list(compress(cases, pool.map(_Case.really_imports, cases)))
        comparisons = list(pool.map(lambda case: _compare(hostfit, case), cases))
    seen_in = defaultdict(list)
    for case, comparison in zip(cases, comparisons, strict=True):
        ledger.add(case.name, [each.subject for each in comparison.contradictions])
        for contradiction in comparison.contradictions:
            seen_in[contradiction.text].append(case.name)
    for text, where in seen_in.items():
        print(f"{where[0]}{f' and {len(where) - 1} more' if where[1:] else ''}: {text}")

    compared = sum((each.compared for each in comparisons), Counter[str]())
    faults = Counter(fault.kind for each in comparisons for fault in each.contradictions)
    rows = [[kind.capitalize(), f"{compared[kind]:,}", f"{faults[kind]:,}"] for kind in _KINDS]
    print(markdown.table([f"{len(cases)} environments", "Held certain", "Contradicted"], rows), end="")


def _cases() -> list[_Case]:
    current = [each for each in catalog.packages() if each.libc == environments.userland().libc]
    return [_Case(each.name, each.key, each.modules, each.wheels) for each in current] + [
        _Case(f"aged-{each.name}", each.key, each.modules, each.wheels) for each in aged.installs()
    ]


def _compare(hostfit: Path, case: _Case) -> Comparison:
    real = _real_state(case)
    site_packages = case.environment() / pythons.SITE_PACKAGES
    arguments: list[str | Path] = [
        site_packages,
        environments.userland().root,
        pythons.INTERPRETER,
        *case.modules,
    ]
    simulated = state_comparison.simulate(hostfit, arguments, real)

    # The real import runs in a venv, and the simulated one has the packages on the userland's own Python.
    def respell(text: str) -> str:
        text = text.replace(pythons.INTERPRETER, f"{real_import.VENV}/bin/python")
        text = text.replace(pythons.PREFIX, real_import.VENV)
        return text.replace(f"{_LOCAL_FILES}{case.environment()}", real_import.VENV)

    return state_comparison.compare(simulated, real, respell)


def _real_state(case: _Case) -> RealState:
    probe = state_comparison.PROBE.read_text()

    def observe(file: Path) -> None:
        cache.progress(f"importing {' '.join(case.modules)} of {case.key} for its state")
        command = real_import.python_command(
            case.environment(), environments.userland(), ["-c", probe, *case.modules]
        )
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT_SECONDS
        )
        if not done.stdout:
            raise cache.HarnessError(f"{case.name}: {done.stderr[-2000:].decode(errors='replace')}")
        file.write_bytes(gzip.compress(done.stdout, 1))

    name = f"states/{case.key}/{cache.digest(' '.join([probe, *case.modules]))}.json.gz"
    state: RealState = json.loads(gzip.decompress(cache.entry(name, observe).read_bytes()))
    return state
