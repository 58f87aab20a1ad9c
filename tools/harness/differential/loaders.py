"""Real dynamic loaders, each run in a small private root that hostfit can be pointed at as well."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from harness import cache
from harness.differential.architectures import FOREIGN, X86_64, Architecture
from harness.differential.builder import Elf, build
from harness.differential.scene import SYSTEM, Absent, Entry, Folder, HardLink, Scene, Symlink
from harness.userlands import roots

QEMU_CPUS = {"qemu64": "qemu64", "nehalem": "Nehalem", "haswell": "Haswell", "zen2": "EPYC-Rome"}

_GLIBC_LIBRARIES = ("libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0")
_MUSL_INTERPRETER = "/lib/ld-musl-x86_64.so.1"
_MUSL_PATH_FILE = "/etc/ld-musl-x86_64.path"
_OPENER = "/program"
_EXEC_FAILED = re.compile(r"bwrap: execvp (.*): No such file or directory")
_NOT_FATAL = re.compile(
    r"no version information available|: weak version `|cannot be preloaded|different size in shared object"
    r"|^qemu\S*: "
)


@dataclass(frozen=True)
class Loader:
    name: str
    libc: str  # "glibc" or "musl".
    version: tuple[int, ...]
    template: Path  # A root with the C library and nothing else.
    system_folder: str
    interpreter: str
    architecture: Architecture = X86_64

    def install(self, scene: Scene, root: Path) -> None:
        """Makes `root`, a system of this loader that holds the scene's files."""
        shutil.copytree(self.template, root, symlinks=True, copy_function=os.link)
        for path, entry in scene.files.items():
            self._place(root, path, entry)
        if scene.registered is not None:
            self._register(root, scene.registered.split(), scene.cache_format)
        for path, entry in scene.afterwards.items():
            self._place(root, path, entry)
        if not scene.starts_program:
            libdl = "libdl.so.2 " if self.libc == "glibc" and self.version < (2, 34) else ""
            link = "-pie" if self.libc == "musl" else ""  # musl can open a program, if its address is free.
            self._place(root, _OPENER, Elf(f"{libdl}libc.so.6", program=True, opens=scene.subject, link=link))

    def run(self, scene: Scene, root: Path) -> str | None:
        """Really loads an installed scene. Gives the first error, or None if there is none."""
        command = _enter(root)
        for name, value in scene.env.items():
            command += ["--setenv", name, value]
        if self.architecture != X86_64 or scene.cpu in QEMU_CPUS:
            command += ["--ro-bind", self._qemu, "/qemu", "/qemu"]
            command += ["-cpu", QEMU_CPUS[scene.cpu]] if scene.cpu else []
            command += ["-p", str(scene.page_size)] if scene.page_size else []
        command.append(scene.subject if scene.starts_program else _OPENER)
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=60)
        if done.returncode > 128:
            return signal.strsignal(done.returncode - 128)
        if done.returncode == 0:
            return done.stdout.rstrip("\n") or None
        fatal = [line for line in done.stderr.splitlines() if not _NOT_FATAL.search(line)]
        if not fatal or (fatal[0].startswith("bwrap: ") and not fatal[0].startswith("bwrap: execvp ")):
            raise cache.HarnessError(f"{self.name} could not be run: {done.stderr}")
        if fatal[0].startswith(f"{_OPENER}: "):  # hostfit's stand-in for the opener has no folder.
            return fatal[0].removeprefix("/")
        # execve's ENOENT for a missing interpreter has no text of its own. hostfit quotes bash's.
        return _EXEC_FAILED.sub(r"\1: cannot execute: required file not found", fatal[0])

    def loads(self, scene: Scene) -> bool:
        with tempfile.TemporaryDirectory(dir=self.template.parent) as scratch:
            self.install(scene, Path(scratch, "root"))
            return self.run(scene, Path(scratch, "root")) is None

    @property
    def can_set_page_size(self) -> bool:
        """qemu-user ignores its option for that from version 9."""
        if self.architecture == X86_64:
            return False
        return bool(re.search(r"version [0-8]\.", cache.run([self._qemu, "--version"])))

    @property
    def _qemu(self) -> str:
        return f"/usr/bin/qemu-{self.architecture.qemu}-static"

    def _place(self, root: Path, inside: str, entry: Entry) -> None:
        path = _under(root, inside.replace(SYSTEM, self.system_folder))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # It may be a hard link to the template's file.
        match entry:
            case Elf():
                path.write_bytes(build(entry, self.architecture, self.interpreter))
                path.chmod(0o755)
            case bytes():
                path.write_bytes(entry)
            case Symlink(target):
                path.symlink_to(target.replace(SYSTEM, self.system_folder))
            case HardLink(target):
                path.hardlink_to(_under(root, target))
            case Folder():
                path.mkdir()
            case Absent():
                pass

    def _register(self, root: Path, folders: list[str], cache_format: str | None) -> None:
        listing = "".join(f"{folder}\n" for folder in folders).encode()
        if self.libc == "musl":
            self._place(root, _MUSL_PATH_FILE, listing + self.system_folder.encode())
        else:
            self._place(root, "/etc/ld.so.conf", listing)
            cache.run(
                [*_enter(root), "/sbin/ldconfig", "-X", *(["-c", cache_format] if cache_format else [])]
            )


