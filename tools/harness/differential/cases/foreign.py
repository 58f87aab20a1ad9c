"""Cases for every other architecture: both classes, both byte orders, REL and RELA. qemu-user runs them."""

from dataclasses import replace

from harness.differential.architectures import X86_64
from harness.differential.builder import Elf
from harness.differential.cases.case import LOADS, NOT_FOUND, TELLTALE, Case, beside, program, rivals
from harness.differential.cases.tls import FULL, boundary, claims
from harness.differential.edits import EI_DATA, poke
from harness.differential.scene import SYSTEM

_A = Elf("liba.so")
_USES = Elf("liba.so", calls="f@V1 puts", reads="x@V1 y?")
_PROVIDES = "f@@V1 data:x@V1"


def _other_abi(name: str, architecture: str, flags_at: int, flags: int) -> Case:
    """The right machine with the wrong e_flags is skipped like a file of another machine."""
    scene = beside(_A, a=Elf(edit=poke(flags_at, flags, 4)))
    return Case(name, scene, NOT_FOUND, only_where=lambda loader: loader.architecture.name == architecture)


def _on_large_pages(name: str, linked_for: int, shows: str) -> Case:
    scene = beside(_A, a=Elf(defines="data:x", link=f"-z max-page-size={linked_for}"))
    return Case(
        name,
        replace(scene, page_size=65536),
        shows,
        only_where=lambda loader: loader.architecture.name == "aarch64" and loader.can_set_page_size,
    )


CASES = [
    Case("loads", beside(_USES, a=Elf(defines=_PROVIDES)), LOADS),
    Case("sysv-hash", beside(_USES, a=Elf(defines=_PROVIDES, link="--hash-style=sysv")), LOADS),
    Case("missing-library", beside(_A), NOT_FOUND),
    Case("default-folder", rivals(_A, SYSTEM), f"{SYSTEM}/liba.so"),
    Case("missing-version", beside(_USES, a=Elf(defines="f@@V2")), "version `V1' not found"),
    Case("missing-function", beside(_USES, a=Elf(defines="data:x@@V1")), "undefined symbol: f, version V1"),
    Case("data-before-function", beside(_USES, a=Elf(versions="V1")), "undefined symbol: x, version V1"),
    Case("x86-64-library", beside(_A, a=Elf(architecture=X86_64)), "liba.so: "),
    Case("no-byte-order", beside(_A, a=Elf(edit=poke(EI_DATA, 0))), "ELF file data encoding not"),
    _other_abi("soft-float", "armv7l", flags_at=36, flags=0x05000200),
    _other_abi("elf-v1", "ppc64le", flags_at=48, flags=1),
    _other_abi("soft-float-riscv", "riscv64", flags_at=48, flags=0),
    _on_large_pages("linked-for-4k-pages", 4096, "liba.so: ELF load command address/offset not page-aligned"),
    _on_large_pages("linked-for-64k-pages", 65536, LOADS),
    Case("lazy-start-up", beside(program(_A), a=TELLTALE), LOADS),
    Case("missing-data-at-start-up", beside(program(_A), a=Elf(reads="gone")), "symbol lookup error"),
    Case("static-tls-aligned-to-32", beside(claims(8, alignment=32)), LOADS),
    Case("static-tls-aligned-to-64", beside(claims(8, alignment=64))),
    Case("static-tls-aligned-to-128", beside(claims(8, alignment=128)), FULL),
    *boundary(
        "static-tls-after-a-preload",
        lambda size: beside(claims(size), {"LD_PRELOAD": "/app/liba.so"}, a=Elf(tls="y:40:8")),
    ),
    *boundary("static-tls", lambda size: beside(claims(size))),
]
