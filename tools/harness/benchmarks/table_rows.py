"""The rows of `tools/bench table`: what is timed, against what, and the bound on their ratio."""

import functools
import importlib
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType

from harness import cache, programs
from harness.benchmarks import import_benchmark, inputs, made_inputs, wheel_benchmark
from harness.benchmarks.inputs import Kind, Words
from harness.benchmarks.timing import ANY_VERDICT, Contender, Timed
from harness.dockerfiles import projects
from harness.userlands import catalog, pythons, wheels

_OF_A_SEARCH = 5  # `fix` and `floor`, against the check that they grow from
_OF_A_WIDER_CHECK = 2  # a whole environment, an old CPU, many targets
_OF_TEN_TIMES = 11


@dataclass(frozen=True)
class Row:
    work: str
    yardstick: str
    bound: float | None = None
    # On the geometric mean of this row over all the groups that have it.
    mean_bound: float | None = None
    of_heap: bool = False


@dataclass(frozen=True)
class Group:
    """The rows about one input."""

    title: str
    rows: Sequence[Row]
    # Given a scratch folder, makes all that the rows name.
    make: Callable[[Path], Mapping[str, Timed]]


@dataclass(frozen=True)
class ApiCall:
    hostfit: Path
    function: str
    paths: Words
    options: Words

    def seconds(self) -> float:
        call = getattr(_python_api(self.hostfit), self.function)
        start = time.perf_counter()
        call(self.paths, options=self.options)
        return time.perf_counter() - start


@functools.cache
def _python_api(hostfit: Path) -> ModuleType:
    """This tree's package, laid out as `pip install --target` would with that program."""

    def make(site: Path) -> None:
        (site / "bin").mkdir(parents=True)
        (site / "bin/hostfit").symlink_to(hostfit)
        (site / "hostfit").symlink_to(programs.TOP / "python/hostfit")

    sys.path.insert(0, str(cache.entry(f"bench/api-{cache.digest(hostfit, programs.TOP)}", make)))
    return importlib.import_module("hostfit")


_LOG = "ImportError: libGL.so.1: cannot open shared object file: No such file or directory\n"
_IN_THE_API = ("check", "fix", "floor", "inspect", "audit", "gate")

# Requirements that fail on the slim image, the application's code, and what is asked.
_BROKEN = {
    "a system library": ("pyzbar==0.1.9", "import pyzbar.pyzbar", []),
    "many system libraries": ("pyqt6==6.9.1", "import PyQt6.QtWidgets", []),
    "a dependency too new": ("flask==2.2.2", "import flask", []),
    "another NumPy": ("h5py==3.9.0 numpy==2.2.6", "import h5py", []),
    "an undeclared import": ("flask==3.1.0", "import flask, yaml", []),
    "an extra": (
        "fastapi==0.115.6",
        "import fastapi\napp = fastapi.FastAPI()",
        ["--run=fastapi run main.py"],
    ),
}
_BROKEN_DOCKERFILES = ("held-out-6", "held-out-8", "held-out-9")
_SEVEN_NODES = (
    "rhel:8,cpu=haswell", "rhel:8,cpu=skylake-avx512", "rhel:9,cpu=zen3", "rhel:9,cpu=sapphirerapids",
    "ubuntu:20.04,cpu=zen2", "ubuntu:22.04,cpu=icelake-server", "debian:12,cpu=zen3",
)  # fmt: skip
# The other wheel of each `diff` is the package's locked one.
_EARLIER_WHEELS = {
    "small": "pydantic_core-2.41.4-cp311-cp311-manylinux_2_17_x86_64.manylinux2014_x86_64.whl",
    "large": "catboost-1.2.2-cp311-cp311-manylinux2014_x86_64.whl",
}
_ROOTS = {"small": "glibc-2.28", "large": "debian-13-equipped"}
_ENVIRONMENTS = ("flask", "h5py", "rasterio", "scikit-image", "streamlit", "mlflow")


def groups(hostfit: Path) -> Iterator[Group]:
    rows = _Rows(hostfit)
    for each in (rows.of_wheels, rows.of_imports, rows.of_wider_checks, rows.of_growth):
        yield from each()
    for kind in inputs.kinds(hostfit):
        yield rows.of_input(kind, "small", kind.small)
        yield rows.of_input(kind, "large", kind.large)
    yield from rows.of_faults()
    yield from rows.of_targets()


