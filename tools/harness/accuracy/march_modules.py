"""Modules that real tools build for a newer CPU, imported under qemu-user on older ones."""

import itertools
import shutil
import sys
import sysconfig
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness import cache, markdown, programs
from harness.accuracy import cpu_fixtures, prediction
from harness.userlands import arm_python, pythons

_SOURCES = cpu_fixtures.SOURCES / "modules"
_TOOLS = ("C", "Cython", "pybind11", "nanobind", "PyO3")
_PACKAGES = ("cython==3.1.4", "pybind11==3.0.1", "nanobind==2.9.2")
_RUST = ("rust=1.89.0", "rust-std-aarch64-unknown-linux-gnu=1.89.0")
_DEBIAN_CRATES = (
    '--config=source.crates-io.replace-with="debian"',
    '--config=source.debian.directory="/usr/share/cargo/registry"',
)
# For each level, the models that lack it.
_OLDER = {"x86-64-v2": ("core2duo",), "x86-64-v3": ("Nehalem", "SandyBridge"), "armv8.2-a": ("cortex-a72",)}
_CAUGHT_GOAL = 0.9


@dataclass(frozen=True)
class _Module:
    tool: str
    level: str
    optimisation: int
    is_busy: bool  # it has a class, or computes at import

    def __str__(self) -> str:
        return f"{self.tool}-{self.level}-O{self.optimisation}{'-busy' * self.is_busy}"

    @property
    def machine(self) -> cpu_fixtures.Machine:
        return cpu_fixtures.ARM if self.level.startswith("arm") else cpu_fixtures.X86

    def folder(self) -> Path:
        sources = [path.read_bytes() for path in sorted(_SOURCES.rglob("*.*"))]
        return cache.entry(f"modules/{cache.digest(sources, _PACKAGES, _RUST)}/{self}", self._build)

    def _build(self, folder: Path) -> None:
        folder.mkdir()
        output = folder / "subject.so"
        if self.tool == "PyO3":
            return self._build_with_cargo(output)
        tools = _python_tools()
        is_arm = self.machine is cpu_fixtures.ARM
        headers = (
            f"{arm_python.root()}{pythons.PREFIX}/include/python3.11"
            if is_arm
            else sysconfig.get_path("include")
        )
        flags = [
            f"-O{self.optimisation}",
            f"-march={self.level}",
            "-shared",
            "-fPIC",
            "-s",
            "-DNDEBUG",
            f"-I{headers}",
        ]
        flags += ["-DBUSY"] * self.is_busy
        sources = [_SOURCES / "plain.c"]
        if self.tool == "Cython":
            sources = [folder / "subject.c"]
            shutil.copy(_SOURCES / f"with_cython{'_busy' * self.is_busy}.pyx", folder / "subject.pyx")
            cache.run([sys.executable, tools / "cython.py", "-3", folder / "subject.pyx"])
        elif self.tool != "C":
            sources = [_SOURCES / "with_bindings.cc"]
            flags += ["-std=c++17", "-fvisibility=hidden", f"-I{tools}/{self.tool}/include"]
        if self.tool == "nanobind":
            sources.append(tools / "nanobind/src/nb_combined.cpp")
            flags += ["-DNANOBIND", "-fno-strict-aliasing", f"-I{tools}/nanobind/ext/robin_map/include"]
        compiler = f"{self.machine.name}-linux-gnu-{'g++' if sources[0].suffix == '.cc' else 'gcc'}"
        cache.run([compiler, *flags, *sources, "-o", output, "-lm"])
        for leftover in set(folder.iterdir()) - {output}:
            leftover.unlink()
        return None

    def _build_with_cargo(self, output: Path) -> None:
        rust = cache.entry(
            f"tools/rust-{cache.digest(_RUST)}", lambda prefix: cache.conda_create(prefix, _RUST)
        )
        triple = f"{self.machine.name}-unknown-linux-gnu"
        cpu = "neoverse-n1" if self.machine is cpu_fixtures.ARM else self.level
        project = shutil.copytree(_SOURCES / "with_pyo3", output.parent / "project")
        # One folder for each set of flags, so that PyO3 itself is built once for them.
        build = cache.directory() / f"modules/cargo/{self.level}-{self.optimisation}"
        settings = [
            f"PATH={rust}/bin:/usr/bin",
            f"CARGO_TARGET_DIR={build}",
            f"CARGO_PROFILE_RELEASE_OPT_LEVEL={self.optimisation}",
            "PYO3_NO_PYTHON=1",
            f"RUSTFLAGS=-Ctarget-cpu={cpu} -Cstrip=symbols -Clinker={self.machine.name}-linux-gnu-gcc",
        ]
        features = ["--features=busy"] * self.is_busy
        command = [
            "cargo",
            "build",
            "--release",
            "--offline",
            f"--target={triple}",
            *_DEBIAN_CRATES,
            *features,
        ]
        cache.run(["env", *settings, *command], project)
        shutil.copy(build / triple / "release/libsubject.so", output)
        shutil.rmtree(project)


def _python_tools() -> Path:
    def make(folder: Path) -> None:
        cache.run([*pythons.tool("pip"), "install", "--target", folder, *_PACKAGES])

    return cache.entry(f"tools/binding-tools-{cache.digest(_PACKAGES)}", make)


def _compare(module: _Module, model: str, hostfit: Path) -> tuple[bool, str]:
    """Whether it really dies, and hostfit's verdict."""
    folder, machine = module.folder(), module.machine
    if machine is cpu_fixtures.ARM:
        done, target = arm_python.run(["-cpu", model], folder, "import subject"), arm_python.target_options()
    else:
        done, target = machine.run(model, [sys.executable, "-c", "import subject"], folder), []
    if done.returncode > 0:
        raise cache.HarnessError(f"{module} does not import: {done.stderr}")
    arguments = [str(folder), "--import=subject", f"--cpu={machine.models[model]}", *target]
    predicted = prediction.ask_hostfit(hostfit, arguments)
    dies = done.returncode < 0
    if predicted.verdict != ("fails" if dies else "loads"):
        print(
            f"{module} on {model} {'dies' if dies else 'imports'}, and hostfit says {predicted.verdict}",
            flush=True,
        )
    return dies, predicted.verdict


def score(hostfit: Path, pool: ThreadPoolExecutor) -> bool:
    cache.run([programs.TOP / "tools/install-packages", "cross"])
    modules = [_Module(*each) for each in itertools.product(_TOOLS, _OLDER, (2, 3), (False, True))]
    # Cargo uses every core by itself, and two builds must not share its folder.
    for module in modules:
        if module.tool == "PyO3":
            module.folder()
    cases = [(module, model) for module in modules for model in _OLDER[module.level]]
    answers = list(pool.map(lambda case: _compare(case[0], case[1], hostfit), cases))
    by_tool = Counter((module.tool, *answer) for (module, _), answer in zip(cases, answers, strict=True))
    columns = list(itertools.product((True, False), ("fails", "unknown", "loads")))
    header = [f"{'Dies' if dies else 'Imports'}: {verdict}" for dies, verdict in columns]
    total = Counter(answers)
    rows = [[tool, *(by_tool[tool, *column] for column in columns)] for tool in _TOOLS]
    print(markdown.table(["Tool", *header], [*rows, ["All", *(total[column] for column in columns)]]))
    deaths = sum(dies for dies, _ in answers)
    has_errors = any(verdict == "error" for _, verdict in answers)
    is_wrong = total[True, "loads"] or total[False, "fails"] or has_errors
    return not is_wrong and total[True, "fails"] >= _CAUGHT_GOAL * deaths
