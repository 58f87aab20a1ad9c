"""`tools/accuracy conda`: conda environments, really created and imported inside real roots.

The installers run inside each root too, so that they see its glibc, and nothing is overridden for them.
"""

import os
import re
import shutil
import ssl
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from importlib.metadata import distributions
from pathlib import Path
from typing import Literal

from harness import cache, markdown
from harness.accuracy import prediction
from harness.userlands import roots
from harness.userlands.roots import Userland

USERLANDS = ("glibc-2.17", "debian-12")
_TOOLS = ("micromamba=2.9.0", "pixi=0.69.0", "conda-lock=4.0.2", "bash", "coreutils")
_TIMEOUT_SECONDS = 1200
# What is not the environment's fault must not count as its failure.
_REFUSAL = re.compile(
    r"Could not solve|No matching distribution|not a supported wheel|virtual package|not compatible"
    r"|is incompatible|requires a different"
)

Form = Literal["environment.yml", "explicit.txt", "conda-lock.yml", "pixi.lock"]


@dataclass(frozen=True)
class Case:
    form: Form
    conda: str
    pip: str
    imports: str
    program: str = ""  # that must start too


CASES = {
    "science": Case("environment.yml", "python=3.12 numpy scipy", "", "scipy.linalg scipy.sparse"),
    "maps": Case("environment.yml", "python=3.11 rtree shapely", "", "rtree shapely"),
    "service": Case(
        "environment.yml", "python=3.13 psycopg2 pyyaml", "orjson fastapi", "psycopg2 yaml orjson fastapi"
    ),
    "magic": Case("environment.yml", "python=3.12 libmagic", "python-magic", "magic"),
    "barcodes": Case("environment.yml", "python=3.12 pillow", "pyzbar", "PIL.Image pyzbar.pyzbar"),
    "vision": Case("environment.yml", "python=3.12 numpy", "opencv-python==4.10.0.84", "cv2"),
    "vision-gl": Case(
        "environment.yml", "python=3.12 numpy libgl libglib", "opencv-python==4.10.0.84", "cv2"
    ),
    "old-pandas": Case("environment.yml", "python=3.11 numpy=2", "pandas==2.0.3", "pandas"),
    "node": Case("environment.yml", "python=3.12 nodejs=24 tornado", "", "tornado.web", "node"),
    "inference": Case("environment.yml", "python=3.12 numpy", "onnxruntime==1.20.1", "onnxruntime"),
    "node-locked": Case("explicit.txt", "nodejs=24", "", "", "node"),
    "hexagons": Case("explicit.txt", "python=3.12 h3-py=4.4.1", "", "h3"),
    "markup": Case("explicit.txt", "python=3.10 lxml h5py", "", "lxml.etree h5py"),
    "tables": Case("conda-lock.yml", "python=3.12 pandas", "msgspec", "pandas msgspec"),
    "crypto": Case("pixi.lock", "python=3.13 cryptography", "regex", "cryptography.fernet regex"),
    "node-pixi": Case("pixi.lock", "python=3.12 nodejs=24 pyyaml", "", "yaml", "node"),
}


@dataclass(frozen=True)
class Truth:
    stage: Literal["loads", "install", "import"]
    error: str = ""
    packages: frozenset[tuple[str, str]] = frozenset()


def run(names: Sequence[str], hostfit: Path) -> int:
    """Prints each disagreement, and the table. Returns 1 if there is one."""
    rows, wrong = [], 0
    for name in names:
        case = CASES[name]
        project = cache.entry(
            f"conda-projects/{name}-{cache.digest(case, _TOOLS)}", partial(_write_project, case)
        )
        cells = []
        for userland in map(roots.fetch, USERLANDS):
            truth = _todays_truth(case, project, userland)
            problems = _disagreements(case, project, userland, truth, hostfit)
            for problem in problems:
                print(f"{name} on {userland.name}: really {truth.stage} {truth.error}\n  {problem}")
            wrong += bool(problems)
            cells.append(
                ("loads" if truth.stage == "loads" else f"fails at {truth.stage}")
                + (" (differs)" if problems else "")
            )
        rows.append([name, case.form, *cells])
    print(markdown.table(["Environment", "Form", *USERLANDS], rows), end="")
    print(f"\n{2 * len(rows) - wrong} of {2 * len(rows)} agree")
    return 1 if wrong else 0


