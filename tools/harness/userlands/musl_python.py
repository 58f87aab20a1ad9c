"""CPython 3.11 for musl, built from Debian's source packages, since no one publishes it as a package."""

import shutil
import tempfile
from pathlib import Path

from harness import cache
from harness.userlands import private_apt

_SUITE = "bookworm"  # the Debian release that has Python 3.11
_TRIPLET = "x86_64-linux-musl"
_CTYPES_SOURCES = ("_ctypes", "callbacks", "callproc", "stgdict", "cfield")

# musl-gcc hides the kernel's headers, and names glibc's triplet, which would end up in the module suffix.
_COMPILER = """#!/bin/sh
case "$1" in *-print-multiarch) exit 0 ;; esac
exec musl-gcc -isystem {stage}/include -L{stage}/lib "$@"
"""


def build(prefix: Path) -> None:
    """Makes a relocatable prefix with zlib and ctypes, and without the other optional modules."""
    cache.progress("building CPython for musl")
    with tempfile.TemporaryDirectory(dir=prefix.parent, prefix=".") as name:
        scratch = Path(name)
        stage = scratch / "stage"
        compiler = _make_compiler(stage)
        python, zlib, libffi = _unpack_sources(["python3.11", "zlib", "libffi"], scratch)
        tools = ["env", f"CC={compiler}", "CFLAGS=-O0 -fPIC", f"PKG_CONFIG_LIBDIR={stage}/lib/pkgconfig"]

        cache.run([*tools, "./configure", f"--prefix={stage}"], cwd=zlib)
        cache.run(["make", "install"], cwd=zlib)
        static = ["--disable-shared", "--disable-docs", "--disable-multi-os-directory"]
        cache.run([*tools, "./configure", f"--prefix={stage}", *static], cwd=libffi)
        cache.run(["make", "install"], cwd=libffi)
        _compile_python(python, tools)
        _install(python, stage, prefix)


def _make_compiler(stage: Path) -> Path:
    (stage / "include").mkdir(parents=True)
    for headers in ("linux", "asm-generic", "x86_64-linux-gnu/asm"):
        (stage / "include" / Path(headers).name).symlink_to(f"/usr/include/{headers}")
    compiler = stage / "musl-cc"
    compiler.write_text(_COMPILER.format(stage=stage))
    compiler.chmod(0o755)
    return compiler


def _unpack_sources(packages: list[str], scratch: Path) -> list[Path]:
    """Upstream's sources, from this machine's Debian mirror."""
    apt = private_apt.command(scratch, "deb-src", _SUITE, "main")
    cache.run([*apt, "source", "--download-only", *packages], cwd=scratch)
    for package in packages:
        (scratch / package).mkdir()
        archive = min(scratch.glob(f"{package}_*.orig.tar.*"))  # its signature sorts after it
        cache.run(["tar", "--extract", "--strip-components=1", "--file", archive], cwd=scratch / package)
    return [scratch / package for package in packages]


def _compile_python(source: Path, tools: list[str]) -> None:
    options = [f"--build={_TRIPLET}", "--disable-test-modules", "OPT=-DNDEBUG -fwrapv"]
    cache.run([*tools, "./configure", *options, r"LDFLAGS=-Wl,-rpath,'$$ORIGIN/../lib'"], cwd=source)
    # Naming the modules keeps setup.py out of the build. It would mix in glibc's headers.
    ctypes = " ".join(["_ctypes", *(f"_ctypes/{name}.c" for name in _CTYPES_SOURCES), "-lffi"])
    closures = "-DHAVE_FFI_PREP_CIF_VAR -DHAVE_FFI_PREP_CLOSURE_LOC -DHAVE_FFI_CLOSURE_ALLOC"
    modules = (source / "Modules/Setup.stdlib").read_text()
    (source / "Modules/Setup.local").write_text(f"{modules}\n*shared*\n{ctypes} {closures}\n")
    cache.run(["make", "Makefile"], cwd=source)
    cache.run(["make", "-j2", "python", "oldsharedmods"], cwd=source)


def _install(source: Path, stage: Path, prefix: Path) -> None:
    library = prefix / "lib/python3.11"
    shutil.copytree(source / "Lib", library, ignore=shutil.ignore_patterns("test", "__pycache__"))
    (library / "lib-dynload").mkdir()
    for module in source.glob("Modules/*.so"):
        shutil.copy(module, library / "lib-dynload")
    shutil.copy(next(source.glob("build/lib.*/_sysconfigdata_*.py")), library)
    shutil.copy(stage / "lib/libz.so.1", prefix / "lib")
    (prefix / "bin").mkdir()
    shutil.copy(source / "python", prefix / "bin/python3.11")
