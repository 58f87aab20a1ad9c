"""Finding a library: the order of the search, tokens, subfolders, and what is loaded already."""

from dataclasses import replace

from harness.differential.builder import Elf
from harness.differential.cases.case import (
    EMPTY,
    LOADS,
    MUSL_NOT_FOUND,
    NOT_FOUND,
    TELLTALE,
    Case,
    Since,
    beside,
    on_both,
    on_glibc,
    program,
    rivals,
)
from harness.differential.edits import DT_RUNPATH, dynamic_value
from harness.differential.scene import MAIN, SYSTEM, Absent, HardLink, Scene, Symlink

_ENV = {"LD_LIBRARY_PATH": "/env"}
_A = Elf("liba.so")


def _runpath(runpath: str, folders: str) -> Scene:
    return rivals(Elf("liba.so", runpath=runpath), folders)


def _library_path(value: str, folders: str) -> Scene:
    return rivals(_A, folders, {"LD_LIBRARY_PATH": value})


def _chain(main: Elf, middle: Elf, last: Elf = _A) -> Scene:
    """main needs libb, which needs libc1, which needs liba."""
    files = {
        MAIN: replace(main, needs="libb.so"),
        f"{SYSTEM}/libb.so": replace(middle, needs="libc1.so"),
        f"{SYSTEM}/libc1.so": replace(last, needs="liba.so"),
    }
    return Scene(files | {f"{folder}/liba.so": TELLTALE for folder in ("/one", "/two", SYSTEM)})


def _on_cpu(cpu: str, subfolders: str) -> Scene:
    return replace(
        _runpath("/one", " ".join(["/one", *(f"/one/{each}" for each in subfolders.split())])), cpu=cpu
    )


