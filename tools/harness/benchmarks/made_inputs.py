"""Inputs that are made to a size: how a check grows with them is a row of `tools/bench table`."""

from collections.abc import Callable, Sequence
from pathlib import Path

from harness import cache
from harness.userlands import host_root
from wheel_writer import write_wheel


def growths(hostfit: Path) -> dict[str, tuple[int, Callable[[Path, int], Sequence[str | Path]]]]:
    """By what is counted: a usual count, and what makes the arguments of a check in a scratch folder."""

    def targets(scratch: Path, count: int) -> list[str | Path]:
        return [small_library(scratch), "--target", _many_profiles(hostfit, scratch, count)]

    return {
        "files": (2000, lambda scratch, count: [_many_files(scratch, count)]),
        "chained libraries": (100, lambda scratch, count: [_chain_of_libraries(scratch, count)]),
        "wheels": (100, lambda scratch, count: [_many_wheels(scratch, count)]),
        "symbols": (20_000, lambda scratch, count: [_many_symbols(scratch, count)]),
        "targets": (50, targets),
    }


def small_library(scratch: Path) -> Path:
    return _library(scratch / "small.so", "int puts(); int f(void) { return puts(0); }")


def fifty_targets(hostfit: Path) -> list[str]:
    listing = cache.run([hostfit, "targets", "*:*"]).splitlines()
    return [f"--target={line.split()[0]}" for line in listing[1:51]]


def _library(path: Path, source: str, *flags: str | Path, language: str = "c") -> Path:
    path.with_suffix(".txt").write_text(source)
    cache.run(
        ["cc", "-shared", "-fPIC", "-x", language, path.with_suffix(".txt"), "-x", "none", *flags, "-o", path]
    )
    return path


def _many_files(scratch: Path, count: int) -> Path:
    """A package that imports all of its modules, of which one in twenty is native."""
    native = _library(
        scratch / "native.so", "void *PyInit_native(void) { return PyInit_native; }"
    ).read_bytes()
    files = {"pkg/__init__.py": "".join(f"from . import p{part}\n" for part in range(count // 20)).encode()}
    for part in range(count // 20):
        files[f"pkg/p{part}/__init__.py"] = b"from . import native" + b"".join(
            b", m%d" % each for each in range(18)
        )
        files[f"pkg/p{part}/native.so"] = native
        files |= {f"pkg/p{part}/m{each}.py": b"import os\ndef f(): return os.sep\n" for each in range(18)}
    return write_wheel(scratch / f"pkg-{count}-py3-none-any.whl", files)


def _chain_of_libraries(scratch: Path, count: int) -> Path:
    needed = _library(scratch / "libnext0000.so", "int x;", "-nostdlib", "-Wl,-soname,libnext0000.so")
    flags = ["-nostdlib", "-Wl,--no-as-needed,-rpath,$ORIGIN,-soname,libthis0000.so"]
    link = _library(scratch / "libthis0000.so", "int y;", *flags, needed).read_bytes()
    folder = scratch / f"chain{count}"
    folder.mkdir()
    for number in range(count):
        renamed = link.replace(b"libthis0000", b"liblink%04d" % number)
        renamed = renamed.replace(b"libnext0000", b"liblink%04d" % min(number + 1, count - 1))
        (folder / f"liblink{number:04}.so").write_bytes(renamed)
    return folder


def _many_wheels(scratch: Path, count: int) -> Path:
    native = _library(
        scratch / "native.so", "void *PyInit_native(void) { return PyInit_native; }"
    ).read_bytes()
    folder = scratch / f"wheels{count}"
    folder.mkdir()
    for number in range(count):
        files = {f"p{number}/__init__.py": b"from . import native", f"p{number}/native.so": native}
        write_wheel(folder / f"p{number}-1-py3-none-any.whl", files)
    return folder


def _many_symbols(scratch: Path, count: int) -> Path:
    names = [f"symbol_{number}" for number in range(count)]
    start = '.section .note.GNU-stack,""\n.data\n'
    defined = start + "".join(f".globl {name}\n{name}: .byte 0\n" for name in names)
    provider = _library(scratch / f"libprovider{count}.so", defined, language="assembler")
    used = start + "".join(f".quad {name}\n" for name in names)
    return _library(scratch / f"libuser{count}.so", used, provider, language="assembler")


def _many_profiles(hostfit: Path, scratch: Path, count: int) -> Path:
    """Of a root with this machine's C library. Each has its own environment, so that none shares a result."""
    root, nodes = host_root.make(scratch / "root"), scratch / f"nodes{count}"
    nodes.mkdir()
    for node in range(count):
        cache.run(
            [hostfit, "profile", root, f"--env=LD_LIBRARY_PATH=/node{node}", "-o", nodes / f"{node}.profile"]
        )
    return nodes
