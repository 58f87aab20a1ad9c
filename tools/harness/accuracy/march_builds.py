"""Builds small packages for a newer CPU, with the tools that real ones are made with."""

import itertools
import shutil
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from harness import cache
from harness.accuracy import cpu_fixtures
from harness.userlands import arm_python, pythons

_MODULES = cpu_fixtures.SOURCES / "modules"
_PACKAGES = cpu_fixtures.SOURCES / "packages"
_PYTHON_TOOLS = ("cython==3.1.4", "pybind11==3.0.1", "nanobind==2.9.2")
_RUST = ("rust=1.89.0", "rust-std-aarch64-unknown-linux-gnu=1.89.0")
_DEBIAN_CRATES = (
    '--config=source.crates-io.replace-with="debian"',
    '--config=source.debian.directory="/usr/share/cargo/registry"',
)


@dataclass(frozen=True)
class Subject:
    name: str
    tool: str
    source: Path
    compiler: str = "gcc"
    is_busy: bool = False  # a source's other half, which has a class or computes at import

    @property
    def is_package(self) -> bool:
        return self.source.with_name("__init__.py").exists()


@dataclass(frozen=True)
class Build:
    subject: Subject
    level: str
    optimisation: int

    def __str__(self) -> str:
        return f"{self.subject.name}-{self.level}-O{self.optimisation}{'-busy' * self.subject.is_busy}"

    @property
    def machine(self) -> cpu_fixtures.Machine:
        return cpu_fixtures.ARM if self.level.startswith("arm") else cpu_fixtures.X86

    def folder(self) -> Path:
        """From which `subject` can be imported."""
        top = self.subject.source.parent if self.subject.is_package else _MODULES
        sources = [path.read_bytes() for path in sorted(top.rglob("*.*"))]
        return cache.entry(f"modules/{cache.digest(sources, _PYTHON_TOOLS, _RUST)}/{self}", self._build)

    def _build(self, folder: Path) -> None:
        scratch = folder / "scratch"
        scratch.mkdir(parents=True)
        output = folder / "subject.so"
        if self.subject.is_package:
            output = folder / "subject/_native.so"
            output.parent.mkdir()
            shutil.copy(self.subject.source.with_name("__init__.py"), output.parent)
        if self.subject.tool == "PyO3":
            self._build_with_cargo(scratch, output)
        else:
            cache.run([*self._compiler_line(self._generate(scratch, output)), "-o", output, "-lm"])
        shutil.rmtree(scratch)

    def _generate(self, scratch: Path, output: Path) -> Path:
        """The C or C++ source."""
        source = self.subject.source
        if self.subject.tool == "SWIG":
            cache.run(["swig", "-python", "-outdir", output.parent, "-o", scratch / "wrap.c", source])
            return scratch / "wrap.c"
        if self.subject.tool != "Cython":
            return source
        is_cpp = "language = c++" in source.read_text()
        copy = shutil.copy(source, scratch / f"{output.stem}.pyx")
        cache.run([sys.executable, _python_tools() / "cython.py", "-3", *["--cplus"] * is_cpp, copy])
        return Path(copy).with_suffix(".cpp" if is_cpp else ".c")

    def _compiler_line(self, source: Path) -> list[str | Path]:
        tool, tools = self.subject.tool, _python_tools()
        headers = sysconfig.get_path("include")
        if self.machine is cpu_fixtures.ARM:
            headers = f"{arm_python.root()}{pythons.PREFIX}/include/python3.11"
        program, *line = self.machine.compiler(self.subject.compiler)
        line += [f"-O{self.optimisation}", f"-march={self.level}", "-shared", "-fPIC", "-s", "-DNDEBUG"]
        line += [f"-I{headers}", *["-DBUSY"] * self.subject.is_busy]
        if source.suffix != ".c":
            program = program.replace("gcc", "g++").replace("clang", "clang++")
            line += ["-std=c++17", "-fvisibility=hidden", f"-I{tools}/{tool}/include"]
        if tool == "nanobind":
            line += [f"{tools}/nanobind/src/nb_combined.cpp", f"-I{tools}/nanobind/ext/robin_map/include"]
            line += ["-DNANOBIND", "-fno-strict-aliasing"]
        return [program, *line, source]

    def _build_with_cargo(self, scratch: Path, output: Path) -> None:
        rust = cache.entry(
            f"tools/rust-{cache.digest(_RUST)}", lambda prefix: cache.conda_create(prefix, _RUST)
        )
        triple = f"{self.machine.name}-unknown-linux-gnu"
        cpu = "neoverse-n1" if self.machine is cpu_fixtures.ARM else self.level
        shutil.copy(_MODULES / "with_pyo3/Cargo.toml", scratch)
        shutil.copy(self.subject.source, scratch)
        # One folder for each set of flags, so that PyO3 itself is built once for them.
        build = cache.directory() / f"modules/cargo/{self.level}-{self.optimisation}"
        settings = [
            f"PATH={rust}/bin:/usr/bin",
            f"CARGO_TARGET_DIR={build}",
            f"CARGO_PROFILE_RELEASE_OPT_LEVEL={self.optimisation}",
            "PYO3_NO_PYTHON=1",
            f"RUSTFLAGS=-Ctarget-cpu={cpu} -Cstrip=symbols -Clinker={self.machine.name}-linux-gnu-gcc",
        ]
        command = ["cargo", "build", "--release", "--offline", f"--target={triple}", *_DEBIAN_CRATES]
        cache.run(["env", *settings, *command, *["--features=busy"] * self.subject.is_busy], scratch)
        shutil.copy(build / triple / "release/libsubject.so", output)


def _python_tools() -> Path:
    def make(folder: Path) -> None:
        cache.run([*pythons.tool("pip"), "install", "--target", folder, *_PYTHON_TOOLS])

    return cache.entry(f"tools/binding-tools-{cache.digest(_PYTHON_TOOLS)}", make)


def modules() -> list[Build]:
    """Lone modules, on which the walk was developed."""
    sources = {"C": "plain.c", "Cython": "with_cython{}.pyx", "PyO3": "with_pyo3/lib.rs"}
    sources |= dict.fromkeys(("pybind11", "nanobind"), "with_bindings.cc")
    subjects = [
        Subject(tool, tool, _MODULES / source.format("_busy" * is_busy), is_busy=is_busy)
        for tool, source in sources.items()
        for is_busy in (False, True)
    ]
    levels = ("x86-64-v2", "x86-64-v3", "armv8.2-a")
    return [Build(*each) for each in itertools.product(subjects, levels, (2, 3))]


def packages() -> list[Build]:
    """Packages whose Python code imports a module, and may call it."""
    made_with = {
        "state/native.c": ("C", "clang"),
        "checksum/native.c": ("C", "gcc"),
        "selftest/native.c": ("C", "gcc"),
        "units/native.cpp": ("C++", "clang"),
        "fused/native.pyx": ("Cython", "clang"),
        "queue/native.pyx": ("Cython", "gcc"),
        "shapes/native.cpp": ("pybind11", "clang"),
        "grid/native.cpp": ("nanobind", "gcc"),
        "wrapped/native.i": ("SWIG", "gcc"),
        "counts/lib.rs": ("PyO3", "gcc"),
    }
    settings = [("x86-64-v2", 2), ("x86-64-v2", 3), ("x86-64-v3", 3), ("x86-64-v4", 2)]
    settings += [("armv8.2-a", 2), ("armv8.2-a", 3)]
    return [
        Build(Subject(Path(source).parent.name, tool, _PACKAGES / source, compiler), *setting)
        for source, (tool, compiler) in made_with.items()
        for setting in settings
    ]
