"""Turns a one-line description of a library or program into a real ELF file, through `as` and `ld`.

The files use no start files and no real C library, so the same bytes load under every glibc and under musl.
"""

import os
import re
import tempfile
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from harness import cache
from harness.differential import edits
from harness.differential.architectures import X86_64, Architecture


@dataclass(frozen=True)
class Elf:
    """A shared library, or a program. Lists are words in a string.

    A definition is `[KIND:]name[@VERSION|@@VERSION]`, a function unless KIND is one of `_KINDS`.
    A reference is `[FILE:]name[@VERSION][?]`. It is weak with `?`, and its version is asked of FILE, by
    default the first needed library.
    """

    needs: str = ""
    soname: str | None = None
    rpath: str | None = None
    runpath: str | None = None
    defines: str = ""
    versions: str = ""  # Versions to define first, in this order, even if no symbol has them.
    calls: str = ""  # References through the PLT.
    reads: str = ""  # References by data relocations.
    tls: str = ""  # Thread-local variables to define, as `name:size[:alignment]`.
    initial_exec: str = ""  # Thread-local variables to refer to.
    code: str = ""
    link: str = ""  # More options for ld.
    edit: edits.Edit | None = None
    program: bool = False  # Exits with 0 once started, without making any of `calls`.
    opens: str | None = None  # Makes the program dlopen this path and print dlerror.
    interpreter: str | None = None
    architecture: Architecture | None = None


# Deleting what ld has just written to a disk takes longer than the linking.
_IN_MEMORY = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
_KINDS = {
    "": ".text; .globl {0}; .type {0}, %function",
    "weak": ".text; .weak {0}; .type {0}, %function",
    "hidden": ".text; .globl {0}; .hidden {0}; .type {0}, %function",
    "protected": ".text; .globl {0}; .protected {0}; .type {0}, %function",
    "data": ".data; .globl {0}; .type {0}, %object",
    "unique": ".data; .globl {0}; .type {0}, %gnu_unique_object",
}
_SYMBOL = re.compile(
    r"(?:(?P<prefix>.+):)?(?P<symbol>(?P<name>[^@?]+)(?:@@?(?P<version>[^?]+))?)(?P<weak>\?)?"
)


def build(elf: Elf, architecture: Architecture = X86_64, interpreter: str | None = None) -> bytes:
    """The file's bytes. The arguments say where it will run, for what `elf` leaves open."""
    architecture = elf.architecture or architecture
    interpreter = (elf.interpreter or interpreter or architecture.interpreter) if elf.program else None
    image = bytearray(_link(replace(elf, edit=None, interpreter=interpreter), architecture))
    if elf.rpath is not None and elf.runpath is not None:
        edits.retag(edits.DT_AUDIT, edits.DT_RPATH)(image)
    if elf.edit:
        elf.edit(image)
    return bytes(image)


@lru_cache(maxsize=4096)
def _link(elf: Elf, architecture: Architecture) -> bytes:
    with tempfile.TemporaryDirectory(prefix="hostfit-link-", dir=_IN_MEMORY) as scratch:
        folder = Path(scratch)
        inputs = ["input.o"]
        for index, stub in enumerate(_stubs(elf)):
            inputs.append(f"stub{index}.so")
            (folder / inputs[-1]).write_bytes(_link(stub, architecture))
        defined = [symbol["version"] for symbol in _parse(elf.defines) if symbol["version"]]
        if versions := dict.fromkeys(elf.versions.split() + defined):
            (folder / "versions").write_text("".join(f"{version} {{}};\n" for version in versions))
            inputs.append("--version-script=versions")
        (folder / "input.s").write_text("\n".join(_assembly(elf, architecture)) + "\n")
        cache.run([f"{architecture.triplet}-as", "-o", "input.o", "input.s"], cwd=folder)
        cache.run([f"{architecture.triplet}-ld", "-o", "output", *_options(elf), *inputs], cwd=folder)
        return (folder / "output").read_bytes()


