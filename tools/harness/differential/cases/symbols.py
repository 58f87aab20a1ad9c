"""Which symbols are looked up, where, what counts as a definition, and which error comes first."""

from dataclasses import replace

from harness.differential.builder import Elf
from harness.differential.cases.case import (
    EMPTY,
    LOADS,
    MUSL_NOT_FOUND,
    NOT_FOUND,
    TELLTALE,
    Case,
    beside,
    on_both,
)
from harness.differential.edits import (
    DT_DEBUG,
    DT_GNU_HASH,
    DT_RELA,
    Edit,
    clear_bloom_filter,
    relocation_type,
    retag,
    symbol,
)
from harness.differential.scene import Scene

_F = Elf("liba.so", calls="f")
_A = Elf("liba.so")
_HAS_F = Elf(defines="f")
_AB = Elf("liba.so libb.so")
_NO_F = ("/app/main: undefined symbol: f", "Error relocating /app/main: f: symbol not found")
_IFUNC = ".type f, @gnu_indirect_function; f: xor %eax, %eax; ret"
_SHN_ABS = 0xFFF1


def _provider(edit: Edit) -> Scene:
    return beside(_F, a=replace(_HAS_F, edit=edit))


def _failing(needs: str = "") -> Elf:
    return replace(TELLTALE, needs=needs)


_MATCHING = [
    Case("missing-function", beside(_F, a=EMPTY), *_NO_F),
    Case("missing-data", beside(Elf(reads="f")), *_NO_F),
    on_both("names-stay-mangled", beside(Elf(calls="_ZN3foo3barEv")), "_ZN3foo3barEv"),
    on_both("weak-reference", beside(Elf(calls="f?", reads="x?")), LOADS),
    on_both("undefined-without-relocation", beside(Elf(code=".globl f")), LOADS),
    on_both("relocation-of-type-none", beside(Elf(reads="f", edit=relocation_type(DT_RELA, 0))), LOADS),
    on_both("own-definition", beside(Elf(defines="f", calls="f")), LOADS),
    Case("own-definition-is-looked-up", beside(Elf(defines="f", calls="f", edit=clear_bloom_filter)), *_NO_F),
    *(
        on_both(f"{kind}-definition", beside(_F, a=Elf(defines=f"{kind}:f")), LOADS)
        for kind in ("weak", "protected", "data", "unique")
    ),
    Case("hidden-definition", beside(_F, a=Elf(defines="hidden:f")), *_NO_F),
    Case("hidden-in-the-table", _provider(symbol("f", other=2)), _NO_F[0], LOADS),
    Case("local-in-the-table", _provider(symbol("f", info=0x02)), *_NO_F),
    Case("section-symbol", _provider(symbol("f", info=0x13)), *_NO_F),
    on_both("no-type", _provider(symbol("f", info=0x10)), LOADS),
    Case("zero-value", _provider(symbol("f", value=0)), *_NO_F),
    Case("absolute-zero", _provider(symbol("f", value=0, shndx=_SHN_ABS)), LOADS, _NO_F[1]),
    Case("undefined-with-value-for-a-call", _provider(symbol("f", shndx=0)), *_NO_F),
    on_both(
        "undefined-with-value-for-data",
        beside(Elf("liba.so", reads="f"), a=replace(_HAS_F, edit=symbol("f", shndx=0))),
        LOADS,
    ),
    Case("denied-by-the-hash-table", _provider(clear_bloom_filter), *_NO_F),
    Case("no-hash-table", _provider(retag(DT_GNU_HASH, DT_DEBUG)), _NO_F[0]),
    Case("local-reference", beside(Elf(reads="f", edit=symbol("f", info=0))), LOADS, LOADS),
    Case("hidden-reference", beside(Elf(reads="f", edit=symbol("f", other=2))), LOADS, _NO_F[1]),
    Case("exported-ifunc", beside(_F, a=Elf(code=f".globl f; {_IFUNC}")), LOADS, _NO_F[1]),
    Case("local-ifunc", beside(Elf(calls="f", code=_IFUNC)), LOADS, "unsupported relocation type 37"),
    Case("fortified-function", beside(Elf(calls="__printf_chk")), LOADS, "__printf_chk: symbol not found"),
    on_both("large-file-names", beside(Elf(calls="fopen64 readdir64_r __xstat64")), LOADS),
    on_both("other-name-ending-in-64", beside(Elf(calls="puts64")), "puts64"),
]

