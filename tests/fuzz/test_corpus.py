"""Replays the seeds, and every input that once showed a fault, through the fuzz targets."""

import subprocess

import pytest

from harness.fuzzing import cli, corpus


@pytest.mark.parametrize("target", corpus.TARGETS)
def test_replay(hostfit, tmp_path, target):
    fuzzer = hostfit.with_name("fuzzer")
    if not fuzzer.exists():
        pytest.skip("only tools/sanitize builds the fuzzer")
    inputs = corpus.Corpus(tmp_path, hostfit).write(target, tmp_path / "inputs")
    done = subprocess.run(
        [fuzzer, "-timeout=100", *inputs], cwd=tmp_path, env=cli.environment(target), capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode(errors="replace")[-3000:]
    assert done.stderr.count(b"Executed ") == len(inputs) > 2