_ORDER = [
    Case("missing-library", beside(_A), f"liba.so: {NOT_FOUND}", f"liba.so: {MUSL_NOT_FOUND} /app/main)"),
    Case("own-folder-is-not-searched", rivals(_A, "/app"), NOT_FOUND, MUSL_NOT_FOUND),
    on_both("default-folder", rivals(_A, SYSTEM), f"{SYSTEM}/liba.so"),
    Case("usr-lib-is-default-on-debian", rivals(_A, "/usr/lib /usr/lib64"), "lib/liba.so", MUSL_NOT_FOUND),
    Case("usr-local-lib-is-not-default", rivals(_A, "/usr/local/lib"), NOT_FOUND, MUSL_NOT_FOUND),
    on_both("first-folder-of-a-list", _runpath("/none:/two:/one", "/one /two"), "/two/liba.so"),
    Case("rpath-and-environment", rivals(Elf("liba.so", rpath="/one"), "/one /env", _ENV), "/one/", "/env/"),
    on_both("environment-beats-runpath", rivals(Elf("liba.so", runpath="/one"), "/one /env", _ENV), "/env/"),
    on_both("runpath-beats-default", _runpath("/one", f"/one {SYSTEM}"), "/one/"),
    on_both(
        "runpath-voids-rpath", rivals(Elf("liba.so", rpath="/one", runpath="/no"), f"/one {SYSTEM}"), SYSTEM
    ),
    on_both("rpath-is-inherited", _chain(Elf(rpath="/one"), EMPTY), "/one/"),
    on_both("nearest-rpath-first", _chain(Elf(rpath="/one"), Elf(rpath="/two")), "/two/"),
    Case("runpath-inheritance", _chain(Elf(runpath="/one"), EMPTY), SYSTEM, "/one/"),
    Case("ancestor-with-runpath", _chain(Elf(rpath="/one"), Elf(runpath="/two")), "/one/", "/two/"),
    on_both("ancestor-with-both-tags", _chain(Elf(rpath="/one"), Elf(rpath="/two", runpath="/no")), "/one/"),
    Case("runpath-stops-inheritance", _chain(Elf(rpath="/one"), EMPTY, Elf(runpath="/no")), SYSTEM, "/one/"),
    Case(
        "empty-runpath-stops-inheritance",
        _chain(Elf(rpath="/one"), EMPTY, Elf(runpath="/no", edit=dynamic_value(DT_RUNPATH, 0))),
        SYSTEM,
        "/one/",
    ),
    on_both(
        "first-requester-supplies-rpath",
        Scene(
            {
                MAIN: Elf("libb.so libd.so", runpath="/app"),
                "/app/libb.so": Elf("liba.so", rpath="/two"),
                "/app/libd.so": Elf("liba.so", rpath="/one"),
                "/one/liba.so": TELLTALE,
                "/two/liba.so": TELLTALE,
            }
        ),
        "/two/",
    ),
    Case("semicolon-in-environment", _library_path("/no;/one", "/one"), "/one/", MUSL_NOT_FOUND),
    Case("semicolon-in-runpath", _runpath("/no;/one", "/one"), NOT_FOUND, MUSL_NOT_FOUND),
    Case("empty-environment", _library_path("", "/"), NOT_FOUND, MUSL_NOT_FOUND),
    Case("trailing-slashes", _runpath("/one///", "/one"), "/one/liba.so", "/one////liba.so"),
    on_both("paths-are-not-normalised", _runpath("/app/./..//one", "/one"), "/app/./..//one/liba.so"),
    Case("dot-dot-through-a-missing-folder", _runpath("/no/../one", "/one"), NOT_FOUND, MUSL_NOT_FOUND),
    Case("nodeflib", rivals(Elf("liba.so", link="-z nodefaultlib"), SYSTEM), "cannot open shared", SYSTEM),
    Case("nodeflib-after-a-miss", beside(Elf("liba.so", link="-z nodefaultlib")), NOT_FOUND),
    on_both("absolute-name", Scene({MAIN: Elf("/one/liba.so"), "/one/liba.so": TELLTALE}), "/one/liba.so"),
    Case(
        "absolute-name-missing",
        beside(Elf("/no/liba.so"), a=EMPTY),
        f"/no/liba.so: {NOT_FOUND}",
        MUSL_NOT_FOUND,
    ),
    Case("name-too-long", beside(Elf("x" * 300)), "File name too long", only_where=on_glibc),
    Case("long-path", _runpath("/one" + "/." * 260, "/one"), "/./liba.so", MUSL_NOT_FOUND),
    Case(
        "musl-default-path",
        replace(rivals(_A, "/usr/local/lib"), afterwards={"/etc/ld-musl-x86_64.path": Absent()}),
        musl="/usr/local/lib/liba.so",
    ),
    Case(
        "musl-path-file-splits-at-colons",
        replace(rivals(_A, "/one /two"), afterwards={"/etc/ld-musl-x86_64.path": b"/no::/two\n/one"}),
        musl="/two/liba.so",
    ),
]

