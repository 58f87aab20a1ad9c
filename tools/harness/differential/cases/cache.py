"""ld.so.cache, as each loader's own ldconfig writes it. musl gets the same folders in its path file."""

from dataclasses import replace

from harness.differential.architectures import FOREIGN
from harness.differential.builder import Elf
from harness.differential.cases.case import MUSL_NOT_FOUND, NOT_FOUND, Case, Since, on_both
from harness.differential.edits import E_MACHINE, poke
from harness.differential.scene import MAIN, SYSTEM, Absent, Scene

_NEEDS_A = Elf("liba.so.1")
_A = Elf(soname="liba.so.1", calls="telltale")


def _cached(folders: str, registered: str = "/one /two", main: Elf = _NEEDS_A) -> Scene:
    return Scene({MAIN: main, **{f"{each}/liba.so.1": _A for each in folders.split()}}, registered=registered)


_NODEFLIB = replace(_NEEDS_A, link="-z nodefaultlib")
_LEVELS = "/one /two/glibc-hwcaps/x86-64-v2 /two/glibc-hwcaps/x86-64-v3"

CASES = [
    *(
        on_both(f"{layout}-layout", replace(_cached("/two"), cache_format=layout), "/two/liba.so.1")
        for layout in ("old", "compat", "new")
    ),
    on_both("first-entry-wins", _cached("/one /two", "/two /one"), "/two/"),
    on_both("beats-default-folder", _cached(f"/one {SYSTEM}"), "/one/"),
    on_both("runpath-beats-it", _cached("/one /app", main=replace(_NEEDS_A, runpath="/app")), "/app/"),
    Case(
        "gives-one-answer",
        replace(_cached("/one /two"), afterwards={"/one/liba.so.1": Absent()}),
        NOT_FOUND,
        "/two/",
    ),
    on_both(
        "stale-entry", replace(_cached(f"/one {SYSTEM}"), afterwards={"/one/liba.so.1": Absent()}), SYSTEM
    ),
    Case(
        "entry-turned-foreign",
        replace(
            _cached(f"/one {SYSTEM}"), afterwards={"/one/liba.so.1": replace(_A, edit=poke(E_MACHINE, 183))}
        ),
        SYSTEM,
    ),
    Case(
        "entry-turned-invalid",
        replace(_cached(f"/one {SYSTEM}"), afterwards={"/one/liba.so.1": b""}),
        "too short",
    ),
    Case("library-added-later", replace(_cached(""), afterwards={"/one/liba.so.1": _A}), NOT_FOUND, "/one/"),
    Case(
        "ld-so-conf-is-not-read",
        replace(_cached("/one"), afterwards={"/etc/ld.so.cache": Absent()}),
        NOT_FOUND,
    ),
    Case(
        "damaged",
        replace(_cached(f"/one {SYSTEM}"), afterwards={"/etc/ld.so.cache": b"glibc-ld.so.cache"}),
        SYSTEM,
    ),
    Case(
        "count-beyond-the-file",
        replace(_cached(f"/one {SYSTEM}"), afterwards={"/etc/ld.so.cache": b"ld.so-1.7.0\0" + b"\xff" * 64}),
        SYSTEM,
        only_where=lambda loader: loader.version >= (2, 31),  # Older ones read past the end.
    ),
    Case(
        "keys-are-sonames",
        Scene({MAIN: Elf("libb.so.1"), "/one/libb.so.1": _A}, registered="/one"),
        NOT_FOUND,
        "/one/libb.so.1",
    ),
    Case(
        "digits-compare-as-numbers", _cached("/one", main=Elf("liba.so.01")), "/one/liba.so.1", MUSL_NOT_FOUND
    ),
    Case(
        "other-class-is-passed-over",
        Scene(
            {**_cached("/two").files, "/one/liba.so.1": replace(_A, architecture=FOREIGN["i686"])},
            registered="/one /two",
        ),
        "/two/",
    ),
    Case("nodeflib-keeps-other-folders", _cached("/one", main=_NODEFLIB), "/one/"),
    Case("nodeflib-drops-default-folders", _cached(SYSTEM, main=_NODEFLIB), "cannot open shared"),
    Case(
        "nodeflib-drops-their-subfolders", _cached(f"{SYSTEM}/sub", f"{SYSTEM}/sub", _NODEFLIB), "cannot open"
    ),
    Case("hwcaps-entry-from-a-later-folder", replace(_cached(_LEVELS), cpu="nehalem"), "x86-64-v2/liba"),
    Case("best-hwcaps-entry", replace(_cached(_LEVELS), cpu="haswell"), "x86-64-v3/liba"),
    Case("hwcaps-in-compat-layout", replace(_cached(_LEVELS), cpu="haswell", cache_format="compat"), "/liba"),
    Case("unsupported-hwcaps-entry", replace(_cached(_LEVELS), cpu="qemu64"), "/one/liba"),
    Case(
        "legacy-tls-entry",
        replace(_cached("/one /two/tls"), cpu="nehalem"),
        Since((2, 37), "/one/", "/two/tls/"),
    ),
    Case(
        "legacy-platform-entry",
        replace(_cached("/one /two/haswell"), cpu="haswell"),
        Since((2, 37), "/one/", "/haswell/"),
    ),
    Case("unsupported-legacy-entry", replace(_cached("/one /two/haswell"), cpu="nehalem"), "/one/"),
]
