"""The known misses (known-misses.tsv). A run fails on any other miss, and on a listed one that is mended."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from harness.accuracy import prediction
from harness.accuracy.prediction import Prediction
from harness.userlands import installs

LIST = Path(__file__).with_name("known-misses.tsv")
UNEXPLAINED = "unexplained"
_PREAMBLE = """\
# Where hostfit is known to disagree with the real import. Any other miss fails `tools/accuracy`, and so
# does one of these that is mended. `--write-misses` brings the rows up to date, and keeps their reasons.
suite\tcase\tmiss\twhy
"""


class Miss(NamedTuple):
    suite: str
    case: str
    kind: str


def read(path: Path = LIST) -> dict[Miss, str]:
    """Each with its reason."""
    return {Miss(suite, case, kind): why for suite, case, kind, why in installs.rows(path)}


class Ledger:
    """The cases that one run of a suite has judged, and their misses."""

    def __init__(self, suite: str, path: Path = LIST) -> None:
        self._suite = suite
        self._path = path
        self._cases: set[str] = set()
        self._misses: set[Miss] = set()

    def record(self, case: str, kind: str | None, real: str, predicted: Prediction) -> None:
        """A `kind` of None is an agreement. Any other is printed."""
        self.add(case, [kind] if kind else [])
        if kind:
            print(prediction.disagreement(f"{kind}: {case}", real, predicted), end="", flush=True)

    def add(self, case: str, kinds: Iterable[str]) -> None:
        self._cases.add(case)
        self._misses.update(Miss(self._suite, case, kind) for kind in kinds)

    def settle(self) -> int:
        """Prints how the run differs from the list, and returns 1 if it does."""
        expected = {miss for miss in read(self._path) if self._has_run(miss)}
        new, mended = self._misses - expected, expected - self._misses
        print(f"\nMisses: {len(self._misses & expected)} known, {len(new)} new, {len(mended)} mended.")
        for title, group in (("new", new), ("mended", mended)):
            for miss in sorted(group):
                print(f"  {title}: {miss.case} ({miss.kind})")
        return 1 if new or mended else 0

    def write(self) -> None:
        """Replaces the rows of the cases that have run. A miss that was listed keeps its reason."""
        known = read(self._path)
        others = {miss: why for miss, why in known.items() if not self._has_run(miss)}
        _write(self._path, others | {miss: known.get(miss, UNEXPLAINED) for miss in self._misses})

    def _has_run(self, miss: Miss) -> bool:
        return miss.suite == self._suite and miss.case in self._cases


def _write(path: Path, reasons: Mapping[Miss, str]) -> None:
    path.write_text(_PREAMBLE + "".join("\t".join([*miss, reasons[miss]]) + "\n" for miss in sorted(reasons)))
