"""`tools/accuracy dockerfiles`: verdicts and patches, against real builds and starts."""

import shlex
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from harness import cache, markdown, programs
from harness.accuracy import prediction
from harness.accuracy.prediction import Prediction
from harness.accuracy.scoring import Share
from harness.dockerfiles import registry
from harness.dockerfiles.projects import Project
from harness.dockerfiles.real_build import Builder, Truth
from harness.services import image

WAYS = {"hostfit": (), "hostfit --pull": ("--pull",)}
# The share of the projects that may be unknown, and of the broken ones that may stay uncured.
_ALLOWED = 0.1
_FIX_SECONDS = 600
_CURED = "starts"


@dataclass(frozen=True)
class _Answer:
    project: Project
    truth: Truth
    predicted: Prediction
    # Of a second run, which has nothing left to fetch.
    seconds: float

    @property
    def miss(self) -> str | None:
        match self.predicted.verdict, bool(self.truth.start.stopped):
            case "error" | "unknown", _:
                return self.predicted.verdict
            case "loads", True:
                return "false pass"
            case "fails", False:
                return "false fail"
            case "fails", True if self.truth.built and not self.has_line:
                return "other line"
        return None

    @property
    def has_line(self) -> bool:
        real = self.truth.start.messages()
        return any(
            replace(self.predicted, loader_line=line).has_line(real) for line in self.predicted.finding_lines
        )


def arguments(project: Project, way: str) -> list[str | Path]:
    return [project.folder() / "Dockerfile", "--cpu", "host", *WAYS[way]]


def run(chosen: Sequence[Project], hostfit: Path) -> bool:
    """Prints the disagreements and the table. True with no wrong verdict, and few unknown."""
    programs.require(hostfit)
    answers: dict[str, list[_Answer]] = {way: [] for way in WAYS}
    with ExitStack() as stack:
        served = stack.enter_context(registry.serving())
        builder = Builder(stack, served)
        for project in chosen:
            truth = _intended_truth(builder, project)
            for way in WAYS:
                answer = _ask(hostfit, project, truth, way, served.environment())
                answers[way].append(answer)
                if answer.miss:
                    title = f"{answer.miss}: {project.name}, by {way}"
                    print(
                        prediction.disagreement(title, str(truth.start), answer.predicted), end="", flush=True
                    )
    columns = [_column(each) for each in answers.values()]
    rows = [[title, *(column[title] for column in columns)] for title in columns[0]]
    print(markdown.table([f"{len(chosen)} Dockerfiles", *WAYS], rows), end="")
    print("To reproduce a case, export what --serve prints. tools/bench dockerfiles times both side by side.")
    return all(_meets_goal([each.miss for each in column]) for column in answers.values())


def run_patches(chosen: Sequence[Project], hostfit: Path) -> bool:
    """True if nearly every broken project starts after its patch."""
    programs.require(hostfit)
    rows = []
    with ExitStack() as stack:
        served = stack.enter_context(registry.serving())
        builder = Builder(stack, served)
        for project in (each for each in chosen if each.fault):
            _intended_truth(builder, project)
            outcome, patch = _try_patch(hostfit, project, builder, served.environment())
            if outcome != _CURED:
                print(f"{project.name}: {outcome}\n{patch}", flush=True)
            rows.append([project.name, project.fault, outcome.partition(":")[0]])
    cured = Share(sum(row[2] == _CURED for row in rows), len(rows))
    print(markdown.table(["Project", "Fault", "After the patch"], rows))
    print(f"The patch applies, and the rebuilt image starts: {cured}.")
    return cured.whole - cured.part <= _ALLOWED * cured.whole


def serve() -> None:
    # Either signal must stop the server too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), registry.serving() as served:
        env = served.environment()
        for name in (*served.variables, "XDG_CACHE_HOME", "PIP_FIND_LINKS", "PATH"):
            print(f"export {name}={shlex.quote(env[name])}", flush=True)
        print("Serving the bases until interrupted.", file=sys.stderr)
        signal.pause()


