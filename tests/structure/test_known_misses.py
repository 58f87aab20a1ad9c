"""The accuracy suites' exit status: which answers are misses, and how they are held against the list."""

import pytest

from harness.accuracy import misses, scoring
from harness.accuracy.misses import Ledger, Miss
from harness.accuracy.prediction import Prediction
from harness.userlands.real_import import Truth

KNOWN = {
    Miss("aged", "flask", "false pass"): "a reason",
    Miss("aged", "pint", "unknown"): "another",
    Miss("sound", "flask", "unknown"): "a third",
}


@pytest.fixture
def listed(tmp_path):
    path = tmp_path / "misses.tsv"
    path.write_text("header\n" + "".join("\t".join([*miss, why]) + "\n" for miss, why in KNOWN.items()))
    return path


def run(listed, **kinds):
    ledger = Ledger("aged", listed)
    for case, kind in kinds.items():
        ledger.record(case, kind, "the real line", Prediction("loads"))
    return ledger


@pytest.mark.parametrize(
    ("kinds", "status", "counts"),
    [
        ({"flask": "false pass", "pint": "unknown", "dash": None}, 0, "2 known, 0 new, 0 mended"),
        ({"flask": "false pass"}, 0, "1 known, 0 new, 0 mended"),
        ({"flask": "false pass", "dash": "unknown"}, 1, "1 known, 1 new, 0 mended"),
        ({"flask": None}, 1, "0 known, 0 new, 1 mended"),
        ({"flask": "unknown"}, 1, "0 known, 1 new, 1 mended"),
    ],
)
def test_a_run_passes_only_with_the_listed_misses_of_its_own_cases(listed, capsys, kinds, status, counts):
    assert run(listed, **kinds).settle() == status
    assert counts in capsys.readouterr().out


def test_writing_keeps_reasons_and_the_rows_of_cases_that_did_not_run(listed):
    ledger = run(listed, flask=None, pint="unknown", dash="false fail")
    ledger.write()
    assert misses.read(listed) == {
        Miss("aged", "dash", "false fail"): misses.UNEXPLAINED,
        Miss("aged", "pint", "unknown"): "another",
        Miss("sound", "flask", "unknown"): "a third",
    }
    assert ledger.settle() == 0


def test_the_checked_in_list_names_only_the_suites_that_read_it():
    suites = {"imports", "sound", "sabotage", "skew", "aged", "state", "start"}
    assert {miss.suite for miss in misses.read()} <= suites


RAISES = Truth("python", messages=("No module named 'x'",))
CANNOT_LOAD = Truth("loader", ("libx.so: file too short",), messages=("x is broken",))


@pytest.mark.parametrize(
    ("truth", "predicted", "kind"),
    [
        (Truth("loads"), Prediction("loads"), None),
        (Truth("loads"), Prediction("fails"), "false fail"),
        (Truth("loads"), Prediction("unknown"), "unknown"),
        (RAISES, Prediction("loads"), "false pass"),
        (RAISES, Prediction("fails", "No module named 'x'"), None),
        (RAISES, Prediction("fails", "No module named 'y'"), "other line"),
        (Truth("python", messages=("Too old.\nUpgrade.",)), Prediction("fails", "Too old."), None),
        (Truth("python", messages=("Too old.\nUpgrade.",)), Prediction("fails", "Upgrade."), "other line"),
        (CANNOT_LOAD, Prediction("loads"), "false pass"),
        (CANNOT_LOAD, Prediction("fails", "libx.so: file too short"), None),
        (CANNOT_LOAD, Prediction("fails", "x is broken"), "other line"),
        (CANNOT_LOAD, Prediction("error"), "error"),
    ],
)
def test_the_kind_of_miss(truth, predicted, kind):
    assert scoring.miss(truth, predicted) == kind
