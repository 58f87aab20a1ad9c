"""`tools/accuracy unchanged`, on two small programs that differ."""

import pytest

from harness.accuracy.unchanged import comparison
from harness.accuracy.unchanged.comparison import Case
from harness.programs import Revision

_PROGRAM = """#!/bin/sh
echo "$*" >>"$0.runs"
result() { echo '{"results": [{"subject": "pkg", "target": {"name": "rhel:8"}, '"$1"'}]}'; }
case $1 in
%s
*) echo same ;;
esac
"""
_OLD = """
words) printf 'first\\nold\\nlast\\n' ;;
stderr) echo old >&2 ;;
newline) echo same ;;
file) echo old >made ;;
bytes) printf '\\376' ;;
verdict) result '"verdict": "loads"' ;;
field) result '"verdict": "loads"' ;;
"""
_NEW = """
words) printf 'first\\nnew\\nlast\\n' ;;
stderr) echo new >&2 ;;
newline) printf same ;;
file) echo new >made ;;
bytes) printf '\\377' ;;
status) echo same; exit 3 ;;
verdict) result '"verdict": "fails"' ;;
field) result '"verdict": "loads", "extra": 1' ;;
"""


@pytest.fixture
def compare(tmp_path, monkeypatch, capsys):
    """Gives the exit status, the output, and the counts of cases, identical, changed and moved."""
    monkeypatch.setenv("HOSTFIT_CACHE", str(tmp_path / "cache"))
    for name, cases in {"old": _OLD, "new": _NEW}.items():
        (tmp_path / name).write_text(_PROGRAM % cases)
        (tmp_path / name).chmod(0o755)

    def run(*words, ignored=(), **options):
        suites = {"fake": [Case(word, [word], **options) for word in words]}
        status = comparison.run(suites, Revision("0123abc", tmp_path / "old"), tmp_path / "new", ignored, 1)
        output = capsys.readouterr().out
        return status, output, [int(cell) for cell in output.splitlines()[-1].split("|")[2:6]]

    return run


def test_equal_answers_pass(compare):
    status, output, counts = compare("same")
    assert (status, counts) == (0, [1, 1, 0, 0])
    assert "reproduce" not in output


def test_any_other_byte_is_a_change(compare, tmp_path):
    status, output, counts = compare("same", "words", "stderr", "newline", "bytes", "file")
    assert (status, counts) == (1, [6, 1, 5, 0])
    assert f"reproduce: {tmp_path}/new words --format=json\n" in output
    assert "   first\n  -old\n  +new\n   last\n" in output


def test_a_moved_verdict_is_named_even_when_the_status_stays(compare):
    status, output, counts = compare("status", "verdict")
    assert (status, counts) == (1, [2, 0, 0, 2])
    assert "exit status: 0 -> 3" in output
    assert "pkg on rhel:8: loads -> fails" in output


def test_only_the_named_fields_are_ignored(compare):
    assert compare("field")[2] == [1, 0, 1, 0]
    assert compare("field", ignored=["other"])[2] == [1, 0, 1, 0]
    assert compare("field", "words", "verdict", ignored=["extra"])[2] == [3, 1, 1, 1]


@pytest.mark.parametrize(("reads_host", "old_runs"), [(False, 1), (True, 2)])
def test_the_revision_runs_once_unless_it_reads_the_host(compare, tmp_path, reads_host, old_runs):
    for _ in range(2):
        assert compare("words", forms=[()], reads_host=reads_host)[2] == [1, 0, 1, 0]
    assert (tmp_path / "old.runs").read_text() == "words\n" * old_runs
    assert (tmp_path / "new.runs").read_text() == "words\n" * 2
