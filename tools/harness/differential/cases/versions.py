"""Version needs, and how versions steer the binding of a symbol."""

from harness.differential.builder import Elf
from harness.differential.cases.case import EMPTY, LOADS, Case, Since, beside, on_both
from harness.differential.edits import DT_DEBUG, DT_NEEDED, retag, version_need

_F_V1 = Elf("liba.so", calls="f@V1")
_F_V2 = Elf("liba.so", calls="f@V2")
_F = Elf("liba.so", calls="f")
_HAS_V1 = Elf(defines="f@@V1")
_NO_V2 = "/app/liba.so: version `V2' not found (required by /app/main)"
_NO_F = "f: symbol not found"
# Importing any versioned symbol gives a library DT_VERSYM.
_VERSYM_ONLY = Elf("libc.so.6", defines="f", calls="exit@GLIBC_2.2.5")


def _needs_of_libc(version: str, symbol: str = "marker") -> Elf:
    return Elf("libc.so.6", calls=f"{symbol}@{version}?")


_NEEDS = [
    on_both("present", beside(_F_V1, a=_HAS_V1), LOADS),
    Case("missing", beside(_F_V2, a=_HAS_V1), _NO_V2, LOADS),
    Case("versions-have-no-order", beside(_F_V2, a=Elf(defines="f@@V3")), _NO_V2),
    Case(
        "hash-must-match",
        beside(Elf("liba.so", calls="f@V1", edit=version_need(wrong_hash=True)), a=_HAS_V1),
        "`V1' not found",
    ),
    Case(
        "first-in-file-order",
        beside(Elf("liba.so", calls="f@V2 g@V4 h@V3"), a=_HAS_V1),
        "not found (required",
    ),
    Case(
        "only-the-named-file-counts",
        beside(Elf("liba.so libb.so", calls="f@V2"), a=_HAS_V1, b=Elf(defines="f@@V2")),
        _NO_V2,
    ),
    Case("weak-symbol-does-not-excuse", beside(Elf("liba.so", calls="f@V2?"), a=_HAS_V1), _NO_V2),
    Case("weak-need", beside(Elf("liba.so", calls="f@V2?", edit=version_need(weak=True)), a=_HAS_V1), LOADS),
    Case(
        "weak-need-is-still-looked-up",
        beside(Elf("liba.so", calls="f@V2", edit=version_need(weak=True)), a=_HAS_V1),
        "undefined symbol: f, version V2",
    ),
    Case(
        "soname-is-a-version-too",
        beside(Elf("liba.so", calls="f@base?"), a=Elf(soname="base", defines="f@@V1")),
        LOADS,
    ),
    on_both("provider-without-definitions", beside(_F_V1, a=_VERSYM_ONLY), LOADS),
    Case(
        "need-matches-a-soname",
        beside(Elf("libb.so liba.so", calls="liba.so:f@V2"), b=Elf(soname="liba.so", defines="f@@V1")),
        "/app/libb.so: version `V2'",
    ),
    Case(
        "needed-entry-removed",
        beside(Elf("liba.so", calls="f@V1", edit=retag(DT_NEEDED, DT_DEBUG)), a=_HAS_V1),
        "needed != NULL",
        _NO_F,
    ),
    Case("need-names-origin", beside(Elf("$ORIGIN/liba.so", calls="f@V1"), a=_HAS_V1), "needed != NULL"),
    Case(
        "future-glibc",
        beside(_needs_of_libc("GLIBC_2.99")),
        "libc.so.6: version `GLIBC_2.99' not found",
        LOADS,
    ),
    on_both("exp-of-glibc-2.29", beside(Elf("libm.so.6", calls="exp@GLIBC_2.29")), LOADS),
    Case("relr-marker", beside(_needs_of_libc("GLIBC_ABI_DT_RELR")), LOADS),
    Case("plt-marker", beside(_needs_of_libc("GLIBC_ABI_DT_X86_64_PLT"))),
    Case(
        "private-symbol", beside(Elf("libc.so.6", calls="gone@GLIBC_PRIVATE")), "gone, version GLIBC_PRIVATE"
    ),
    on_both(
        "old-pthread-reference", beside(Elf("libpthread.so.0", calls="pthread_create@GLIBC_2.2.5")), LOADS
    ),
    on_both("new-pthread-reference", beside(Elf("libc.so.6", calls="pthread_create@GLIBC_2.34")), LOADS),
    on_both("pthread-without-its-library", beside(Elf(calls="pthread_create")), LOADS),
]

_BOTH = Elf("liba.so libb.so", calls="f@V1")
_BINDING = [
    Case("hidden-definition", beside(_F_V1, a=Elf(defines="f@V1")), LOADS, _NO_F),
    Case("other-version-only", beside(_F_V1, a=Elf(versions="V1", defines="f@@V2")), "f, version V1", LOADS),
    on_both("unversioned-definition", beside(_F_V1, a=Elf(versions="V1", defines="f")), LOADS),
    on_both(
        "unversioned-other-file",
        beside(Elf("libb.so liba.so", calls="liba.so:f@V1"), a=Elf(versions="V1"), b=Elf(defines="f")),
        LOADS,
    ),
    Case(
        "named-file-without-versions",
        beside(_F_V1, a=Elf(defines="f")),
        Since((2, 41), LOADS, "check_match: Assertion"),
        LOADS,
    ),
    Case("named-file-without-versions-or-symbol", beside(_F_V1, a=EMPTY), "f, version V1", _NO_F),
    Case("plain-reference-to-hidden-first-version", beside(_F, a=Elf(defines="f@V1")), LOADS, _NO_F),
    Case(
        "plain-reference-to-hidden-later-version",
        beside(_F, a=Elf(versions="V1", defines="f@V2")),
        "undefined symbol: f",
        _NO_F,
    ),
    on_both("plain-reference-to-default", beside(_F, a=Elf(versions="V1", defines="f@V2 f@@V3")), LOADS),
    on_both("symbol-moved-to-a-later-file", beside(_BOTH, a=Elf(versions="V1"), b=_HAS_V1), LOADS),
    on_both(
        "weak-reference-absent-from-named-file",
        beside(Elf("liba.so", calls="f@V1?"), a=Elf(versions="V1", defines="g")),
        LOADS,
    ),
    Case(
        "moved-under-another-version",
        beside(_BOTH, a=Elf(versions="V1"), b=Elf(defines="f@@V2")),
        "f, version V1",
        LOADS,
    ),
]

CASES = _NEEDS + _BINDING
