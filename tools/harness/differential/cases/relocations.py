"""Relocation types, DT_RELR, the executable stack and the x86 ISA note."""

from dataclasses import replace

from harness.differential.builder import Elf
from harness.differential.cases.case import LOADS, TELLTALE, Case, Since, beside, on_both, program
from harness.differential.edits import DT_JMPREL, DT_RELA, PT_GNU_STACK, PT_NULL, relocation_type, segments
from harness.differential.scene import Scene

_A = Elf("liba.so")


def _typed(kind: int) -> Scene:
    return beside(Elf(reads="x", defines="data:x", edit=relocation_type(DT_RELA, kind)))


_BAD_PLT_ENTRY = Elf(calls="exit", edit=relocation_type(DT_JMPREL, 42))
_TYPES = [
    Case(
        "unknown-type", _typed(42), "/app/main: unexpected reloc type 0x2a", "unsupported relocation type 42"
    ),
    Case("wide-type", _typed(0x1234), "unexpected reloc type 0x00001234", "type 4660"),
    Case("link-time-type", _typed(9), "unexpected reloc type 0x09", "type 9"),
    on_both("pc32", _typed(2), LOADS),
    Case("abs32", _typed(10), LOADS, "type 10"),
    Case("size64", _typed(33), LOADS, "type 33"),
    Case("relative64", _typed(38), LOADS, "type 38"),
    Case("unknown-type-in-the-plt", beside(_BAD_PLT_ENTRY), "unexpected reloc type 0x2a", "type 42"),
    Case(
        "unknown-lazy-type",
        beside(program(_A), a=_BAD_PLT_ENTRY),
        "unexpected PLT reloc type 0x2a",
        "type 42",
    ),
    on_both("symbol-before-its-type", beside(Elf(reads="gone", edit=relocation_type(DT_RELA, 42))), "gone"),
    Case(
        "type-before-a-later-symbol",
        beside(Elf(reads="stdin", calls="gone", edit=relocation_type(DT_RELA, 42))),
        "0x2a",
        "gone",
    ),
    on_both("text-relocation", beside(Elf(code=".quad exit", link="-z notext")), LOADS),
]

# As in any compiled library, the constructor's address needs a relative relocation.
_PACKED = Elf(
    code='begin: ret; .section .init_array, "aw"; .balign 8; .quad begin', link="-z pack-relative-relocs"
)
_RELR = [
    Case("relr", beside(_PACKED), LOADS, Since((1, 2, 4), LOADS, "Segmentation fault")),
    on_both(
        "relr-without-a-constructor",
        beside(replace(_PACKED, code=".data; .balign 8; here: .quad here")),
        LOADS,
    ),
    Case(
        "relr-constructor-in-a-bitmap",
        beside(
            replace(_PACKED, code=f'.section .tdata, "awT"; .balign 8; .quad begin; .text; {_PACKED.code}')
        ),
        LOADS,
        Since((1, 2, 4), LOADS, "Segmentation fault"),
    ),
    Case("relr-with-marker", beside(replace(_PACKED, needs="libc.so.6", calls="exit@GLIBC_2.2.5")), LOADS),
    Case(
        "relr-without-marker",
        beside(replace(_PACKED, needs="liba.so libc.so.6", calls="f@V1"), a=Elf(defines="f@@V1")),
        "/app/main: DT_RELR without GLIBC_ABI_DT_RELR dependency",
    ),
    Case("relr-without-version-needs", beside(replace(_PACKED, needs="libc.so.6")), LOADS),
    on_both("symbol-before-relr-crash", beside(replace(_PACKED, calls="gone")), "gone"),
]

_EXECSTACK = Elf(link="-z execstack")
_REFUSED = Since((2, 41), "cannot enable executable stack", LOADS)
_STACK = [
    Case("executable-stack", beside(_EXECSTACK), _REFUSED, LOADS),
    Case("executable-stack-of-a-dependency", beside(_A, a=_EXECSTACK), _REFUSED, LOADS),
    Case("no-stack-header", beside(Elf(edit=segments(PT_GNU_STACK, type=PT_NULL))), _REFUSED, LOADS),
    on_both("executable-stack-at-start-up", beside(program(_A), a=_EXECSTACK), LOADS),
    on_both(
        "stack-made-executable-by-a-preload",
        beside(_EXECSTACK, {"LD_PRELOAD": "/app/liba.so"}, a=_EXECSTACK),
        LOADS,
    ),
    on_both("stack-tunable", beside(_EXECSTACK, {"GLIBC_TUNABLES": "glibc.rtld.execstack=2"}), LOADS),
    Case(
        "stack-forbidden",
        beside(program(_A), {"GLIBC_TUNABLES": "glibc.rtld.execstack=0"}, a=_EXECSTACK),
        _REFUSED,
    ),
]

_V3 = Elf(link="-z x86-64-v3")
_TOO_LOW = "CPU ISA level is lower than required"
_ISA = [
    Case("isa-level-met", replace(beside(_V3), cpu="haswell"), LOADS),
    Case("isa-level-too-low", replace(beside(_V3), cpu="nehalem"), f"/app/main: {_TOO_LOW}", LOADS),
    Case("isa-level-v2", replace(beside(Elf(link="-z x86-64-v2")), cpu="qemu64"), _TOO_LOW),
    Case("isa-level-v4", replace(beside(Elf(link="-z x86-64-v4")), cpu="haswell"), _TOO_LOW),
    Case(
        "isa-level-before-symbols",
        replace(beside(replace(_V3, needs="liba.so"), a=TELLTALE), cpu="nehalem"),
        _TOO_LOW,
    ),
    Case(
        "isa-level-in-relocation-order",
        replace(beside(replace(_V3, needs="liba.so"), a=_V3), cpu="nehalem"),
        f"liba.so: {_TOO_LOW}",
    ),
    Case("isa-level-at-start-up", replace(beside(program(_A), a=_V3), cpu="nehalem"), f"liba.so: {_TOO_LOW}"),
    Case("isa-level-of-a-program", replace(beside(program(_V3)), cpu="nehalem"), _TOO_LOW),
    Case(
        "isa-level-or-symbol-at-start-up",
        replace(beside(program(Elf("liba.so", reads="gone")), a=_V3), cpu="nehalem"),
        _TOO_LOW,
    ),
]

CASES = _TYPES + _RELR + _STACK + _ISA