def obstacle() -> str | None:
    """Why this machine cannot enter a private root, if it cannot."""
    try:
        cache.run([*_enter(Path("/")), "/bin/true"])
    except cache.HarnessError as error:
        return f"cannot enter a private root: {error}"
    return None


def prepare(name: str, scratch: Path) -> Loader:
    """`glibc` or `musl` of this machine, Debian's cross glibc for an architecture, or a userland's loader."""
    template = scratch / name
    for folder in ("etc", "proc"):
        (template / folder).mkdir(parents=True)
    if name in FOREIGN:
        return _cross_glibc(FOREIGN[name], template)
    if name == "musl":
        return _musl(template)
    return _glibc(name, Path("/") if name == "glibc" else roots.fetch(name).root, template)


def _glibc(name: str, source: Path, template: Path) -> Loader:
    debian = (source / "lib" / X86_64.multiarch).is_dir()
    folder = f"/lib/{X86_64.multiarch}" if debian else "/lib64"
    for path in (X86_64.interpreter, "/sbin/ldconfig", *(f"{folder}/{each}" for each in _GLIBC_LIBRARIES)):
        _mirror(source, template, path)
    version = _glibc_version(_mirror(source, template, f"{folder}/libc.so.6"))
    return Loader(name, "glibc", version, template, folder, X86_64.interpreter)


def _musl(template: Path) -> Loader:
    _mirror(Path("/"), template, _MUSL_PATH_FILE)
    libc = _mirror(Path("/"), template, _MUSL_INTERPRETER)
    version = _version(rb"\0(1\.\d\.\d+)\0", libc)
    return Loader("musl", "musl", version, template, "/lib/x86_64-linux-musl", _MUSL_INTERPRETER)


def _cross_glibc(architecture: Architecture, template: Path) -> Loader:
    """Lays the files out as they would be on a Debian system of that architecture."""
    folder = f"/lib/{architecture.multiarch}"
    interpreter = _under(template, architecture.interpreter)
    _under(template, folder).mkdir(parents=True)
    for name in (interpreter.name, *_GLIBC_LIBRARIES):
        shutil.copy(f"/usr/{architecture.triplet}/lib/{name}", _under(template, folder))
    interpreter.parent.mkdir(exist_ok=True)
    interpreter.symlink_to(f"{folder}/{interpreter.name}")
    version = _glibc_version(_under(template, f"{folder}/libc.so.6"))
    return Loader(
        architecture.name, "glibc", version, template, folder, architecture.interpreter, architecture
    )


def _glibc_version(libc: Path) -> tuple[int, ...]:
    return _version(rb"release version (\d+\.\d+)", libc)


def _version(pattern: bytes, libc: Path) -> tuple[int, ...]:
    found = re.search(pattern, libc.read_bytes())
    if not found:
        raise cache.HarnessError(f"{libc} does not state its version")
    return tuple(int(part) for part in found[1].split(b"."))


def _mirror(source: Path, root: Path, inside: str) -> Path:
    """Copies one file from root to root with every symlink on the way to it, and gives the copy."""
    reached = "/"
    remaining = list(PurePosixPath(inside).parts)
    while remaining:
        step = os.path.normpath(PurePosixPath(reached, remaining.pop(0)))
        original, copy = _under(source, step), _under(root, step)
        if original.is_symlink():
            if not copy.is_symlink():
                copy.symlink_to(original.readlink())
            remaining[:0] = original.readlink().parts
            continue
        if original.is_dir():
            copy.mkdir(exist_ok=True)
        else:
            shutil.copy(original, copy)
        reached = step
    return _under(root, reached)


def _under(root: Path, inside: str) -> Path:
    return root / inside.lstrip("/")


def _enter(root: Path) -> list[str]:
    # Both loaders read /proc/self/exe to find a program's $ORIGIN.
    return ["bwrap", "--bind", str(root), "/", "--bind", "/proc", "/proc", "--chdir", "/", "--clearenv"]