def _intended_truth(builder: Builder, project: Project) -> Truth:
    """A case that does not do what its author meant is the harness's fault."""
    truth = builder.truth(project.recipe, project.folder())
    as_meant = bool(truth.start.stopped) == bool(project.fault) and truth.built != bool(
        project.fails_to_build
    )
    if not as_meant or project.fails_to_build not in truth.start.output:
        meant = project.fault or "it starts"
        raise cache.HarnessError(
            f"{project.name}: meant: {meant}; really: {truth.start}\n{truth.start.output}"
        )
    return truth


def _ask(hostfit: Path, project: Project, truth: Truth, way: str, env: Mapping[str, str]) -> _Answer:
    first = prediction.ask_hostfit(hostfit, arguments(project, way), env)
    began = time.perf_counter()
    second = prediction.ask_hostfit(hostfit, arguments(project, way), env)
    seconds = time.perf_counter() - began
    if second.verdict != first.verdict:
        second = Prediction("error", None, f"first {first}, and then {second}", first.command)
    return _Answer(project, truth, second, seconds)


def _meets_goal(misses: Sequence[str | None]) -> bool:
    wrong = {"false pass", "false fail", "error"}
    return wrong.isdisjoint(misses) and misses.count("unknown") <= _ALLOWED * len(misses)


def _column(answers: Sequence[_Answer]) -> dict[str, object]:
    def missed(kind: str, among: Sequence[_Answer]) -> Share:
        return Share(sum(each.miss == kind for each in among), len(among))

    sound = [each for each in answers if not each.truth.start.stopped]
    broken = [each for each in answers if each.truth.start.stopped]
    caught = [each for each in broken if each.predicted.verdict == "fails"]
    started = [each for each in caught if each.truth.built]
    placed = sum(any(file.endswith("Dockerfile") for file, _ in each.predicted.sources) for each in caught)
    timed = [each for each in answers if each.truth.built and each.predicted.verdict != "error"]
    ratios = [each.seconds / each.truth.build_seconds for each in timed]
    return {
        "False passes": missed("false pass", broken),
        "False fails": missed("false fail", sound),
        "Unknown": missed("unknown", answers),
        "No answer": missed("error", answers),
        "Broken, and hostfit says it fails": Share(len(caught), len(broken)),
        "... with a line of the Dockerfile": Share(placed, len(caught)),
        "... with the start's real error line": Share(sum(each.has_line for each in started), len(started)),
        "Under a tenth of the build's time": Share(sum(ratio < 0.1 for ratio in ratios), len(ratios)),
        "Time over the build's: median, greatest": (
            f"{statistics.median(ratios):.3f}, {max(ratios):.3f}" if ratios else "no case"
        ),
    }


def _try_patch(hostfit: Path, project: Project, builder: Builder, env: Mapping[str, str]) -> tuple[str, str]:
    """What came of it, and the patch."""
    with image.scratch_folder() as name:
        folder = Path(name, project.name)
        project.write(folder)
        fix = [str(hostfit), "fix", "Dockerfile", "--format", "patch"]
        try:
            done = subprocess.run(fix, cwd=folder, env=env, capture_output=True, timeout=_FIX_SECONDS)
        except subprocess.TimeoutExpired:
            return f"no patch: no answer in {_FIX_SECONDS} s", ""
        patch = done.stdout.decode(errors="replace")
        if not patch.strip():
            return f"no patch: exit status {done.returncode}", done.stderr.decode(errors="replace")
        # Within another repository, git would skip the patch's paths in silence.
        apart = {**env, "GIT_CEILING_DIRECTORIES": name}
        applied = subprocess.run(
            ["git", "apply"], cwd=folder, env=apart, input=done.stdout, capture_output=True
        )
        if applied.returncode != 0:
            return f"git refuses it: {applied.stderr.decode(errors='replace').strip()}", patch
        return str(builder.truth(project.recipe, folder).start), patch
