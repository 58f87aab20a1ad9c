"""What a tool predicts, how to ask hostfit, and when a predicted line counts as the real one."""

import json
import re
import shlex
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from harness import programs

_TIMEOUT_SECONDS = 600
_EXIT_STATUS = {"loads": 0, "fails": 1, "error": 2, "unknown": 3}


@dataclass(frozen=True)
class Prediction:
    verdict: Literal["loads", "fails", "unknown", "error"]
    loader_line: str | None = None
    reason: str = ""
    command: str = ""
    tree: tuple[str, ...] = ()  # the paths that --tree shows
    failing_modules: tuple[str, ...] = ()  # those whose import the errors start from
    packages: tuple[tuple[str, str], ...] = ()  # each distribution's name and version
    fails_at_install: bool = False
    sources: tuple[tuple[str, int], ...] = ()  # the file and line of each deciding finding that names one
    finding_lines: tuple[str, ...] = ()  # their loader messages

    def __str__(self) -> str:
        detail = self.loader_line or self.reason
        return f"{self.verdict}: {detail}" if detail else self.verdict

    def has_line(self, real_lines: Iterable[str]) -> bool:
        """hostfit writes * for a line number in ld.so or a junk symbol name, and for nothing else."""
        if self.loader_line is None:
            return False
        pattern = re.escape(self.loader_line).replace(r":\ \*:", r": [^:]*:")
        return any(re.fullmatch(pattern, line) for line in real_lines)


def ask_hostfit(
    hostfit: Path, arguments: Sequence[str | Path], env: Mapping[str, str] | None = None
) -> Prediction:
    programs.require(hostfit)
    words = [str(hostfit), "check", *map(str, arguments)]
    command = shlex.join(words)
    try:
        done = subprocess.run(
            [*words, "--format", "json"], capture_output=True, timeout=_TIMEOUT_SECONDS, env=env
        )
    except subprocess.TimeoutExpired:
        return Prediction("error", None, f"no answer in {_TIMEOUT_SECONDS} s", command)
    try:
        report = json.loads(done.stdout)
    except ValueError:
        complaint = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        return Prediction("error", None, f"exit status {done.returncode}, no report: {complaint}", command)

    verdict = report["verdict"]
    if done.returncode != _EXIT_STATUS[verdict]:
        return Prediction("error", None, f"exit status {done.returncode} with the verdict {verdict}", command)
    deciding = [result for result in report["results"] if result["verdict"] == verdict]
    lines = [result["loader_message"] for result in deciding if result["loader_message"]]
    severity = "error" if verdict == "fails" else verdict
    findings = [each for result in deciding for each in result["findings"] if each["severity"] == severity]
    reasons = [error["message"] for error in report["errors"]]
    reasons += [f"[{each['rule']}] {each['message']} ({each['cause']})" for each in findings]
    starts = [each["through"][0] for each in findings if each["through"] and verdict == "fails"]
    return Prediction(
        verdict,
        lines[0] if lines else None,
        reasons[0] if reasons else "",
        command,
        tuple(node["path"] for result in deciding for node in result.get("tree", []) if node["path"]),
        tuple(dict.fromkeys(start.split()[1] for start in starts if start.startswith("import "))),
        tuple((each["name"], each["version"]) for result in deciding for each in result.get("packages", [])),
        verdict == "fails" and any(each["stage"] == "install" for each in findings),
        tuple((place["file"], place["line"]) for each in findings if (place := each.get("source"))),
        tuple(each["loader_message"] for each in findings if each["loader_message"]),
    )


def disagreement(title: str, real: str, predicted: Prediction) -> str:
    return f"{title}\n  really:    {real}\n  predicted: {predicted}\n  reproduce: {predicted.command}\n\n"