_TOKENS = [
    on_both("origin", _runpath("$ORIGIN/../one", "/one"), "/app/../one/liba.so"),
    on_both("origin-in-braces", _runpath("${ORIGIN}.libs", "/app.libs"), "/app.libs/liba.so"),
    Case("origin-as-a-prefix", _runpath("$ORIGINAL", "/appAL"), NOT_FOUND, "/appAL/liba.so"),
    Case("origin-before-a-dot", _runpath("$ORIGIN.libs", "/app.libs"), "/app.libs/", "/app.libs/"),
    on_both("origin-in-the-middle", _runpath("/one$ORIGIN", "/one/app"), "/one/app/liba.so"),
    on_both(
        "origin-of-the-ancestor",
        Scene({MAIN: Elf("libb.so", rpath="/one:$ORIGIN"), "/one/libb.so": _A, "/app/liba.so": TELLTALE}),
        "/app/liba.so",
    ),
    on_both(
        "origin-of-a-symlink-is-the-link",
        Scene(
            {
                MAIN: Symlink("../one/main"),
                "/one/main": Elf("liba.so", runpath="$ORIGIN"),
                "/one/liba.so": TELLTALE,
                "/app/liba.so": TELLTALE,
            }
        ),
        "/app/liba.so",
    ),
    on_both(
        "dot-dot-after-a-symlinked-folder",
        Scene({**_runpath("/link/..", "/one").files, "/link": Symlink("/one/deep"), "/one/deep/file": b""}),
        "/link/../liba.so",
    ),
    Case(
        "origin-in-needed", beside(Elf("$ORIGIN/liba.so"), a=TELLTALE), "/app/liba.so", "$ORIGIN/liba.so: No"
    ),
    Case("origin-in-needed-missing", beside(Elf("$ORIGIN/liba.so")), f"/app/liba.so: {NOT_FOUND}"),
    Case(
        "lib", _runpath("/one/$LIB", "/one/lib64 /one/lib/x86_64-linux-gnu"), "-gnu/liba.so", MUSL_NOT_FOUND
    ),
    Case("lib-in-environment", _library_path("/one/${LIB}", "/one/lib64 /one/lib/x86_64-linux-gnu"), "/one/"),
    Case("platform", replace(_runpath("/$PLATFORM", "/x86_64 /haswell"), cpu="zen2"), "/x86_64/liba.so"),
    Case("platform-haswell", replace(_runpath("/$PLATFORM", "/x86_64 /haswell"), cpu="haswell"), "/haswell/"),
    Case("unknown-token", _runpath("/$WORD:/one", "/$WORD /one"), "/$WORD/liba.so", MUSL_NOT_FOUND),
    Case(
        "origin-in-environment-is-the-program",
        rivals(program(Elf("liba.so", link="-z now", calls="gone")), "/app", {"LD_LIBRARY_PATH": "$ORIGIN"}),
        "undefined symbol: gone",
        MUSL_NOT_FOUND,
    ),
]

# The loaders run in /, which is also where hostfit puts a process on a root.
_RELATIVE = [
    on_both("relative-name", Scene({MAIN: Elf("one/liba.so"), "/one/liba.so": TELLTALE}), "one/liba.so: "),
    on_both("relative-folder", _runpath("./one", "/one /app/one"), "./one/liba.so: "),
    Case("empty-element", _library_path("/no::/one", "/ /one"), "liba.so: undefined", "/one/liba.so"),
    Case("trailing-separator", _library_path("/no:", "/"), "liba.so: undefined", MUSL_NOT_FOUND),
    on_both("root-folder", _runpath("/", "/"), "/liba.so: "),
    Case(
        "relative-folder-is-a-file",
        _runpath("app/main:/one", "/one"),
        Since((2, 39), "/one/", NOT_FOUND),
        "/one/",
    ),
    Case(
        "origin-of-a-relative-path",
        Scene(
            {
                MAIN: Elf("one/libb.so"),
                "/one/libb.so": Elf("liba.so", runpath="$ORIGIN"),
                "/one/liba.so": TELLTALE,
            }
        ),
        "/one/liba.so",
        " one/liba.so",
    ),
]