@dataclass(frozen=True)
class _Rows:
    hostfit: Path

    def command(self, *words: str | Path) -> Contender:
        return Contender([self.hostfit, *words], ANY_VERDICT)

    def commands(
        self, title: str, rows: Sequence[Row], words: Callable[[Path], Mapping[str, Words]]
    ) -> Group:
        """A group of hostfit's own commands."""
        return Group(
            title, rows, lambda scratch: {name: self.command(*each) for name, each in words(scratch).items()}
        )

    def of_wheels(self) -> Iterator[Group]:
        def make(name: str, _: Path) -> Mapping[str, Timed]:
            return wheel_benchmark.contenders_for(self.hostfit, wheel_benchmark.wheel_of(name))

        rows = [
            Row("check", "inflation", wheel_benchmark.INFLATION_GOAL),
            Row("check", "elfdeps", mean_bound=1 / wheel_benchmark.ELFDEPS_GOAL),
        ]
        return (Group(f"wheel, tuned: {name}", rows, partial(make, name)) for name in wheel_benchmark.NAMES)

    def of_imports(self) -> Iterator[Group]:
        def make(name: str, _: Path) -> Mapping[str, Timed]:
            return import_benchmark.contenders_for(self.hostfit, catalog.build(name))

        rows = [Row("check --import", "real import", 1, import_benchmark.MEAN_GOAL)]
        for name in import_benchmark.NAMES:
            yield Group(f"environment, tuned: {name}", rows, partial(make, name))

    def of_wider_checks(self) -> Iterator[Group]:
        def environment(name: str, _: Path) -> Mapping[str, Timed]:
            package = catalog.build(name)
            whole = import_benchmark.check_of(self.hostfit, package)
            old = [*whole, f"--import={','.join(package.modules)}", "--cpu=nehalem"]
            return {
                **import_benchmark.contenders_for(self.hostfit, package),
                "check, whole": Contender([*whole, "--cpu=host"], ANY_VERDICT),
                "check --import, old CPU": Contender(old, ANY_VERDICT),
            }

        def fifty(name: str, _: Path) -> Mapping[str, Words]:
            check: Words = ["check", wheel_benchmark.wheel_of(name)]
            targets = made_inputs.fifty_targets(self.hostfit)
            return {"one target": [*check, "--target=debian:12"], "check, 50 targets": [*check, *targets]}

        def nodes(name: str, scratch: Path) -> Mapping[str, Words]:
            file = scratch / "environment.yml"
            file.write_text(f"channels: [conda-forge, nodefaults]\ndependencies: [python=3.12, {name}]\n")
            targets = [f"--target={node}" for node in _SEVEN_NODES]
            return {
                "check": ["check", file, targets[0]],
                "check, 7 targets": ["check", file, *targets],
                "fix": ["fix", file, targets[0]],
                "floor": ["floor", file],
            }

        wider = ("check, whole", "check --import, old CPU")
        rows = [
            Row("check --import", "real import"),
            *(Row(w, "check --import", _OF_A_WIDER_CHECK) for w in wider),
        ]
        for name in _ENVIRONMENTS:
            yield Group(f"environment: {name}", rows, partial(environment, name))
        rows = [Row("check, 50 targets", "one target", _OF_A_WIDER_CHECK)]
        for name in ("msgspec", "ray", *catalog.REFERENCE, "torch"):
            tuned = ", tuned" * (name in wheel_benchmark.NAMES)
            yield self.commands(f"wheel{tuned}: {name}", rows, partial(fifty, name))
        rows = [Row("check, 7 targets", "check", _OF_A_WIDER_CHECK)]
        rows += [Row(work, "check", _OF_A_SEARCH) for work in ("fix", "floor")]
        for size, name in (("small", "pyyaml"), ("large", "h5py")):
            yield self.commands(f"environment.yml, {size}: {name}", rows, partial(nodes, name))

    def of_growth(self) -> Iterator[Group]:
        def words(count: int, make: Callable[[Path, int], Words], scratch: Path) -> Mapping[str, Words]:
            return {
                "a tenth": ["check", *make(scratch, count)],
                "check": ["check", *make(scratch, 10 * count)],
            }

        rows = [Row("check", "a tenth", _OF_TEN_TIMES, of_heap=of_heap) for of_heap in (False, True)]
        for what, (count, make) in made_inputs.growths(self.hostfit).items():
            yield self.commands(f"made: {10 * count:,} {what}", rows, partial(words, count, make))

    def of_input(self, kind: Kind, size: str, name: str) -> Group:
        def make(scratch: Path) -> Mapping[str, Timed]:
            given = kind.make(scratch, name)
            (scratch / "log").write_text(_LOG)
            (scratch / "hostfit.toml").write_text('targets = ["host"]\n[ceilings]\nglibc = "2.28"\n')
            options: dict[str, Words] = {"gate": [f"--policy={scratch}/hostfit.toml"]}
            made: dict[str, Timed] = {
                kind.yardstick: given.yardstick,
                "why": self.command("why", scratch / "log", *given.paths),
                "diff --for": self.command(
                    "diff", "debian:12", "rhel:8", *(f"--for={p}" for p in given.paths)
                ),
            }
            for each in _IN_THE_API:
                made[each] = self.command(each, *given.paths, *options.get(each, ()))
                made[f"{each}, API"] = ApiCall(self.hostfit, each, given.paths, options.get(each, ()))
            return made

        taken = [each for each in (*_IN_THE_API, "why", "diff --for") if each not in kind.refused_by]
        rows = [Row("check", kind.yardstick)]
        rows += [Row(each, "check", _OF_A_SEARCH if each in ("fix", "floor") else None) for each in taken[1:]]
        rows += [Row(f"{each}, API", each) for each in taken if each in _IN_THE_API]
        return Group(f"{kind.name}, {size}: {name}", rows, make)

    def of_faults(self) -> Iterator[Group]:
        def make(arguments: Callable[[], Words], _: Path) -> Mapping[str, Timed]:
            # A check that passed would leave `fix` nothing to do.
            return {
                "check": Contender([self.hostfit, "check", *arguments()], (1, 3)),
                "fix": self.command("fix", *arguments()),
            }

        def project(needs: str, code: str, options: Words) -> Words:
            return [inputs.project_of("project", needs.split(), code), inputs.SLIM, *options]

        def dockerfile(name: str) -> Words:
            return [projects.ALL[name].folder() / "Dockerfile"]

        rows = [Row("fix", "check", _OF_A_SEARCH)]
        for name, case in _BROKEN.items():
            yield Group(f"project, broken: {name}", rows, partial(make, partial(project, *case)))
        for name in _BROKEN_DOCKERFILES:
            yield Group(f"Dockerfile, broken: {name}", rows, partial(make, partial(dockerfile, name)))

    def of_targets(self) -> Iterator[Group]:
        def target(make: Callable[[Path], str | Path], scratch: Path) -> Mapping[str, Words]:
            given, profile = make(scratch), scratch / "saved.hostfit"
            cache.run([self.hostfit, "profile", given, "-o", profile])
            (scratch / "hostfit.toml").write_text('[host]\nglibc = "2.28"\n')
            return {
                "check on it": ["check", wheel_benchmark.wheel_of("msgspec"), "--target", given],
                "profile": ["profile", given, "-o", scratch / "again.hostfit"],
                "diff": ["diff", given, "host"],
                "gate --host": ["gate", "--host", given, f"--policy={scratch}/hostfit.toml"],
                "inspect its profile": ["inspect", profile],
            }

        def releases(earlier: str, _: Path) -> Mapping[str, Words]:
            later = wheel_benchmark.wheel_of(earlier.partition("-")[0].replace("_", "-"))
            return {"check": ["check", later], "diff": ["diff", *wheels.download([earlier]), later]}

        def root(name: str, _: Path) -> Path:
            return pythons.userland_with_python(name).root

        def first_path(kind: Kind, name: str, scratch: Path) -> str | Path:
            return kind.make(scratch, name).paths[0]

        makers: dict[str, Callable[[Path], str | Path]] = {"host": lambda _: "host"}
        makers |= {f"root, {size}: {name}": partial(root, name) for size, name in _ROOTS.items()}
        image = next(kind for kind in inputs.kinds(self.hostfit) if kind.name == "image")
        for size, name in (("small", image.small), ("large", image.large)):
            makers[f"image, {size}: {name}"] = partial(first_path, image, name)
        rows = [
            Row(work, "check on it") for work in ("profile", "diff", "gate --host", "inspect its profile")
        ]
        for title, make in makers.items():
            yield self.commands(title, rows, partial(target, make))
        for size, wheel in _EARLIER_WHEELS.items():
            title = f"two wheels, {size}: {wheel.partition('-')[0]}"
            yield self.commands(title, [Row("diff", "check")], partial(releases, wheel))
        lists = ("targets", "targets rhel:*", "explain", "explain version-missing", "--version")
        rows = [Row(each, "--version") for each in lists[:-1]]
        yield self.commands("none", rows, lambda _: {each: each.split() for each in lists})
