"""The ground truth: what happens when a package is really imported."""

import json
import re
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from harness import cache
from harness.userlands import catalog, pythons, wheels
from harness.userlands.roots import Userland

VENV = "/venv"
HOST_PYTHON = "/usr/bin/python3.11"
_PROBE = Path(__file__).with_name("import_probe.py")
_TIMEOUT_SECONDS = 900
_BASE_FLAGS = "fpu tsc cx8 cmov mmx fxsr sse sse2 syscall nx lm"
# GCC's names, and the kernel's.
_FLAGS = {
    "sse3": "pni",
    "sse4.1": "sse4_1",
    "sse4.2": "sse4_2",
    "bmi": "bmi1",
    "lzcnt": "abm",
    "cmpxchg16b": "cx16",
}
_FLAGS |= {
    name: name for name in ("ssse3", "popcnt", "aes", "xsave", "avx", "avx2", "fma", "f16c", "bmi2", "movbe")
}

# Errors of a dlopen that the probe does not see: cffi's, or one made by native code.
_LOADER_LINE = re.compile(
    r"[^\s'\"]+: version `[^']+' not found \(required by [^)]+\)"
    r"|[^\s'\"]+: cannot (open shared object file|enable executable stack)[\w ]*: [\w ]+"
    r"|[^\s'\"]+: cannot allocate memory in static TLS block"
    r"|[^\s'\"]+: undefined symbol: \w+(, version [\w.]+)?"
    r"|Error (loading shared library|relocating) [^\n'\"]+"
)


@dataclass(frozen=True)
class Truth:
    # A "loader" failure is an error of the dynamic loader, or a death by signal. Any other is "python".
    outcome: Literal["loads", "loader", "python"]
    # The loader's errors that the failure shows, spelled as hostfit spells them.
    loader_lines: tuple[str, ...] = ()
    summary: str = "imports"
    # The native files that a successful import added to the process, by their real paths.
    loaded: tuple[str, ...] = ()
    # Of the exception that escaped, and of its causes.
    messages: tuple[str, ...] = ()

    def __str__(self) -> str:
        return ", then ".join(self.loader_lines) or self.summary


def python_command(
    environment: Path, userland: Userland, arguments: Sequence[str], qemu_cpu: str = ""
) -> list[str]:
    """Runs the interpreter of a venv with those packages, inside the userland, perhaps under qemu-user."""
    bytecode = cache.entry(f"bytecode/{userland.libc}", Path.mkdir)
    binds = {
        cache.entry("environments/empty-venv", make_venv): VENV,
        environment / "lib": f"{VENV}/lib",
        bytecode: "/bytecode",
    }
    env = {"HOME": "/tmp", "PATH": "/usr/bin:/bin", "PYTHONPYCACHEPREFIX": "/bytecode"}
    emulator = []
    if qemu_cpu:
        binds[Path("/usr/bin/qemu-x86_64-static")] = "/qemu"
        binds[_cpuinfo_of(qemu_cpu)] = "/proc/cpuinfo"
        emulator = ["/qemu", "-cpu", qemu_cpu]
    return userland.command([*emulator, f"{VENV}/bin/python", *arguments], binds, env, cwd="/tmp")


def _cpuinfo_of(model: str) -> Path:
    """qemu-user shows this machine's, which would lead Arrow and the like to code that the model lacks."""

    def make(path: Path) -> None:
        tests = "".join(
            f'if (__builtin_cpu_supports("{name}")) puts("{flag}");' for name, flag in _FLAGS.items()
        )
        source = path.with_suffix(".c")
        source.write_text(f"#include <stdio.h>\nint main(void) {{ {tests} }}")
        cache.run(["gcc", source, "-o", path])
        source.unlink()
        flags = " ".join(cache.run(["qemu-x86_64-static", "-cpu", model, path]).split())
        path.unlink()
        path.write_text(
            re.sub(r"(?m)^(flags\s*:).*", rf"\1 {_BASE_FLAGS} {flags}", Path("/proc/cpuinfo").read_text())
        )

    return cache.entry(f"cpuinfo/{cache.digest(model)}", make)


