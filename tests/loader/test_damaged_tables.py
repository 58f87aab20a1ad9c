"""One changed byte in a library's tables. `tools/accuracy tables` makes more trials."""

from harness.accuracy import damaged_tables


def test_no_error_of_the_real_loader_is_passed(hostfit, tmp_path):
    trials = list(damaged_tables.trials(hostfit, tmp_path, 150, seed=3))
    assert [trial for trial in trials if trial.real == "error" and trial.is_passed] == []
    harmless = [trial.is_passed for trial in trials if trial.real == "loads"]
    assert sum(harmless) > 0.9 * len(harmless)
    assert sum(trial.real == "error" for trial in trials) > 10
