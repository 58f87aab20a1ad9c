"""All that one run of a program shows, and the cache of a revision's runs."""

import gzip
import json
import signal
import subprocess
import tempfile
from collections.abc import Collection, Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Any

from harness import cache
from harness.programs import Revision

# The caller's variables would reach the answer, and are no part of the cache's key.
_ENVIRONMENT = {"PATH": "/usr/bin:/bin"}
_TIMEOUT_SECONDS = 1800


@dataclass(frozen=True)
class Answer:
    status: int
    # Decoded with surrogateescape, so that equal strings mean equal bytes.
    stdout: str
    stderr: str
    written: str  # to files in the working folder

    def without(self, fields: Collection[str]) -> "Answer":
        """With these keys gone from JSON output, at any depth. Other output stays as it is."""

        def keep(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
            return {key: value for key, value in pairs if key not in fields}

        if not fields:
            return self
        try:
            report = json.loads(self.stdout, object_pairs_hook=keep)
        except ValueError:
            return self
        return replace(self, stdout=json.dumps(report, indent=2, ensure_ascii=False))

    def verdicts(self) -> dict[str, str]:
        """Of each result in a JSON report. One exit status can hide a change on one target of several."""
        try:
            results = json.loads(self.stdout)["results"]
        except (ValueError, KeyError, TypeError):
            return {}
        return {_title(result): result["verdict"] for result in results}


def _title(result: Any) -> str:
    place = f"on {Path(result['target']['name']).name}" if result["target"] else f"({result['action']})"
    return f"{result['subject']} {place}"


def ask(program: Path, arguments: Sequence[str]) -> Answer:
    with tempfile.TemporaryDirectory() as folder:
        try:
            done = subprocess.run(
                [program.absolute(), *arguments],
                cwd=folder,
                env=_ENVIRONMENT,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired as error:
            raise cache.HarnessError(str(error)) from error
        written = b"".join(path.read_bytes() for path in sorted(Path(folder).iterdir()))
    # Such an end says nothing of the program, and must not be cached.
    if -done.returncode in (signal.SIGKILL, signal.SIGTERM, signal.SIGINT):
        raise cache.HarnessError(f"{program} was killed from outside")
    texts = (each.decode(errors="surrogateescape") for each in (done.stdout, done.stderr, written))
    return Answer(done.returncode, *texts)


def recall(revision: Revision, arguments: Sequence[str]) -> Answer:
    """Runs a command line once for each commit. The files that it names must never change."""

    def save(path: Path) -> None:
        record = json.dumps(astuple(ask(revision.program, arguments)))
        path.write_bytes(gzip.compress(record.encode(), compresslevel=1))

    path = cache.entry(f"revisions/{revision.commit}/answers/{cache.digest(*arguments)}.json.gz", save)
    return Answer(*json.loads(gzip.decompress(path.read_bytes())))
