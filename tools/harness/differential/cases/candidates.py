"""Judging a file that the search came upon: which are skipped, and which end the load."""

from dataclasses import replace

from harness.differential.architectures import FOREIGN
from harness.differential.builder import Elf
from harness.differential.cases.case import (
    EMPTY,
    LOADS,
    NOT_FOUND,
    TELLTALE,
    Case,
    Since,
    beside,
    on_both,
    on_glibc,
    program,
)
from harness.differential.edits import (
    E_MACHINE,
    E_PHENTSIZE,
    E_PHNUM,
    E_PHOFF,
    E_SHOFF,
    E_TYPE,
    E_VERSION,
    EI_ABIVERSION,
    EI_CLASS,
    EI_DATA,
    EI_OSABI,
    EI_PAD,
    EI_VERSION,
    PT_DYNAMIC,
    PT_LOAD,
    PT_NULL,
    Edit,
    drop_section_headers,
    poke,
    segments,
    shift_last_segment,
    together,
    truncate,
)
from harness.differential.scene import MAIN, SYSTEM, Entry, Folder, Scene, Symlink

_SKIPPED = "/two/liba.so"
_FORMAT = "Exec format error"
_AARCH64 = poke(E_MACHINE, 183)
_I686 = Elf(calls="telltale", architecture=FOREIGN["i686"])


def _first(candidate: Entry) -> Scene:
    """The candidate is found first, and a copy that tells of being reached comes after it."""
    files = {"/one/liba.so": candidate, _SKIPPED: TELLTALE, f"{SYSTEM}/liba.so": TELLTALE}
    return Scene({MAIN: Elf("liba.so", runpath="/one:/two"), **files})


def _edited(*steps: Edit) -> Scene:
    return _first(Elf(edit=together(*steps)))


def _abi_tag(system: int) -> Elf:
    note = f'.balign 4; .long 4, 16, 1; .asciz "GNU"; .long {system}, 2, 0, 0'
    return Elf(code=f'.section .note.ABI-tag, "a", @note; {note}')


_OPENING = [
    on_both("dangling-symlink", _first(Symlink("nowhere")), _SKIPPED),
    Case("symlink-loop", _first(Symlink("liba.so")), SYSTEM, "Symbolic link loop"),
    Case(
        "symlink-loop-last",
        Scene({MAIN: Elf("liba.so"), "/usr/lib/liba.so": Symlink("liba.so")}),
        "cannot open",
    ),
    Case(
        "last-error-is-reported",
        Scene({MAIN: Elf("liba.so"), "/usr/lib/x86_64-linux-musl/liba.so": Symlink("/app/main/liba.so")}),
        musl="Not a directory",
    ),
    Case("symlink-loop-by-path", beside(Elf("/app/liba.so"), a=Symlink("liba.so")), "Too many levels"),
    Case(
        "symlink-through-a-file",
        _first(Symlink("/app/main/liba.so")),
        Since((2, 39), _SKIPPED, SYSTEM),
        _SKIPPED,
    ),
    on_both("symlink-stays-in-the-root", _first(Symlink("../../../../two/liba.so")), "/one/liba.so"),
    on_both(
        "folder-is-a-file",
        Scene({MAIN: Elf("liba.so", runpath="/one:/two"), "/one": b"", _SKIPPED: TELLTALE}),
        _SKIPPED,
    ),
    on_both("path-through-a-file", beside(Elf("/app/main/liba.so")), "Not a directory"),
    on_both("directory", _first(Folder()), "Is a directory"),
    Case("empty-file", _first(b""), "/one/liba.so: file too short", _FORMAT),
    Case("63-bytes", _edited(truncate(63)), "file too short", _FORMAT),
    Case(
        "linker-script",
        _first(b"/* GNU ld script */ GROUP ( liba.so.1 )\n" * 3),
        "invalid ELF header",
        _FORMAT,
    ),
]