def _disagreements(case: Case, project: Path, userland: Userland, truth: Truth, hostfit: Path) -> list[str]:
    arguments = [str(project / case.form), "--target", str(userland.root)]
    problems = []
    imports = [f"--import={module}" for module in case.imports.split()]
    for asked in [imports, []] if imports else [[]]:
        predicted = prediction.ask_hostfit(hostfit, [*arguments, *asked])
        if predicted.verdict != ("loads" if truth.stage == "loads" else "fails"):
            problems.append(f"{predicted}\n  reproduce: {predicted.command}")
        elif truth.stage != "loads" and predicted.fails_at_install != (truth.stage == "install"):
            problems.append(f"at another stage: {predicted}\n  reproduce: {predicted.command}")
        elif truth.stage != "install" and (differing := _normal(predicted.packages) ^ truth.packages):
            problems.append(f"other packages: {sorted(differing)}\n  reproduce: {predicted.command}")
    return problems


def _normal(packages: Sequence[tuple[str, str]]) -> frozenset[tuple[str, str]]:
    return frozenset((re.sub(r"[-_.]+", "-", name).lower(), version) for name, version in packages)


def _environment_file(case: Case) -> str:
    lines = ["name: case", "channels: [conda-forge, nodefaults]", "dependencies:"]
    lines += [f"  - {spec}" for spec in case.conda.split()]
    if case.pip:
        lines += ["  - pip", "  - pip:", *(f"      - {spec}" for spec in case.pip.split())]
    return "\n".join(lines) + "\n"


def _pixi_manifest(case: Case) -> str:
    # With a map of its own, pixi asks no service which PyPI names conda's packages have.
    lines = ["[workspace]", 'channels = ["conda-forge"]', 'platforms = ["linux-64"]']
    lines += ['conda-pypi-map = { conda-forge = "names.json" }', "[dependencies]"]
    for name, _, version in (spec.partition("=") for spec in case.conda.split()):
        lines.append(f'{name} = "{version + ".*" if version else "*"}"')
    return "\n".join([*lines, "[pypi-dependencies]", *(f'{name} = "*"' for name in case.pip.split())]) + "\n"


def _write_project(case: Case, project: Path) -> None:
    """Locks are written on the newest root, as a developer would."""
    project.mkdir()
    (project / "names.json").write_text("{}")
    if case.form == "pixi.lock":
        (project / "pixi.toml").write_text(_pixi_manifest(case))
    else:
        (project / "environment.yml").write_text(_environment_file(case))
    scripts = {
        "explicit.txt": "micromamba create -qy -p /tmp/env -f environment.yml"
        " && micromamba env export -p /tmp/env --explicit --md5 >explicit.txt",
        "conda-lock.yml": "conda-lock lock --conda /tools/bin/micromamba -p linux-64 -f environment.yml"
        " --pypi_to_conda_lookup_file file:///work/names.json",
        "pixi.lock": "pixi lock",
    }
    if case.form in scripts:
        done = _with_tools(scripts[case.form], project, roots.fetch(USERLANDS[-1]))
        if done.returncode != 0:
            raise cache.HarnessError(f"could not write {case.form}:\n{done.stdout[-3000:]}")


def _todays_truth(case: Case, project: Path, userland: Userland) -> Truth:
    """Indexes change, so an older one would be of other packages."""

    def observe() -> list[object]:
        cache.progress(f"creating {project.name} on {userland.name}")
        truth = _really(case, project, userland)
        return [truth.stage, truth.error, sorted(truth.packages)]

    stage, error, packages = cache.remembered(
        f"conda-projects/{date.today()}/{project.name}@{userland.name}", observe
    )
    return Truth(stage, error, _normal(packages))


