"""Starting a program: the shape of its errors, lazy binding, preloads, and the interpreter."""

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
    program,
)
from harness.differential.edits import version_need
from harness.differential.scene import MAIN, SYSTEM, Folder, Scene, Symlink

_A = program(Elf("liba.so"))
_LOADING = "/app/main: error while loading shared libraries:"
_LOOKUP = "/app/main: symbol lookup error:"
_GONE = "gone: symbol not found"
_HAS_V1 = Elf(defines="f@@V1")
_READS = Elf(reads="gone")  # A telltale that lazy binding does not excuse.
_COPIES_X = program(Elf("liba.so", reads="x", code="mov x, %eax"))

_ERRORS = [
    on_both("starts", beside(_A, a=EMPTY), LOADS),
    on_both("position-independent", beside(program(Elf("liba.so", link="-pie")), a=EMPTY), LOADS),
    Case("missing-library", beside(_A), f"{_LOADING} liba.so: {NOT_FOUND}", MUSL_NOT_FOUND),
    Case(
        "invalid-library", beside(_A, a=b""), f"{_LOADING} /app/liba.so: file too short", "Exec format error"
    ),
    Case(
        "missing-version",
        beside(program(Elf("liba.so", calls="f@V2")), a=_HAS_V1),
        "/app/main: /app/liba.so: version `V2'",
        LOADS,
    ),
    on_both(
        "weak-version-warns",
        beside(program(Elf("liba.so", calls="f@V2?", edit=version_need(weak=True))), a=_HAS_V1),
        LOADS,
    ),
    on_both("no-versions-warns", beside(program(Elf("liba.so", calls="f@V1")), a=Elf(defines="f")), LOADS),
    Case("missing-data", beside(_A, a=_READS), f"{_LOOKUP} /app/liba.so: undefined symbol: gone", _GONE),
    Case(
        "missing-versioned-data",
        beside(_A, a=Elf("libb.so", reads="gone@V1"), b=_HAS_V1),
        "gone, version V1",
        _GONE,
    ),
    on_both(
        "libraries-before-the-program",
        beside(program(Elf("liba.so", reads="gone")), a=_READS),
        "/app/liba.so",
    ),
    Case(
        "which-sibling-first",
        beside(program(Elf("liba.so libb.so")), a=_READS, b=_READS),
        "libb.so",
        "liba.so",
    ),
    on_both("copy-relocation", beside(_COPIES_X, a=Elf(defines="data:x")), LOADS),
    Case(
        "copy-relocation-skips-the-program",
        beside(_COPIES_X, a=EMPTY),
        "undefined symbol: x",
        "x: symbol not",
    ),
    Case(
        "program-is-not-needed-by-name",
        beside(_A, a=Elf("main")),
        "cannot dynamically load executable",
        "Resource busy",
    ),
    Case("errors-have-numbers", beside(_A, a=Folder()), "cannot read file data: Error 21", "Is a directory"),
    Case("open-errors-have-numbers", beside(program(Elf("/app/liba.so")), a=Symlink("liba.so")), "Error 40"),
    on_both(
        "broken-preload-stops-the-opener", beside(EMPTY, {"LD_PRELOAD": "/app/liba.so"}, a=_READS), "gone"
    ),
    on_both("program-exports", beside(program(Elf("liba.so", defines="gone")), a=_READS), LOADS),
    on_both(
        "missing-interpreter",
        beside(program(Elf(interpreter="/lib/ld-other.so.1"))),
        "required file not found",
    ),
    on_both("rpath-is-inherited", beside(_A, a=Elf("libb.so"), b=_READS), "/app/libb.so"),
    Case(
        "runpath-inheritance",
        Scene({MAIN: replace(_A, runpath="/one"), "/one/liba.so": Elf("libb.so"), "/one/libb.so": EMPTY}),
        f"libb.so: {NOT_FOUND}",
        LOADS,
    ),
    on_both(
        "origin-follows-symlinks",
        Scene(
            {
                MAIN: Symlink("../one/main"),
                "/one/main": replace(_A, runpath="$ORIGIN"),
                "/one/liba.so": _READS,
                "/app/liba.so": EMPTY,
            }
        ),
        "/one/liba.so",
    ),
]

_LAZY = [
    Case(
        "tls-descriptor-is-not-lazy",
        beside(_A, a=Elf(code="lea gone@tlsdesc(%rip), %rax; call *gone@tlscall(%rax)")),
        "gone",
    ),
    Case("lazy-function", beside(program(Elf(calls="gone"))), LOADS, _GONE),
    Case("lazy-function-of-a-library", beside(_A, a=Elf(calls="gone")), LOADS, _GONE),
    Case("bind-now", beside(program(Elf(calls="gone", link="-z now"))), f"{_LOOKUP} /app/main", _GONE),
    Case(
        "bind-now-by-the-old-tag", beside(_A, a=Elf(calls="gone", link="-z now --disable-new-dtags")), _LOOKUP
    ),
    Case("bind-now-is-not-inherited", beside(replace(_A, link="-z now"), a=TELLTALE), LOADS),
    Case("ld-bind-now", beside(_A, {"LD_BIND_NOW": "1"}, a=TELLTALE), _LOOKUP),
    Case("empty-ld-bind-now", beside(_A, {"LD_BIND_NOW": ""}, a=TELLTALE), LOADS),
    Case(
        "lazy-preload-is-not-checked-again",
        beside(Elf("/app/liba.so"), {"LD_PRELOAD": "/app/liba.so"}, a=TELLTALE),
        LOADS,
        "telltale",
    ),
]

_NEEDS_TWO = program(Elf(reads="x y"))
_X, _Y = Elf(defines="data:x"), Elf(defines="data:y")
_PRELOADS = [
    Case("missing-preload", beside(program(EMPTY), {"LD_PRELOAD": "libgone.so"}), LOADS),
    Case("invalid-preload", beside(program(EMPTY), {"LD_PRELOAD": "/app/liba.so"}, a=b"text"), LOADS),
    on_both(
        "preloads-split-at-spaces",
        beside(_NEEDS_TWO, {"LD_PRELOAD": "/app/liba.so /app/libb.so"}, a=_X, b=_Y),
        LOADS,
    ),
    Case("preloads-use-the-rpath", beside(_NEEDS_TWO, {"LD_PRELOAD": "liba.so:libb.so"}, a=_X, b=_Y), LOADS),
    Case(
        "preload-needs-a-missing-library",
        beside(program(EMPTY), {"LD_PRELOAD": "/app/liba.so"}, a=Elf("libb.so")),
        NOT_FOUND,
        MUSL_NOT_FOUND,
    ),
    Case(
        "preload-supplies-a-soname",
        beside(_A, {"LD_PRELOAD": "/app/libb.so"}, b=Elf(soname="liba.so")),
        LOADS,
        MUSL_NOT_FOUND,
    ),
    Case(
        "preload-file",
        Scene(
            {
                MAIN: _NEEDS_TWO,
                "/etc/ld.so.preload": b"# why\nliba.so\n/one/libb.so",
                f"{SYSTEM}/liba.so": _X,
                "/one/libb.so": _Y,
            }
        ),
        LOADS,
        "symbol not found",
    ),
]

CASES = _ERRORS + _LAZY + _PRELOADS