def _parse(words: str) -> list[re.Match[str]]:
    symbols = [_SYMBOL.fullmatch(word) for word in words.split()]
    if None in symbols:
        raise ValueError(f"not a list of symbols: {words}")
    return [symbol for symbol in symbols if symbol]


def _stubs(elf: Elf) -> list[Elf]:
    """What the linker sees in place of each needed library, so that the real ones are free to differ."""
    needs = elf.needs.split()
    exports: dict[str, set[str]] = {name: set() for name in needs}
    own = {symbol["name"] for symbol in _parse(elf.defines)}
    from_libc = " dlopen dlerror puts exit" if elf.opens else " exit" if elf.program else ""
    for kind, references in (("", elf.calls + from_libc), ("data:", elf.reads)):
        for symbol in _parse(references):
            # A library may leave a symbol undefined at link time. A program may not.
            if symbol["version"] or (elf.program and symbol["name"] not in own):
                exports[symbol["prefix"] or needs[0]].add(kind + symbol["symbol"])
    return [Elf(soname=name, defines=" ".join(sorted(exports[name]))) for name in needs]


def _options(elf: Elf) -> list[str]:
    options = ["-z", "noexecstack", "--hash-style=gnu", "--no-as-needed"]
    options += ["--export-dynamic", f"--dynamic-linker={elf.interpreter}"] if elf.program else ["-shared"]
    if elf.soname is not None:
        options += ["-soname", elf.soname]
    if elf.runpath is not None:
        options += ["--enable-new-dtags", "-rpath", elf.runpath]
        # ld writes only one of the two tags, so the RPATH travels as DT_AUDIT until `build` renames it.
        if elf.rpath is not None:
            options += ["--audit", elf.rpath]
    elif elf.rpath is not None:
        options += ["--disable-new-dtags", "-rpath", elf.rpath]
    return options + elf.link.split()


def _assembly(elf: Elf, architecture: Architecture) -> list[str]:
    lines = [architecture.preamble, *(_entry_point(elf, architecture) if elf.program else [])]
    for index, symbol in enumerate(_parse(elf.defines)):
        label = f"definition{index}" if symbol["version"] else symbol["name"]
        lines += [_KINDS[symbol["prefix"] or ""].format(label), f"{label}: .zero 24; .size {label}, 24"]
        if symbol["version"]:
            lines.append(f".symver {label}, {symbol['symbol']}, remove")
    uses = ((elf.calls, ".text; " + architecture.call), (elf.reads, ".data; .dc.a {}"))
    for references, use in uses:
        for symbol in _parse(references):
            label = f"{symbol['name']}.{symbol['version']}" if symbol["version"] else symbol["name"]
            if symbol["version"]:
                lines.append(f".symver {label}, {symbol['symbol']}")
            if symbol["weak"]:
                lines.append(f".weak {label}")
            lines.append(use.format(label))
    for variable in elf.tls.split():
        name, size, alignment = [*variable.split(":"), "1"][:3]
        lines += ['.section .tbss, "awT", %nobits', f".globl {name}; .type {name}, %tls_object"]
        lines.append(f".balign {alignment}; {name}: .zero {size}")
    lines += [".text; " + architecture.initial_exec.format(name) for name in elf.initial_exec.split()]
    return [*lines, ".text", elf.code]


def _entry_point(elf: Elf, architecture: Architecture) -> list[str]:
    call = architecture.call.format
    lines = [".text; .globl _start", architecture.start]
    if elf.opens:
        lines += [architecture.arguments, call("dlopen"), architecture.done_unless_null]
        lines += [call("dlerror"), architecture.pass_result, call("puts")]
    lines += ["done:", architecture.pass_zero, call("exit")]
    return [*lines, f'.balign 8; path: .asciz "{elf.opens or ""}"; .balign 8']
