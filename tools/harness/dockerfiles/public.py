"""`tools/accuracy public-dockerfiles`: how much hostfit understands of Dockerfiles that others wrote."""

import csv
import hashlib
import json
import subprocess
import urllib.request
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from harness import cache, markdown, programs
from harness.accuracy.scoring import Share

_TABLE = Path(__file__).with_name("public.tsv")
_TIMEOUT_SECONDS = 60
_COMMANDS_SHOWN = 20


@dataclass(frozen=True)
class _Source:
    repository: str
    commit: str
    path: str
    sha256: str

    def file(self) -> Path:
        """Alone in its folder, so it has no context."""
        name = f"public-dockerfiles/{self.repository.replace('/', '+')}/{Path(self.path).name}"
        path = cache.entry(name, self._download)
        if hashlib.sha256(path.read_bytes()).hexdigest() != self.sha256:
            raise cache.HarnessError(f"{path} is not the file that {_TABLE.name} names: remove it")
        return path

    def _download(self, path: Path) -> None:
        url = f"https://raw.githubusercontent.com/{self.repository}/{self.commit}/{quote(self.path)}"
        try:
            with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
                path.write_bytes(response.read())
        except OSError as error:
            raise cache.HarnessError(f"cannot fetch {url}: {error}") from error


@dataclass(frozen=True)
class _Reading:
    refusal: str = ""
    # For each RUN line, the first command that is not understood, or None.
    run_lines: tuple[str | None, ...] = ()


def run(hostfit: Path) -> int:
    programs.require(hostfit)
    with _TABLE.open(newline="") as table:
        files = [_Source(**row).file() for row in csv.DictReader(table, delimiter="\t")]
    # Merge conflicts that were committed. No builder takes them, so hostfit must not.
    conflicted = [file for file in files if b"\n<<<<<<< " in file.read_bytes()]
    refused = sum(bool(_inspect(hostfit, file).refusal) for file in conflicted)
    files = [file for file in files if file not in conflicted]
    readings = {file: _inspect(hostfit, file) for file in files}
    for file, reading in readings.items():
        if reading.refusal:
            print(f"refused: {file}\n  {reading.refusal}")
    read = [each.run_lines for each in readings.values() if not each.refusal]
    lines = [command for each in read for command in each]
    rows = [
        ["Refused", Share(len(files) - len(read), len(files))],
        ["RUN lines understood", Share(lines.count(None), len(lines))],
        ["Files with every RUN line understood", Share(sum(set(each) <= {None} for each in read), len(read))],
        ["Others, with conflict markers, rightly refused", Share(refused, len(conflicted))],
    ]
    print(markdown.table([f"{len(files)} public Dockerfiles", "hostfit"], rows))
    commonest = Counter(command for command in lines if command is not None).most_common(_COMMANDS_SHOWN)
    print(markdown.table(["Not understood", "RUN lines"], commonest), end="")
    return 0 if len(read) == len(files) and refused == len(conflicted) else 1


def _inspect(hostfit: Path, file: Path) -> _Reading:
    argv = [str(hostfit), "inspect", str(file), "--format", "json"]
    try:
        done = subprocess.run(argv, capture_output=True, text=True, timeout=_TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        return _Reading(f"no answer in {_TIMEOUT_SECONDS} s")
    if done.returncode != 0:
        return _Reading(
            f"exit status {done.returncode}: {' '.join((done.stderr or done.stdout).split())[:300]}"
        )
    dockerfiles = json.loads(done.stdout).get("dockerfiles")
    if not dockerfiles:
        return _Reading("not taken for a Dockerfile")
    lines = dockerfiles[0]["run_lines"]
    return _Reading(run_lines=tuple(None if line["understood"] else line["command"] or "" for line in lines))
