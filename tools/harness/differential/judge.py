"""Puts one scene to a real loader and to hostfit, and compares the answers."""

import json
import re
import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.differential.loaders import Loader
from harness.differential.scene import Scene

# The two things that hostfit cannot know, and writes as `*`.
_SOURCE_LINE = re.compile(r"(?<=\.c: )\d+(?=: \w+: Assertion)")
_MUSL_JUNK_NAME = re.compile(r"^(Error relocating \S+: ).*(: initial-exec TLS)", re.DOTALL)
_KINDS = {
    "library missing": r"No such file|wrong ELF class",
    "version missing": r"version `.*' not found",
    "symbol missing": r"undefined symbol|symbol not found|with link time reference",
    "static TLS": r"static TLS|initial-exec TLS",
    "loader crash": r"Assertion|Segmentation fault|Bus error|Floating point",
}


@dataclass(frozen=True)
class Comparison:
    real: str | None  # The real loader's first error. None if the file loaded.
    verdict: str
    predicted: str | None
    command: str

    @property
    def agrees(self) -> bool:
        if self.real is None:
            return self.verdict == "loads" and self.predicted is None
        spellings = (_SOURCE_LINE.sub("*", self.real), _MUSL_JUNK_NAME.sub(r"\1*\2", self.real))
        return self.verdict == "fails" and self.predicted in (self.real, *spellings)

    def __str__(self) -> str:
        predicted = f"{self.verdict}: {self.predicted}" if self.predicted else self.verdict
        real = f"fails: {self.real}" if self.real else "loads"
        return f"  real     {real}\n  hostfit  {predicted}"


def outcome_kind(real: str | None) -> str:
    """A coarse name for a real outcome, to show what a set of graphs exercises."""
    if real is None:
        return "loads"
    return next((kind for kind, pattern in _KINDS.items() if re.search(pattern, real)), "library refused")


def compare(hostfit: Path, loader: Loader, scene: Scene, root: Path) -> Comparison:
    """Installs the scene at `root`, and leaves it there."""
    loader.install(scene, root)
    arguments = [f"{root}{scene.subject}", "--target", str(root)]
    for name, value in scene.env.items():
        arguments += ["--env", f"{name}={value}"]
    if scene.cpu:
        arguments += ["--cpu", scene.cpu]
    if scene.page_size:
        arguments += ["--page-size", str(scene.page_size)]
    return predict(hostfit, arguments, loader.run(scene, root))


def predict(hostfit: Path, arguments: Sequence[str], real: str | None) -> Comparison:
    """Holds the answer of `hostfit check ARGUMENTS` against `real`."""
    command = [str(hostfit), "check", *arguments]
    done = subprocess.run([*command, "--format", "json"], capture_output=True, text=True, timeout=60)
    if done.returncode not in (0, 1, 3):
        return Comparison(real, f"exit {done.returncode}", done.stderr.strip(), shlex.join(command))
    report = json.loads(done.stdout)
    return Comparison(real, report["verdict"], report["results"][0]["loader_message"], shlex.join(command))