def in_userland(package: catalog.Package, userland: Userland, qemu_cpu: str = "") -> Truth:
    truth = of_modules(package.modules, package.key, lambda: wheels.environment(package), userland, qemu_cpu)
    # qemu shows the program a map of its own making.
    if package.name in catalog.NATIVE and truth.outcome == "loads" and not truth.loaded and not qemu_cpu:
        raise cache.HarnessError(f"importing {' '.join(package.modules)} loads no native code")
    return truth


def of_modules(
    modules: Sequence[str], key: str, environment: Callable[[], Path], userland: Userland, qemu_cpu: str = ""
) -> Truth:
    """`key` names the environment, which is made only if the result is not cached."""
    machine = f"{userland.name}+{qemu_cpu}+cpuinfo" if qemu_cpu else userland.name

    def observe() -> dict[str, Any]:
        cache.progress(f"importing {' '.join(modules)} of {key} on {machine}")
        arguments = ["-c", _PROBE.read_text(), *modules]
        return _observe(python_command(environment(), userland, arguments, qemu_cpu))

    record = cache.remembered(f"imports/{key}/{'+'.join(modules)}@{machine}", observe)
    return _interpret(record, f"{VENV}/{pythons.SITE_PACKAGES}/")


def on_host(package: catalog.Package) -> Truth:
    """Never cached, since the host changes."""
    site_packages = wheels.site_packages(package)
    env = {"PYTHONPATH": str(site_packages), "PYTHONPYCACHEPREFIX": str(cache.directory() / "bytecode/host")}
    record = _observe([HOST_PYTHON, "-S", "-P", "-c", _PROBE.read_text(), *package.modules], env)
    return _interpret(record, f"{site_packages}/")


def make_venv(venv: Path) -> None:
    (venv / "lib").mkdir(parents=True, exist_ok=True)
    (venv / "bin").mkdir(exist_ok=True)
    (venv / "bin/python").symlink_to(pythons.INTERPRETER)
    (venv / "pyvenv.cfg").write_text(f"home = {pythons.PREFIX}/bin\ninclude-system-site-packages = false\n")


def _observe(command: list[str], env: Mapping[str, str] | None = None) -> dict[str, Any]:
    done = subprocess.run(
        command,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=_TIMEOUT_SECONDS,
    )
    if done.stdout:
        return {**json.loads(done.stdout), "stderr": done.stderr[-2000:]}
    if done.stderr.startswith("bwrap:"):
        raise cache.HarnessError(done.stderr.strip())
    status = 128 - done.returncode if done.returncode < 0 else done.returncode
    if status - 128 in (signal.SIGKILL, signal.SIGTERM, signal.SIGINT):
        raise cache.HarnessError("an import was killed from outside")
    return {"status": status, "stderr": done.stderr[-2000:]}


def _interpret(record: Mapping[str, Any], site_packages: str) -> Truth:
    if "status" in record:
        last_words = record["stderr"].strip().rpartition("\n")[2]
        if record["status"] > 128:
            lines = [str(signal.strsignal(record["status"] - 128))]
        else:
            lines = [last_words] if _LOADER_LINE.search(last_words) else []
        summary = f"exit status {record['status']}: {last_words}"
    elif record["exceptions"]:
        lines = _escaped_loader_lines(record)
        escaped = record["exceptions"][0]
        summary = f"{escaped['type']}: {' '.join(escaped['message'].split())}"
    else:
        return Truth("loads", loaded=tuple(path.removeprefix(site_packages) for path in record["mapped"]))
    relative = tuple(dict.fromkeys(line.replace(site_packages, "") for line in lines))
    messages = tuple(link["message"].replace(site_packages, "") for link in record.get("exceptions", []))
    outcome: Literal["loader", "python"] = "loader" if lines else "python"
    return Truth(outcome, relative, summary.replace(site_packages, ""), messages=messages)


def _escaped_loader_lines(record: Mapping[str, Any]) -> list[str]:
    # Some packages quote the loader's line inside their own message, by str or by repr.
    text = "\n".join(link["message"] for link in record["exceptions"]).replace("\\'", "'")
    # NumPy's import_array() prints the cause, and raises an error that does not mention it.
    recorded = [line for line in record["loader_errors"] if line in text or line in record["stderr"]]
    return recorded or [match[0] for match in _LOADER_LINE.finditer(text)]
