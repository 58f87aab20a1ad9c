"""`tools/bench table`: every command on every kind of input, as a ratio to a yardstick timed beside it."""

import os
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness import cache, markdown
from harness.accuracy import remedies
from harness.benchmarks import table_rows
from harness.benchmarks.table_rows import Group, Row
from harness.benchmarks.timing import Contender, Timed, race


def run(hostfit: Path, runs: int, choices: Sequence[str]) -> bool:
    """A row is chosen if it has all the words of one of `choices`."""
    os.environ.update(remedies.environment_with_uv())
    lines: list[list[str]] = []
    means: dict[Row, list[float]] = defaultdict(list)
    unmeasured = []
    for group in table_rows.groups(hostfit):
        rows = [row for row in group.rows if _is_chosen(f"{row.work} {group.title} {row.yardstick}", choices)]
        try:
            measured = _measure(group, rows, runs)
        except cache.HarnessError as error:
            # The other groups may have taken an hour.
            unmeasured.append(f"{group.title}: {error}")
            continue
        for row, (work, yardstick) in measured.items():
            if row.mean_bound is not None:
                means[row].append(work / yardstick)
            shown = [
                f"{each:,.0f} MiB" if row.of_heap else f"{each * 1000:,.0f} ms" for each in (work, yardstick)
            ]
            cells = [row.work, group.title, shown[0], row.yardstick, shown[1]]
            lines.append([*cells, *_judged(work / yardstick, row.bound)])
    if not lines and not unmeasured:
        raise cache.HarnessError("no row has those words")
    for row, ratios in means.items():
        cells = [row.work, f"geometric mean of {len(ratios)}", "", row.yardstick, ""]
        lines.append([*cells, *_judged(statistics.geometric_mean(ratios), row.mean_bound)])
    print(markdown.table(["Work", "Input", "Takes", "Yardstick", "Takes", "Ratio", "At most", ""], lines))
    missed = sum(line[-1] == "missed" for line in lines)
    print(
        f"{len(lines)} rows, of which {sum(bool(line[-1]) for line in lines)} have a bound: {missed} missed."
    )
    if unmeasured:
        raise cache.HarnessError("\n".join(["these could not be timed:", *unmeasured]))
    return missed == 0


def _is_chosen(text: str, choices: Sequence[str]) -> bool:
    words = set(text.lower().replace(",", "").replace(":", "").split())
    return any(words.issuperset(choice.lower().split()) for choice in choices)


def _judged(ratio: float, bound: float | None) -> list[str]:
    if bound is None:
        return [f"{ratio:.2f}", "", ""]
    return [f"{ratio:.3g}", f"{bound:g}", "met" if ratio <= bound else "missed"]


def _measure(group: Group, rows: Sequence[Row], runs: int) -> dict[Row, tuple[float, float]]:
    if not rows:
        return {}
    cache.progress(f"timing {group.title}")
    with tempfile.TemporaryDirectory() as scratch:
        made = group.make(Path(scratch))
        timed = {name: made[name] for row in rows if not row.of_heap for name in (row.yardstick, row.work)}
        # Fills the page cache and fetches. The Python API finds that done by its command.
        race({name: each for name, each in timed.items() if not isinstance(each, table_rows.ApiCall)}, 1)
        seconds = race(timed, runs)
        return {
            row: (_heap(made, row.work), _heap(made, row.yardstick))
            if row.of_heap
            else (seconds[row.work], seconds[row.yardstick])
            for row in rows
        }


def _heap(made: Mapping[str, Timed], name: str) -> float:
    contender = made[name]
    assert isinstance(contender, Contender)
    return contender.peak_heap()