_SCOPE = [
    on_both("libc-is-global", beside(Elf(calls="puts")), LOADS),
    Case("libm-is-not", beside(Elf(calls="cos")), "undefined symbol: cos", LOADS),
    on_both("loader-is-global", beside(Elf(calls="__tls_get_addr")), LOADS),
    on_both("dependency-of-a-dependency", beside(_F, a=Elf("libb.so"), b=_HAS_F), LOADS),
    on_both("sibling", beside(_AB, a=Elf(calls="f"), b=_HAS_F), LOADS),
    on_both("parent", beside(Elf("liba.so", defines="f"), a=Elf(calls="f")), LOADS),
    on_both(
        "cycle",
        beside(_F, a=Elf("libb.so", defines="f", calls="g"), b=Elf("liba.so", defines="g", calls="f")),
        LOADS,
    ),
    on_both("preload", beside(Elf(calls="f"), {"LD_PRELOAD": "/app/liba.so"}, a=_HAS_F), LOADS),
    Case("missing-filter", beside(Elf(link="--filter liba.so")), f"liba.so: {NOT_FOUND}", LOADS),
    on_both("missing-auxiliary", beside(Elf(link="--auxiliary liba.so")), LOADS),
    on_both("invalid-auxiliary", beside(Elf(link="--auxiliary liba.so"), a=b""), LOADS),
    Case("filter-supplies-symbols", beside(_F, a=Elf(link="--filter libb.so"), b=_HAS_F), LOADS, _NO_F[1]),
    Case(
        "auxiliary-supplies-symbols", beside(_F, a=Elf(link="--auxiliary libb.so"), b=_HAS_F), LOADS, _NO_F[1]
    ),
    Case(
        "filters-of-each-other",
        beside(_A, a=Elf(link="--filter libb.so"), b=Elf(link="--filter liba.so")),
        "Segmentation fault",
        LOADS,
    ),
    Case(
        "filtee-answers-to-a-soname-first",
        beside(
            Elf("liba.so libd.so"),
            a=Elf(soname="libx.so", link="--filter libb.so", versions="V1"),
            b=Elf(soname="libx.so", versions="V1"),
            d=Elf("libx.so", calls="f@V2"),
        ),
        "/app/libb.so: version",
    ),
    Case(
        "needs-of-a-filtee",
        beside(_AB, a=Elf(link="--filter libd.so"), b=Elf("libx.so"), d=Elf("liby.so")),
        "liby.so",
        "libx.so",
    ),
]

_ORDER = [
    Case(
        "filtee-before-its-filter",
        beside(_A, a=replace(TELLTALE, link="--filter libb.so"), b=TELLTALE),
        "libb.so",
    ),
    Case(
        "filtee-of-the-opened-file",
        beside(replace(TELLTALE, link="--filter libb.so"), b=TELLTALE),
        "telltale",
    ),
    Case(
        "breadth-first",
        beside(_AB, a=Elf("libdeep.so")),
        f"libb.so: {NOT_FOUND}",
        f"libb.so: {MUSL_NOT_FOUND}",
    ),
    on_both(
        "library-before-version",
        beside(Elf("liba.so", calls="f@V2"), a=Elf("libb.so", defines="f@@V1")),
        "libb.so",
    ),
    Case(
        "version-before-symbol",
        beside(_AB, a=Elf("libb.so", calls="f@V2"), b=Elf(defines="f@@V1", calls="g")),
        "`V2'",
        "g: symbol",
    ),
    Case(
        "versions-breadth-first",
        beside(
            Elf("liba.so libb.so", calls="libb.so:f@V2"),
            a=Elf("libb.so", calls="f@V3"),
            b=Elf(defines="f@@V1"),
        ),
        "`V2'",
    ),
    Case("dependency-or-module-first", beside(_failing("liba.so"), a=TELLTALE), "/app/liba.so", "/app/main"),
    Case("which-sibling-first", beside(_AB, a=TELLTALE, b=TELLTALE), "/app/libb.so", "/app/liba.so"),
    Case("needed-sibling-first", beside(_AB, a=TELLTALE, b=_failing("liba.so")), "/app/liba.so"),
    # The depth-first sort of glibc 2.35 and the older one differ here.
    Case(
        "sort-algorithm",
        beside(Elf("liba.so libb.so libd.so"), a=TELLTALE, b=TELLTALE, d=Elf("liba.so libb.so")),
        "/app/liba.so",
    ),
    Case("order-in-a-cycle", beside(_AB, a=_failing("libb.so"), b=_failing("liba.so")), "/app/liba.so"),
    Case(
        "cycle-through-the-opened-file",
        beside(replace(_failing("liba.so"), soname="libx.so"), a=_failing("libx.so")),
        "/app/liba.so",
        only_where=lambda loader: loader.version != (2, 17),  # There the order hangs on uninitialised memory.
    ),
    on_both("table-order", beside(Elf(calls="f g h")), "symbol"),
    Case("data-or-function-first", beside(Elf(calls="f", reads="x")), "symbol: x", "f: symbol"),
]

CASES = _MATCHING + _SCOPE + _ORDER
