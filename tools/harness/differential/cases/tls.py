"""Static TLS. A boundary is found by asking the real loader, and hostfit is tried on both sides of it."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from functools import cache

from harness.differential.builder import Elf
from harness.differential.cases.case import LOADS, Case, beside, on_both, on_glibc, program
from harness.differential.edits import PT_NULL, PT_TLS, segments
from harness.differential.loaders import Loader
from harness.differential.scene import Scene

FULL = "cannot allocate memory in static TLS block"
_DYNAMIC = "initial-exec TLS resolves to dynamic definition in"
_DIVIDES = "Floating point exception"
_NO_SEGMENT = segments(PT_TLS, type=PT_NULL)
_AB = Elf("liba.so libb.so")
_PRELOAD = {"LD_PRELOAD": "/app/liba.so"}


def claims(size: int, name: str = "x", alignment: int = 1) -> Elf:
    return Elf(tls=f"{name}:{size}:{alignment}", initial_exec=name)


def boundary(name: str, scene: Callable[[int], Scene]) -> list[Case]:
    """Two cases: the largest size for which the scene really loads, and one byte more."""

    @cache
    def first_failure(loader: Loader) -> int:
        return bisect_left(range(8192), True, lo=2, key=lambda size: not loader.loads(scene(size)))

    return [
        Case(f"{name}-fits", lambda loader: scene(first_failure(loader) - 1), LOADS, only_where=on_glibc),
        Case(f"{name}-overflows", lambda loader: scene(first_failure(loader)), FULL, only_where=on_glibc),
    ]


def _descriptor(size: int) -> Elf:
    return Elf(tls=f"y:{size}", code="lea y@tlsdesc(%rip), %rax; call *y@tlscall(%rax)")


def _tuned(tunables: str) -> Callable[[int], Scene]:
    return lambda size: beside(claims(size), {"GLIBC_TUNABLES": tunables})


CASES = [
    Case("initial-exec", beside(claims(8)), LOADS, f"/app/main: x: {_DYNAMIC} /app/main"),
    # musl prints the name of an earlier relocation's symbol here, and may crash if there was none.
    Case(
        "initial-exec-without-a-symbol",
        beside(replace(claims(8), calls="exit", code=".hidden x")),
        LOADS,
        _DYNAMIC,
    ),
    Case(
        "defining-object-is-named",
        beside(Elf("liba.so", initial_exec="x"), a=Elf(tls="x:8 rest:4000")),
        f"/app/liba.so: {FULL}",
        f"{_DYNAMIC} /app/liba.so",
    ),
    Case("claimed-once", beside(Elf("liba.so", initial_exec="x"), a=claims(1200)), LOADS),
    on_both("missing-variable", beside(Elf(initial_exec="gone")), "gone"),
    on_both("general-dynamic-is-free", beside(Elf(tls="x:9000", code="lea x@tlsgd(%rip), %rdi")), LOADS),
    on_both("descriptor-never-fails", beside(_descriptor(9000)), LOADS),
    Case(
        "flag-alone-is-free",
        beside(Elf("liba.so", tls="big:9000", initial_exec="x"), a=Elf(tls="x:8")),
        LOADS,
    ),
    on_both("preload-cures", beside(Elf("/app/liba.so"), _PRELOAD, a=claims(9000)), LOADS),
    on_both("start-up-is-free", beside(program(Elf("liba.so")), a=claims(9000)), LOADS),
    Case("no-segment", beside(replace(claims(8), edit=_NO_SEGMENT)), _DIVIDES, LOADS),
    Case("descriptor-without-a-segment", beside(replace(_descriptor(8), edit=_NO_SEGMENT)), _DIVIDES, LOADS),
    Case("alignment-of-0", beside(replace(claims(8), edit=segments(PT_TLS, align=0))), _DIVIDES, _DYNAMIC),
    Case("alignment-of-64", beside(claims(8, alignment=64)), LOADS),
    Case("alignment-of-128", beside(claims(8, alignment=128)), FULL),
    Case(
        "alignment-raised-at-start-up",
        beside(claims(8, alignment=128), _PRELOAD, a=Elf(tls="y:8:128")),
        LOADS,
    ),
    Case("interposed-definition", beside(Elf("liba.so", tls="x:9000"), a=claims(8)), f"/app/main: {FULL}"),
    Case(
        "symbolic-definition",
        beside(Elf("liba.so", tls="x:9000"), a=replace(claims(8), link="-Bsymbolic")),
        LOADS,
    ),
    Case(
        "protected-definition",
        beside(Elf("liba.so", tls="x:9000"), a=replace(claims(8), code=".protected x")),
        LOADS,
    ),
    *boundary("surplus", lambda size: beside(claims(size))),
    *boundary("aligned", lambda size: beside(claims(size, alignment=32))),
    *boundary("shared", lambda size: beside(_AB, a=claims(size), b=claims(601, "y", 16))),
    *boundary("after-a-preload", lambda size: beside(claims(size), _PRELOAD, a=Elf(tls="y:100:8"))),
    *boundary("after-an-aligned-preload", lambda size: beside(claims(size), _PRELOAD, a=Elf(tls="y:20:256"))),
    *boundary("after-a-small-descriptor", lambda size: beside(_AB, a=claims(size), b=_descriptor(512))),
    *boundary("after-a-large-descriptor", lambda size: beside(_AB, a=claims(size), b=_descriptor(513))),
    *boundary("optional-tunable", _tuned("glibc.rtld.optional_static_tls=2000")),
    *boundary("namespace-tunable", _tuned("glibc.malloc.check=0:glibc.rtld.nns=0x8")),
]