_LEVELS = "glibc-hwcaps/x86-64-v2 glibc-hwcaps/x86-64-v3 glibc-hwcaps/x86-64-v4"
_SUBFOLDERS = [
    Case("hwcaps-baseline", _on_cpu("qemu64", _LEVELS), "/one/liba.so", "/one/liba.so"),
    Case("hwcaps-v2", _on_cpu("nehalem", _LEVELS), "x86-64-v2/liba.so"),
    Case("hwcaps-v3", _on_cpu("haswell", _LEVELS), "x86-64-v3/liba.so"),
    Case("hwcaps-of-this-machine", _on_cpu("host", _LEVELS), "/one/"),
    Case("hwcaps-beat-legacy", _on_cpu("nehalem", "tls glibc-hwcaps/x86-64-v2"), "x86-64-v2/liba.so"),
    Case(
        "earlier-folder-beats-hwcaps",
        replace(_runpath("/one:/two", "/one /two/glibc-hwcaps/x86-64-v2"), cpu="nehalem"),
        "/one/liba.so",
    ),
    Case(
        "hwcaps-in-default-folder",
        replace(rivals(_A, f"{SYSTEM} {SYSTEM}/glibc-hwcaps/x86-64-v2"), cpu="nehalem"),
        "x86-64-v2/liba.so",
    ),
    *(
        Case(f"legacy-{name}", _on_cpu(cpu, folders), Since((2, 37), "/one/liba.so", f"/one/{best}/liba.so"))
        for name, cpu, folders, best in (
            ("tls", "zen2", "tls x86_64", "tls"),
            ("platform", "zen2", "x86_64 haswell", "x86_64"),
            ("combination", "zen2", "tls tls/x86_64 tls/x86_64/x86_64", "tls/x86_64/x86_64"),
            ("haswell", "haswell", "x86_64 haswell", "haswell"),
            ("haswell-is-intel-only", "zen2", "x86_64 haswell", "x86_64"),
        )
    ),
]

_LOADED = [
    on_both(
        "loaded-name-beats-any-search",
        Scene(
            {
                MAIN: Elf("liba.so libb.so", runpath="/app"),
                "/app/liba.so": EMPTY,
                "/app/libb.so": Elf("liba.so", rpath="/one"),
                "/one/liba.so": TELLTALE,
            }
        ),
        LOADS,
    ),
    Case("loaded-soname", beside(Elf("libb.so liba.so"), b=Elf(soname="liba.so")), LOADS, MUSL_NOT_FOUND),
    Case("soname-loaded-too-late", beside(Elf("liba.so libb.so"), b=Elf(soname="liba.so")), NOT_FOUND),
    Case(
        "soname-of-the-opened-file",
        beside(Elf("liba.so", soname="libx.so"), a=Elf("libx.so")),
        LOADS,
        MUSL_NOT_FOUND,
    ),
    on_both("soname-is-not-checked", beside(_A, a=Elf(soname="libother.so")), LOADS),
    Case(
        "path-does-not-match-by-base-name",
        Scene({MAIN: Elf("/one/liba.so liba.so"), "/one/liba.so": EMPTY}),
        NOT_FOUND,
        MUSL_NOT_FOUND,
    ),
    # One object claims its static TLS once. Two copies would not fit.
    *(
        Case(
            name,
            beside(Elf("liba.so libb.so"), a=Elf(tls="x:1000", initial_exec="x", link="-Bsymbolic"), b=b),
            shows,
        )
        for name, b, shows in (
            ("same-file-by-symlink", Symlink("liba.so"), LOADS),
            ("same-file-by-hard-link", HardLink("/app/liba.so"), LOADS),
            (
                "same-bytes-are-another-file",
                Elf(tls="x:1000", initial_exec="x", link="-Bsymbolic"),
                "static TLS",
            ),
        )
    ),
    on_both(
        "libc-is-loaded-already",
        Scene({MAIN: Elf("libc.so.6", rpath="/one"), "/one/libc.so.6": TELLTALE}),
        LOADS,
    ),
    Case("ld-so-is-loaded-already", beside(Elf("ld-linux-x86-64.so.2")), LOADS, MUSL_NOT_FOUND),
    Case("musl-is-libm-too", beside(Elf("libm.so.6")), LOADS, LOADS),
    Case("musl-reserves-names", beside(Elf("libxnet.so librt.x libc.musl-x86_64.so.1")), NOT_FOUND, LOADS),
    Case("musl-is-not-libresolv", beside(Elf("libresolv.so.2")), musl=MUSL_NOT_FOUND),
    Case(
        "musl-replaces-another-libc",
        beside(_A, a=Elf(defines="__libc_start_main data:stdin", calls="telltale")),
        "telltale",
        LOADS,
    ),
]

CASES = _ORDER + _TOKENS + _RELATIVE + _SUBFOLDERS + _LOADED
