"""Each style of guard and its twins, in a slice of the builds that `tools/accuracy cpu` goes through."""

import pytest

from harness.accuracy import cpu_fixtures


@pytest.mark.parametrize("fixture", cpu_fixtures.fixtures(whole=False), ids=str)
def test_predicts_what_qemu_does(fixture, hostfit, tmp_path):
    answers = cpu_fixtures.compare(fixture, hostfit, tmp_path)
    real = {model: pair[0] for model, pair in answers.items()}
    assert {model: pair[1] for model, pair in answers.items()} == real
    # The fixture is what its name says: the newest CPU runs it, and the oldest cannot run the unguarded twin.
    oldest, *_, newest = real.values()
    assert newest == cpu_fixtures.Behaviour()
    assert fixture.twin != "unguarded" or oldest != newest
