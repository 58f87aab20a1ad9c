"""The command lines that are compared. Every file that they name is a cache entry, which never changes."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from harness import cache
from harness.accuracy import scoreboard
from harness.accuracy.unchanged.comparison import Case
from harness.programs import Revision
from harness.userlands import catalog, cuda_libraries, images, pythons, wheels
from harness.userlands.catalog import Package

# Between them: old and new tags, musl, missing system libraries, ctypes and cffi, Rust and OpenMP.
_QUICK_SCANNED = {"numpy", "pillow", "cryptography", "pyodbc", "orjson", "markupsafe"}
_QUICK = {
    *_QUICK_SCANNED,
    *("opencv-python", "onnxruntime", "lightgbm", "h5py"),
    *("soundfile", "pycryptodome", "psycopg2-binary", "pyzmq", "gevent"),
}
_CPU_PACKAGES = {
    *("numpy", "scipy", "pyarrow", "onnxruntime", "opencv-python-headless", "cryptography", "pillow"),
    *("polars", "faiss-cpu", "ctranslate2", "lightgbm", "blosc2", "rapidfuzz", "orjson", "gmpy2", "torch"),
}
_GATED = {"numpy", "pillow", "cryptography", "lightgbm", "pyodbc", "psycopg2-binary", "onnxruntime", "h5py"}
_IN_EVERY_FORMAT = {"numpy", "pyodbc", "pillow", "lightgbm"}
_BUILT_IN = ("centos:7", "ubuntu:18.04", "rhel:8", "ubuntu:22.04", "debian:13", "alpine:3.20")
_WITH_TREE = ((), ("--format=json", "--tree"))
_POLICIES = {
    "lenient": """
        targets = ["ubuntu:24.04", "debian:13"]
        unknown = "allow"
        allowed-libraries = ["libz.so.1", "libgomp*", "libodbc*"]
        """,
    "strict": """
        targets = ["centos:7", { name = "rhel:9", cpu = "nehalem" }, "alpine:3.20"]
        allowed-libraries = ["libz.so.1"]
        ceilings = { glibc = "2.17", glibcxx = "3.4.19", cxxabi = "1.3.7", cpu = "x86-64" }
        severity = { build-rpath = "error" }
        waivers = [{ rule = "version-missing", target = "centos:7", reason = "it is being retired" }]
        """,
    "host": """
        [host]
        distributions = ["debian:12"]
        glibc = "2.31"
        gcc = "12"
        headers = ["zlib.h"]
        libraries = ["libz.so.1"]
        """,
}


@dataclass(frozen=True)
class Selection:
    revision: Revision
    names: Collection[str]  # none means every package, and the cases that are about no package
    quick: bool

    def wants(self, name: str, is_quick: bool) -> bool:
        return (not self.names or name in self.names) and (is_quick or not self.quick)

    def packages(
        self, among: Collection[str] = catalog.NATIVE, quick: Collection[str] = _QUICK
    ) -> list[Package]:
        return [
            package
            for package in catalog.packages()
            if package.name in among and self.wants(package.name, package.name in quick)
        ]

    def profile(self, userland: str) -> Path:
        """Written by the revision, so that both programs read the same bytes."""

        def capture(path: Path) -> None:
            cache.run(
                [
                    self.revision.program,
                    "profile",
                    _root(userland),
                    "--python",
                    pythons.INTERPRETER,
                    "-o",
                    path,
                ]
            )

        return cache.entry(f"revisions/{self.revision.commit}/profiles/{userland}.profile", capture)


def _root(userland: str) -> Path:
    return pythons.userland_with_python(userland).root


def _title(package: Package) -> str:
    return f"{package.name} ({package.libc})"


def _wheel(package: Package) -> Path:
    return wheels.download([package.own_wheel])[0]


def _imports_of(package: Package) -> list[str]:
    return [f"--import={module}" for module in package.modules]


def _policy(name: str) -> Path:
    text = _POLICIES[name]
    return cache.entry(f"policies/{name}-{cache.digest(text)}.toml", lambda path: path.write_text(text))


def _imports(selection: Selection) -> Iterator[Case]:
    everywhere = list(map(pythons.userland_with_python, scoreboard.USERLANDS))
    for package in selection.packages():
        check = [
            "check",
            str(wheels.site_packages(package)),
            "--ignore-tags",
            f"--python={pythons.INTERPRETER}",
        ]
        targets = {each.name: f"--target={each.root}" for each in everywhere if each.libc == package.libc}
        for name, target in targets.items():
            yield Case(
                f"import {package.name} on {name}", [*check, *_imports_of(package), target], _WITH_TREE
            )
        # One call reads the whole environment once for all targets.
        yield Case(f"all of {_title(package)} on each userland", [*check, *targets.values()], _WITH_TREE)


def _wheels(selection: Selection) -> Iterator[Case]:
    image = images.of(pythons.userland_with_python("debian-12"))
    for package in selection.packages():
        saved = selection.profile("debian-11" if package.libc == "glibc" else "musl-1.2.5")
        targets = [f"--target={target}" for target in (*_BUILT_IN, saved)]
        # Reading an image costs more than checking most wheels.
        if package.name in _IN_EVERY_FORMAT or package.name in catalog.REFERENCE:
            targets.append(f"--target={image}")
        yield Case(f"the wheels of {_title(package)}", ["check", *wheels.download(package.wheels), *targets])
    for package in selection.packages(catalog.REFERENCE, quick={"cryptography"}):
        yield Case(
            f"{_title(package)} on this host", ["check", *wheels.download(package.wheels)], reads_host=True
        )


def _cpu(selection: Selection) -> Iterator[Case]:
    for package in selection.packages(_CPU_PACKAGES, quick={"numpy", "orjson", "rapidfuzz"}):
        userland = pythons.userland_with_python("debian-12" if package.libc == "glibc" else "musl-1.2.5")
        check = [
            "check",
            str(wheels.site_packages(package)),
            "--ignore-tags",
            *pythons.target_options(userland),
        ]
        for cpu in ("core2", "nehalem", "haswell"):
            yield Case(f"import {_title(package)} on {cpu}", [*check, *_imports_of(package), f"--cpu={cpu}"])
        yield Case(
            f"the wheel of {_title(package)} on nehalem",
            ["check", _wheel(package), "--target=debian:13", "--ignore-tags", "--cpu=nehalem"],
        )


def _gpu(selection: Selection) -> Iterator[Case]:
    machines = (("H100", "595"), ("H100", "520"), ("RTX 5090", "580"), ("V100", "575"))
    environments: list[tuple[str, str, Callable[[], Path], str]] = [
        ("torch", "torch cu13", cuda_libraries.torch_cu13, "torch"),
        ("torch", "torch cu121", cuda_libraries.torch_cu121, "torch"),
        ("onnxruntime", "onnxruntime-gpu", cuda_libraries.onnxruntime_gpu, "onnxruntime"),
        ("mxnet", "mxnet-cu112", cuda_libraries.cuda_11, "mxnet"),
        ("xgboost", "xgboost", lambda: wheels.site_packages(catalog.build("xgboost")), "xgboost"),
    ]
    target = pythons.target_options(pythons.userland_with_python("debian-12"))
    for name, title, site, module in environments:
        for gpu, driver in machines:
            if selection.wants(name, is_quick=name != "torch"):
                arguments = ["check", str(site()), *target, f"--gpu={gpu}", f"--driver={driver}"]
                yield Case(f"{title} on {gpu}, driver {driver}", arguments)
        if selection.wants(name, is_quick=title == "torch cu13"):
            arguments = ["check", str(site()), *target, f"--import={module}", "--gpu=A100", "--driver=535"]
            yield Case(f"import {title} on A100, driver 535", arguments)
    for wheel in (*cuda_libraries.CUDA_11, cuda_libraries.CUDNN_9_19, cuda_libraries.ONNXRUNTIME_GPU[0]):
        if selection.wants("", is_quick="runtime_cu11" in wheel or "curand" in wheel):
            (path,) = wheels.download([wheel])
            yield Case(f"inspect {wheel}", ["inspect", path])
            yield Case(f"{wheel} on T4", ["check", path, "--target=rhel:9", "--gpu=T4", "--driver=470"])


def _inspect(selection: Selection) -> Iterator[Case]:
    for package in selection.packages(quick=_QUICK_SCANNED):
        # Decoding all code is the dearest work, and a musl build has much the same code.
        if package.libc == "glibc" or package.name in _QUICK_SCANNED:
            yield Case(_title(package), ["inspect", _wheel(package)])
    for name in scoreboard.USERLANDS:
        if selection.wants("", is_quick=name in ("debian-11", "musl")):
            yield Case(f"the profile of {name}", ["inspect", selection.profile(name)])
    if selection.wants("", is_quick=False):
        yield Case("an image", ["inspect", images.of(pythons.userland_with_python("debian-12"))])


def _audit(selection: Selection) -> Iterator[Case]:
    for package in selection.packages(quick=_QUICK - {"opencv-python", "onnxruntime"}):
        yield Case(_title(package), ["audit", _wheel(package)])


def _gate(selection: Selection) -> Iterator[Case]:
    for package in selection.packages(_GATED, quick={"pillow", "pyodbc", "lightgbm"}):
        for name in ("lenient", "strict"):
            yield Case(f"{_title(package)}, {name}", ["gate", _wheel(package), "--policy", _policy(name)])
        yield Case(f"a first policy for {_title(package)}", ["gate", "--init", _wheel(package)], [()])
    if selection.wants("", is_quick=True):
        for host in (_root("debian-12"), selection.profile("debian-11"), Path("centos:7")):
            yield Case(f"the host {host.name}", ["gate", "--host", host, "--policy", _policy("host")])


def _diff(selection: Selection) -> Iterator[Case]:
    diff = ("diff", "--exit-code")
    if selection.wants("", is_quick=True):
        yield Case("two built-in targets", [*diff, "ubuntu:22.04", "rhel:8"])
        yield Case("two roots", [*diff, _root("debian-13"), _root("debian-11")])
        yield Case("a profile and a built-in target", [*diff, selection.profile("debian-12"), "centos:7"])
        yield Case("every userland", [*diff, *map(selection.profile, scoreboard.USERLANDS)])
    builds: dict[str, list[Path]] = {}
    for package in selection.packages(_QUICK, quick=_QUICK_SCANNED):
        builds.setdefault(package.name, []).append(_wheel(package))
        if package.libc == "glibc":
            hosts = map(selection.profile, ("debian-13", "glibc-2.17"))
            yield Case(
                f"two hosts, for {package.name}", [*diff, *hosts, "--for", wheels.site_packages(package)]
            )
    for name, paths in builds.items():
        if len(paths) == 2:
            yield Case(f"the glibc and musl wheels of {name}", [*diff, *paths])
    if selection.wants("numpy", is_quick=True):
        # mxnet's environment is held to an old NumPy.
        older = wheels.download(each for each in catalog.build("mxnet").wheels if each.startswith("numpy-"))
        yield Case("two releases of numpy", [*diff, *older, _wheel(catalog.build("numpy"))])


def _formats(selection: Selection) -> Iterator[Case]:
    for package in selection.packages(_IN_EVERY_FORMAT, quick={"pyodbc", "lightgbm"}):
        wheel = _wheel(package)
        commands: dict[str, list[str | Path]] = {
            "check": [
                "check",
                wheel,
                "--target=centos:7",
                "--target=debian:12",
                "--ignore-tags",
                "--cpu=core2",
            ],
            "audit": ["audit", wheel],
            "gate": ["gate", wheel, "--policy", _policy("strict")],
        }
        for command, arguments in commands.items():
            for form in (
                "--format=sarif",
                "--format=junit",
                "--format=markdown",
                "--format=html",
                "--verbose",
                "--color=always",
            ):
                yield Case(f"{command} {form} of {_title(package)}", arguments, [[form]])
    if selection.wants("", is_quick=True):
        for form in ("--format=markdown", "--format=html", "--verbose"):
            yield Case(f"diff {form}", ["diff", _root("debian-13"), _root("debian-11")], [[form]])


SUITES: dict[str, Callable[[Selection], Iterator[Case]]] = {
    "imports": _imports,
    "wheels": _wheels,
    "cpu": _cpu,
    "gpu": _gpu,
    "inspect": _inspect,
    "audit": _audit,
    "gate": _gate,
    "diff": _diff,
    "formats": _formats,
}


def select(names: Collection[str], selection: Selection) -> dict[str, list[Case]]:
    """The cases of these suites. Fetches what they need."""
    if unknown := set(selection.names) - catalog.NATIVE:
        raise cache.HarnessError(f"not in packages.toml: {', '.join(sorted(unknown))}")
    suites = {name: cases for name in names if (cases := list(SUITES[name](selection)))}
    if not suites:
        raise cache.HarnessError("no case fits this selection")
    return suites