def _really(case: Case, project: Path, userland: Userland) -> Truth:
    script, prefix = {
        "conda-lock.yml": ("conda-lock install --conda /tools/bin/micromamba -p /work/env", "env"),
        "pixi.lock": ("pixi install --frozen", ".pixi/envs/default"),
    }.get(case.form, (f"micromamba create -y -p /work/env -f {case.form}", "env"))
    with tempfile.TemporaryDirectory(dir=cache.directory()) as scratch:
        work = Path(shutil.copytree(project, Path(scratch, "work")))
        done = _with_tools(script, work, userland)
        if done.returncode != 0:
            refusal = _REFUSAL.search(" ".join(done.stdout.split()))
            if refusal is None:
                raise cache.HarnessError(f"`{script}` failed on {userland.name}:\n{done.stdout[-3000:]}")
            return Truth("install", refusal.string[refusal.start() :][:300])
        sites = sorted({str(site.resolve()) for site in work.glob(f"{prefix}/lib/python3*/site-packages")})
        packages = _normal([(each.name, each.version) for each in distributions(path=sites)])
        starts = [["python", "-c", "import " + ", ".join(case.imports.split())]] if case.imports else []
        for program, *arguments in starts + ([[case.program, "--version"]] if case.program else []):
            argv = [f"/work/{prefix}/bin/{program}", *arguments]
            done = _run(userland.command(argv, {work: "/work"}, {"HOME": "/tmp", "PATH": "/usr/bin:/bin"}))
            if done.returncode != 0:
                return Truth("import", done.stdout.strip().rpartition("\n")[2], packages)
    return Truth("loads", "", packages)


def _with_tools(script: str, work: Path, userland: Userland) -> subprocess.CompletedProcess[str]:
    """Runs a script in /work, in a copy of the root that can reach the indexes and has a shell."""

    def make_tools(prefix: Path) -> None:
        cache.conda_create(prefix, _TOOLS, "--relocate-prefix", "/tools", "--no-pyc", glibc="2.17")

    def make_root(root: Path) -> None:
        cache.link_tree(userland.root, root)
        for name in ("resolv.conf", "hosts"):
            (root / "etc" / name).unlink(missing_ok=True)
            shutil.copy(f"/etc/{name}", root / "etc")
        for name in ("bin/sh", "bin/bash", "usr/bin/env"):
            if not (root / name).is_symlink() and not (root / name).exists():
                (root / name).parent.mkdir(exist_ok=True)
                (root / name).symlink_to(f"/tools/bin/{Path(name).name}")

    binds = {
        cache.entry(f"tools/conda-{cache.digest(_TOOLS)}", make_tools): "/tools",
        cache.entry("conda-projects/home", Path.mkdir): "/cache",
        work: "/work",
    }
    env = {name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")}
    env |= {
        "HOME": "/cache",
        "PATH": "/tools/bin:/usr/bin:/bin",
        "MAMBA_ROOT_PREFIX": "/cache/mamba",
        "PYTHONUTF8": "1",
    }
    # hostfit builds nothing, so neither may pip.
    env |= {"PIP_ONLY_BINARY": ":all:"}
    if certificates := ssl.get_default_verify_paths().cafile:
        binds[Path(certificates).resolve()] = "/certificates"
        env |= dict.fromkeys(("SSL_CERT_FILE", "MAMBA_SSL_VERIFY", "REQUESTS_CA_BUNDLE"), "/certificates")
    online = replace(userland, root=cache.entry(f"userlands/{userland.name}+network", make_root))
    command = online.command(["/tools/bin/bash", "-c", script], binds, env, cwd="/work")
    return _run([word for word in command if word != "--unshare-net"])


def _run(command: Sequence[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        timeout=_TIMEOUT_SECONDS,
    )
