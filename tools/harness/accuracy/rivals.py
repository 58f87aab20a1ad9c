"""What people use instead of hostfit: the wheel's tag, `auditwheel show` and `ldd -r`.

Each is given the benefit of the doubt, and sees every wheel of the environment.
"""

import functools
import json
import mmap
import os
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from harness import cache
from harness.accuracy.prediction import Prediction
from harness.userlands import platforms, pythons, real_import, wheels
from harness.userlands.catalog import Package
from harness.userlands.roots import Userland

AUDITWHEEL_CPU_SECONDS = 120
_LAST_IN_LINE = ("nice", "-n", "19")
_TRACE_PROBE = Path(__file__).with_name("trace_probe.py")


def tag(package: Package, userland: Userland) -> Prediction:
    """Fails when an installer would refuse one of the wheels."""
    for wheel in package.wheels:
        if not any(platforms.fits(platform, userland.glibc_version) for platform in platforms.of(wheel)):
            return Prediction("fails", reason=f"{wheel} does not install")
    return Prediction("loads")


def auditwheel(package: Package, userland: Userland) -> Prediction:
    """Fails when a wheel's symbols deserve too new a tag, or no file bears an outside library's name."""
    present = _library_names(userland.root) | _library_names(wheels.environment(package))
    prediction = Prediction("loads")
    native = [wheel for wheel in package.wheels if platforms.of(wheel) != ["any"]]
    for wheel in wheels.download(native):
        report = auditwheel_report(wheel)
        if "error" in report:
            prediction = Prediction("unknown", reason=f"{wheel.name}: {report['error']}")
        elif report.get("pure"):
            continue
        elif not platforms.fits(report["sym_tag"], userland.glibc_version):
            return Prediction("fails", reason=f"{wheel.name} deserves {report['sym_tag']}")
        elif absent := set(report["external_libs"]) - present:
            return Prediction("fails", reason=f"{wheel.name} needs {', '.join(sorted(absent))}")
    return prediction


def ldd(package: Package, userland: Userland) -> Prediction:
    """Fails when the loader's trace of an extension module complains, unless of the interpreter's symbols.

    The interpreter's lib folder is on the library path, as it is through its RPATH in a real import.
    """

    def trace() -> str:
        cache.progress(f"tracing {package.name} on {userland.name}")
        modules = _extension_modules(wheels.environment(package))
        arguments = ["-c", _TRACE_PROBE.read_text(), userland.libc, f"{pythons.PREFIX}/lib", *modules]
        return cache.run(
            [*_LAST_IN_LINE, *real_import.python_command(wheels.environment(package), userland, arguments)]
        ).strip()

    complaint = cache.remembered(f"ldd/{package.key}/{userland.name}", trace)
    return Prediction("fails", reason=complaint) if complaint else Prediction("loads")


def auditwheel_report(wheel: Path) -> Any:
    """The JSON of `auditwheel show`; or else a dictionary with "pure" or "error"."""
    return cache.remembered(f"auditwheel/{wheel.stem}", functools.partial(_audit, wheel))


def _audit(wheel: Path) -> Any:
    cache.progress(f"auditing {wheel.name}")
    with tempfile.TemporaryDirectory() as scratch:
        # With no folders to search, what this machine's own libraries need stays out of the answer.
        show = ["show", "--json", "--allow-pure-python-wheel", "--ldpaths=", str(wheel)]
        limit = ["prlimit", "--core=0", f"--cpu={AUDITWHEEL_CPU_SECONDS}:unlimited"]
        command = [*_LAST_IN_LINE, *limit, *pythons.tool("auditwheel"), *show]
        done = subprocess.run(command, env={**os.environ, "TMPDIR": scratch}, capture_output=True, text=True)
    if done.returncode == -signal.SIGXCPU:
        return {"error": f"no answer in {AUDITWHEEL_CPU_SECONDS} s of CPU"}
    if done.returncode < 0:
        raise cache.HarnessError(f"auditwheel was killed while reading {wheel.name}")
    if "no ELF executable or shared library" in done.stderr:
        return {"pure": True}
    if done.returncode != 0:
        return {"error": (done.stderr.strip() or done.stdout.strip()).rpartition("\n")[2]}
    return json.loads(done.stdout)


@functools.cache
def _library_names(folder: Path) -> frozenset[str]:
    return frozenset(name for _, _, names in os.walk(folder) for name in names if ".so" in name)


@functools.cache
def _extension_modules(environment: Path) -> list[str]:
    """By their paths inside the userland."""
    modules = []
    for path in sorted((environment / pythons.SITE_PACKAGES).rglob("*.so")):
        if path.is_file() and path.stat().st_size > 0:
            with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content:
                if content.find(f"PyInit_{path.name.partition('.')[0]}\0".encode()) >= 0:
                    modules.append(f"{real_import.VENV}/{path.relative_to(environment)}")
    return modules