_HEADER = [
    Case("other-class", _first(_I686), _SKIPPED, _FORMAT),
    Case(
        "other-class-alone", beside(Elf("liba.so"), a=_I686), "liba.so: wrong ELF class: ELFCLASS32", _FORMAT
    ),
    Case("other-class-by-path", beside(Elf("/app/liba.so"), a=_I686), "wrong ELF class: ELFCLASS32", _FORMAT),
    Case("class-byte", _edited(poke(EI_CLASS, 1)), _SKIPPED, LOADS),
    Case("byte-order", _edited(poke(EI_DATA, 2)), "data encoding not little-endian", LOADS),
    Case("ident-version", _edited(poke(EI_VERSION, 2)), "version ident does not match", LOADS),
    Case("os-abi", _edited(poke(EI_OSABI, 9)), "OS ABI invalid", LOADS),
    Case("abi-version", _edited(poke(EI_ABIVERSION, 1)), "ABI version invalid", LOADS),
    Case("gnu-abi-version-2", _edited(poke(EI_OSABI, 3), poke(EI_ABIVERSION, 2)), LOADS),
    Case("gnu-abi-version-3", _edited(poke(EI_OSABI, 3), poke(EI_ABIVERSION, 3)), LOADS),
    Case("gnu-abi-version-4", _edited(poke(EI_OSABI, 3), poke(EI_ABIVERSION, 4)), "ABI version invalid"),
    Case("ident-padding", _edited(poke(EI_PAD, 1)), "nonzero padding", LOADS),
    Case("file-version", _edited(poke(E_VERSION, 2)), "file version does not match", LOADS),
    Case("other-machine", _edited(_AARCH64), _SKIPPED, LOADS),
    Case("other-machine-by-path", beside(Elf("/app/liba.so"), a=Elf(edit=_AARCH64)), NOT_FOUND),
    Case("other-machine-and-os-abi", _edited(_AARCH64, poke(EI_OSABI, 9)), _SKIPPED),
    Case("other-machine-and-version", _edited(_AARCH64, poke(E_VERSION, 2)), "version does not match"),
    Case("real-aarch64", _first(Elf(calls="exit", architecture=FOREIGN["aarch64"])), _SKIPPED, "type 1026"),
    Case("real-s390x", _first(Elf(architecture=FOREIGN["s390x"])), _SKIPPED, _FORMAT),
    Case("relocatable-type", _edited(poke(E_TYPE, 1)), "only ET_DYN and ET_EXEC", _FORMAT),
    Case("program-header-size", _edited(poke(E_PHENTSIZE, 32)), "phentsize", only_where=on_glibc),
    Case(
        "program-headers-beyond-the-file",
        _edited(poke(E_PHOFF, 1 << 20, 8)),
        "cannot read file data",
        _FORMAT,
    ),
    Case("no-program-headers", _edited(poke(E_PHNUM, 0)), "no loadable segments", _FORMAT),
    Case("abi-tag-of-another-system", _first(_abi_tag(1)), LOADS, LOADS),
    on_both("abi-tag-of-linux", _first(_abi_tag(0)), LOADS),
]

_SEGMENTS = [
    on_both("small-alignment", _edited(segments(PT_LOAD, align=512)), LOADS),
    on_both("alignment-that-offsets-break", _edited(segments(PT_LOAD, align=1 << 21)), LOADS),
    on_both("large-pages", _first(Elf(calls="exit", link="-z max-page-size=0x200000")), LOADS),
    Case(
        "offset-off-the-page",
        _edited(shift_last_segment(8)),
        "address/offset not page-aligned",
        only_where=on_glibc,
    ),
    Case(
        "linked-for-small-pages",
        _first(Elf(link="-z max-page-size=256 -z common-page-size=256")),
        "page-aligned",
        only_where=on_glibc,
    ),
    Case(
        "no-loadable-segments",
        _edited(segments(PT_LOAD, type=PT_NULL)),
        "no loadable segments",
        only_where=on_glibc,
    ),
    Case("no-dynamic-section", _edited(segments(PT_DYNAMIC, type=PT_NULL)), "no dynamic section", _FORMAT),
    Case("empty-dynamic-section", _edited(segments(PT_DYNAMIC, filesz=0)), "no dynamic section", LOADS),
    Case(
        "too-large-to-map",
        _edited(segments(PT_LOAD, slice(-1, None), memsz=1 << 60)),
        "failed to map",
        "Out of memory",
    ),
    on_both("truncated", _edited(truncate(1024)), "Bus error"),
    Case("executable", _first(program(EMPTY)), "cannot dynamically load executable"),
    Case("position-independent-executable", _first(program(Elf(link="-pie"))), "position-independent", LOADS),
    Case(
        "noopen-dependency",
        _first(Elf(link="-z nodlopen")),
        "liba.so: shared object cannot be dlopen()ed",
        LOADS,
    ),
    on_both("noopen-at-start-up", beside(program(Elf("liba.so")), a=Elf(link="-z nodlopen")), LOADS),
    Case("noopen-opened", beside(Elf(link="-z nodlopen")), "/app/main: shared object cannot be", LOADS),
    Case(
        "opened-file-of-another-machine",
        beside(Elf(calls="exit", architecture=FOREIGN["aarch64"])),
        NOT_FOUND,
        "type 1026",
    ),
    Case("opened-file-of-another-class", beside(_I686), "/app/main: wrong ELF class", _FORMAT),
    on_both("opened-file-truncated", beside(Elf(edit=truncate(1024))), "Bus error"),
]

_VERSIONED = Elf("liba.so", calls="f@V1 gone", reads="x@V1")
_PROVIDER = Elf(defines="f@@V1 data:x@@V1")
_TABLES = [
    on_both(
        f"{sections}-sections-{style}-hash",
        beside(replace(_VERSIONED, link=link, edit=edit), a=replace(_PROVIDER, link=link, edit=edit)),
        "gone",
    )
    for sections, edit in (
        ("with", None),
        ("without", drop_section_headers),
        ("junk", poke(E_SHOFF, 1 << 40, 8)),
    )
    for style, link in (("gnu", ""), ("sysv", "--hash-style=sysv"), ("both", "--hash-style=both"))
]

CASES = _OPENING + _HEADER + _SEGMENTS + _TABLES
