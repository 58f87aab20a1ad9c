"""Whatever the evaluator holds certain after an import is so in CPython: `tools/accuracy state` in small."""

import json
import os
import re
import subprocess
import sys
from collections import Counter

import pytest

import random_programs
from harness.accuracy import state_comparison
from workshop import CLEAN_ENVIRONMENT

# For a longer search, set this to several thousand.
SEEDS = int(os.environ.get("HOSTFIT_STATE_SEEDS", "120"))
GROUP = 20


def write(site, files):
    for name, text in files.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text(text)
    return site


def real_state(site):
    command = [sys.executable, "-BS", "-c", state_comparison.PROBE.read_text(), "pkg"]
    environment = CLEAN_ENVIRONMENT | {"PYTHONPATH": str(site)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)
    assert done.stdout, done.stderr
    return {name: names for name, names in json.loads(done.stdout).items() if name.startswith("pkg")}


def compare(hostfit, site, real):
    lines = state_comparison.simulate(hostfit, [site, "host", sys.executable, "pkg"], real)
    # The host's own modules and paths are another subject.
    lines = [line for line in lines if line.startswith("fails") or line.split("\t")[1].startswith("pkg")]
    return state_comparison.compare([line for line in lines if "\t__" not in line], real)


@pytest.mark.parametrize("first", range(0, SEEDS, GROUP))
def test_random_programs_contradict_nothing(hostfit, tmp_path, first):
    compared, contradictions = Counter(), []
    for seed in range(first, first + GROUP):
        site = write(tmp_path / str(seed), random_programs.package(seed))
        comparison = compare(hostfit, site, real_state(site))
        compared += comparison.compared
        contradictions += [f"{site}: {each.text}" for each in comparison.contradictions]
    assert not contradictions, "\n".join(contradictions)
    # An evaluator that is sure of nothing would contradict nothing too.
    assert compared["values"] > 15 * GROUP


@pytest.mark.parametrize(
    ("simulated", "real", "contradiction"),
    [
        ("A = 1", "A = 2", "pkg.A is 2, not 1"),
        ("A = 1", "A = True", "pkg.A is True, not 1"),
        ("A = len", "A = None", "pkg.A is None, not something that is not plain"),
        ("A = [1, 2]", "A = [2, 1]", "pkg.A is [2, 1], not list [1, 2]"),
        ("A = (1,)", "A = (1, 2)", "pkg.A is (1, 2), not tuple [1]"),
        ("A = 1", "", "pkg lacks A"),
        ("", "A = 1", "pkg has A"),
        ("import pkg.part as _; del _, part", "", "pkg.part is not imported"),
        ("raise ValueError('no')", "", "the import does not fail with ValueError no"),
    ],
)
def test_the_judge_can_fail(hostfit, tmp_path, simulated, real, contradiction):
    state = real_state(write(tmp_path / "real", {"pkg/__init__.py": real}))
    site = write(tmp_path / "simulated", {"pkg/__init__.py": simulated, "pkg/part.py": ""})
    assert [each.text for each in compare(hostfit, site, state).contradictions] == [contradiction]
    assert compare(hostfit, tmp_path / "real", state).contradictions == []


def with_words(files, words):
    """The same program, with a docstring in each module and function, and a comment on each line."""

    def reword(line):
        indent = re.match(" *", line)[0]
        is_header = line.lstrip().startswith("def ") and line.endswith(":")
        return f"{line}  # {words}\n" + (f"{indent}    {words!r}\n" if is_header else "")

    return {name: f"{words!r}\n" + "".join(map(reword, text.splitlines())) for name, text in files.items()}


@pytest.mark.parametrize("first", range(0, 24, 8))
def test_names_and_words_move_no_verdict(shop, first):
    words = "Version 2.0: global n0; import_module, CDLL, sys.modules, setattr(pkg, 'n0'), delattr"
    verdicts = Counter()
    for seed in range(first, first + 8):
        variable = f"n{seed % 4}"
        ending = {"pkg/__init__.py": f"from . import first\nif first.{variable} >= 0: raise ImportError"}
        answers = set()
        for prefix, text in [("step", ""), ("check_version", ""), ("load_library", words)]:
            files = random_programs.package(seed, prefix) | ending
            site = write(shop.folder / f"{seed}-{prefix}", with_words(files, text) if text else files)
            answers.add(shop.check(site, "--import", "pkg")["verdict"])
        (verdict,) = answers
        verdicts[verdict] += 1
        if verdict == "fails":
            assert shop.really("import pkg", site=f"{seed}-step") is not None
    assert len(verdicts) > 1
