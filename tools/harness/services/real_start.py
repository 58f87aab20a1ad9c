"""The ground truth: what happens when an image is really started."""

import re
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from harness import cache
from harness.services import container, readiness
from harness.services import image as images
from harness.services.image import Image
from harness.services.recipes import Recipe

# A server may answer 500 before it logs the reason.
_GRACE_SECONDS = 1
_KEPT_CHARACTERS = 40_000
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
# Lambda's client ends lines with a carriage return. Elsewhere one may be the very fault.
_LINE_END = re.compile(r"\n|\r(?=Traceback)")
_EXCEPTION = re.compile(r"(\[ERROR\] )?[\w.]*(Error|Exception|ImproperlyConfigured): ")
_SITE_PACKAGES = re.compile(r"/[^\s'\"(]*/(site|dist)-packages/")
# runc's own troubles. Those of the command say `exec`, or `chdir` for the working folder.
_ENGINE_FAILED = re.compile(r"runc run failed: (?!.*(exec|chdir)).*")
_OPENED = re.compile(r"= \d+<(/[^>]+)>$", re.MULTILINE)
_EXECUTED = re.compile(r'execve\("([^"]+)"')


@dataclass(frozen=True)
class Start:
    # How it showed that it did not start. Empty if it did.
    stopped: str
    output: str
    seconds: float

    def __str__(self) -> str:
        return f"{self.stopped}: {self.error_line}" if self.stopped else "starts"

    @property
    def error_line(self) -> str:
        """The one to show: the last exception, or else the last words."""
        lines = self._lines()
        return next((line for line in reversed(lines) if _EXCEPTION.match(line)), lines[-1] if lines else "")

    def messages(self) -> set[str]:
        """Each line, whole and after any label such as `ImportError: `. Paths are also as in a wheel."""
        lines = {piece for line in self._lines() for piece in (line, *line.split("\r"))}
        lines |= {_SITE_PACKAGES.sub("", line) for line in lines}
        return lines | {line[label.end() :] for line in lines for label in re.finditer(r"[:\]] ", line)}

    def _lines(self) -> list[str]:
        return [text for line in _LINE_END.split(self.output) if (text := line.strip(" \t|"))]


@dataclass(frozen=True)
class Trace:
    """The files that a sound start uses, by the names that it used or their real paths."""

    opened: Sequence[str]
    executed: Sequence[str]


def of(recipe: Recipe, image: Image) -> Start:
    return Start(
        **cache.remembered(f"services/starts/{_key(recipe, image)}", lambda: asdict(now(recipe, image)))
    )


def now(recipe: Recipe, image: Image, tracer: Sequence[str | Path] = ()) -> Start:
    """Never cached. Each start has the image's files afresh."""

    def observe() -> Start:
        with ExitStack() as stack:
            watch = readiness.Watch(stack, recipe)
            running = container.start(stack, image, watch.env, tracer)
            try:
                watch.wait(running)
                return Start("", "", time.perf_counter() - running.began)
            except readiness.Stopped as how:
                seconds = time.perf_counter() - running.began
                with suppress(subprocess.TimeoutExpired):
                    running.process.wait(_GRACE_SECONDS)
                output = _COLOUR.sub("", running.output())
                _require_a_fair_trial(running.process.returncode, output)
                return Start(str(how), output[-_KEPT_CHARACTERS:], seconds)

    return container.isolated(observe)


def trace(recipe: Recipe, image: Image) -> Trace:
    def observe() -> dict[str, list[str]]:
        with images.scratch_folder() as scratch:
            log = Path(scratch, "trace")
            strace = ["strace", "--follow-forks", "--seccomp-bpf", "--successful-only", "--decode-fds=path"]
            start = now(recipe, image, [*strace, "--trace=open,openat,execve", f"--output={log}"])
            text = log.read_text(errors="replace")
        if start.stopped:
            raise cache.HarnessError(f"{recipe.name} does not start under strace: {start}\n{start.output}")
        # What comes before the image's command is runc's.
        name = re.escape(image.command[0].rpartition("/")[2])
        text = text[next(re.finditer(rf'execve\("([^"]*/)?{name}"', text)).start() :]
        return {
            "opened": sorted(set(_OPENED.findall(text))),
            "executed": sorted(set(_EXECUTED.findall(text))),
        }

    return Trace(**cache.remembered(f"services/traces/{_key(recipe, image)}", observe))


def _key(recipe: Recipe, image: Image) -> str:
    return (
        f"{recipe.name}/{cache.digest(image.key, recipe.kind, recipe.port, recipe.routes, recipe.ready_line)}"
    )


def _require_a_fair_trial(status: int | None, output: str) -> None:
    """An accident of this machine must not be cached as the image's fault."""
    if trouble := _ENGINE_FAILED.search(output):
        raise cache.HarnessError(trouble[0])
    signals = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT)
    if any(status in (-each, 128 + each) for each in signals):
        raise cache.HarnessError("a start was killed from outside")
