"""The comparison itself must be able to fail."""

import pytest

from harness.differential.judge import Comparison

ASSERTION = "Inconsistency detected by ld.so: dl-lookup.c: {}: check_match: Assertion `x' failed!"
MUSL_TLS = "Error relocating /a: {}: initial-exec TLS resolves to dynamic definition in /a"


@pytest.mark.parametrize(
    ("real", "verdict", "predicted", "agrees"),
    [
        (None, "loads", None, True),
        (None, "unknown", None, False),
        (None, "fails", "/a: undefined symbol: f", False),
        ("/a: undefined symbol: f", "fails", "/a: undefined symbol: f", True),
        ("/a: undefined symbol: f", "fails", "/b: undefined symbol: f", False),
        ("/a: undefined symbol: f", "fails", "/a: undefined symbol: *", False),
        ("/a: undefined symbol: f", "loads", None, False),
        (ASSERTION.format(107), "fails", ASSERTION.format("*"), True),
        (MUSL_TLS.format("stdout"), "fails", MUSL_TLS.format("*"), True),
        (MUSL_TLS.format("x"), "fails", MUSL_TLS.format("y"), False),
    ],
)
def test_agreement(real, verdict, predicted, agrees):
    assert Comparison(real, verdict, predicted, command="").agrees == agrees
