"""`tools/accuracy packages`: real .deb and conda packages, PyInstaller programs and a SIF, really run."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from harness import cache, markdown
from harness.accuracy import prediction, remedies
from harness.userlands import pythons, roots
from harness.userlands.roots import Userland

SUITES = ("deb", "conda", "pyinstaller", "sif")
_DEBS = """
bc bzip2 cpio curl dos2unix ed file gawk gettext-base hello htop jq less libcap2-bin libdeflate0
libevent-2.1-7t64 libexpat1 libffi8 libfribidi0 libgif7 libjansson4 libjpeg62-turbo liblzo2-2 libogg0
libopus0 libpng16-16t64 libsodium23 libuv1t64 libwebp7 libyaml-0-2 lua5.4 lz4 m4 make nano ncdu ninja-build
patch patchelf pigz psmisc pv ripgrep rsync sqlite3 strace tree unzip xxd zstd
"""
_CONDAS = """
bzip2 c-ares cmake curl fd-find fmt gmp hdf5 jq libdeflate libffi libpng libsodium libtiff libuv
libwebp-base libxml2 lua lz4-c make ninja nodejs openssl patchelf pcre2 ripgrep snappy sqlite yaml zstd
"""
# The target keeps its own C library, and what only the packages' scripts use.
_LEFT_TO_THE_TARGET = re.compile(r"(libc6|libc-bin|dpkg|debconf|perl.*|init-system-helpers|gcc-\d+-base)_")
_LOADER_ERROR = re.compile(
    r"version `.*' not found|error while loading shared|symbol lookup error|relocation error"
)
_OPENER = """
void *dlopen(const char *, int); char *dlerror(void); int puts(const char *);
int main(int count, char **words) { return dlopen(words[1], 2) ? 0 : (puts(dlerror()), 1); }
"""


@dataclass(frozen=True)
class Outcome:
    case: str
    real: str  # the first error; empty when all runs
    predicted: prediction.Prediction


def run(suites: Sequence[str], hostfit: Path, jobs: int) -> int:
    """Prints each disagreement, and the table. Returns 1 if there is one."""
    makers = {"deb": _deb_cases, "conda": _conda_cases, "pyinstaller": _frozen_cases}
    rows, wrong = [], 0
    for suite in (each for each in suites if each in makers):
        counts: Counter[str] = Counter()
        with ThreadPoolExecutor(jobs) as pool:
            for outcome in pool.map(lambda case: case(), makers[suite](hostfit)):
                verdict = outcome.predicted.verdict
                agrees = verdict == ("fails" if outcome.real else "loads")
                counts[verdict if agrees or verdict == "unknown" else "wrong"] += 1
                if not agrees:
                    print(f"{outcome.case}: really {outcome.real[:200] or 'runs'}")
                    print(f"  {verdict}: {outcome.predicted.reason}")
        rows.append([suite, *(counts[key] for key in ("loads", "fails", "unknown", "wrong"))])
        wrong += counts["wrong"]
    print(markdown.table(["Kind", "Both run", "Both fail", "Unknown", "Wrong"], rows), end="")
    return 1 if wrong or ("sif" in suites and not _sif_is_like_its_root(hostfit)) else 0


def _opener() -> Path:
    """A program that runs on every glibc here, and opens a library with RTLD_NOW."""

    def make(path: Path) -> None:
        old = roots.fetch("glibc-2.17").root
        command = [
            "gcc",
            f"--sysroot={old}",
            f"-B{old}/usr/lib64",
            f"-L{old}/usr/lib64",
            "-xc",
            "-",
            "-ldl",
            "-o",
            str(path),
        ]
        subprocess.run(command, input=_OPENER, text=True, check=True)

    return cache.entry("tools/library-opener", make)


def _first_error(userland: Userland, outside: Path, inside: str, files: Sequence[Path]) -> str:
    """Starts each program and opens each library that lies where a linker would look for it."""
    binds = {_opener(): "/opener"} | ({outside: inside} if inside else {})
    for file in files:
        if file.is_symlink() or not file.is_file() or file.read_bytes()[:4] != b"\x7fELF":
            continue
        path = f"{inside}/{file.relative_to(outside)}"
        headers = cache.run(["readelf", "-ldW", file])
        if "(SONAME)" in headers and re.search(r"^(/usr|/prefix)?/lib(/x86_64-linux-gnu)?/[^/]+$", path):
            argv = ["/opener", path]
        elif "INTERP" in headers and "/share/" not in path:
            argv = [path, "--version"]
        else:
            continue
        command = ["timeout", "2", *userland.command(argv, binds)]
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
        )
        if (argv[0] == "/opener" and done.returncode != 0) or _LOADER_ERROR.search(done.stderr):
            return f"{path}: {(done.stdout + done.stderr).strip()}"
    return ""


def _debs_of(name: str) -> list[Path]:
    """The package of Debian 13, and all that it depends on."""

    def make_state(folder: Path) -> None:
        cache.run(["cp", "--archive", roots.fetch("debian-13").root, folder])
        for file in ("etc/resolv.conf", "etc/hosts"):
            shutil.copy(f"/{file}", folder / file)
        cache.run([*_inside(folder), "apt-get", "update"])

    def make(folder: Path) -> None:
        (folder / "partial").mkdir(parents=True)
        options = [
            "-o",
            "Dir::State::status=/dev/null",
            "-o",
            "Dir::Cache::archives=/mnt",
            "-o",
            "Debug::NoLocking=1",
        ]
        fetch = ["apt-get", "install", "--download-only", "--no-install-recommends", "-y", *options, name]
        cache.run([*_inside(cache.entry("debs/apt", make_state)), "--bind", folder, "/mnt", *fetch])

    found = cache.entry(f"debs/{name}", make).glob("*.deb")
    return sorted(path for path in found if not _LEFT_TO_THE_TARGET.match(path.name))


def _inside(root: Path) -> list[str]:
    return ["bwrap", "--bind", str(root), "/", "--dev", "/dev", "--perms", "1777", "--tmpfs", "/tmp"]


def _deb_cases(hostfit: Path) -> Iterator[Callable[[], Outcome]]:
    def case(name: str, userland: Userland) -> Outcome:
        debs = _debs_of(name)

        def observe() -> str:
            with tempfile.TemporaryDirectory(dir=cache.directory()) as scratch:
                root, alone = Path(scratch, "root"), Path(scratch, "alone")
                cache.link_tree(userland.root, root)
                for deb in debs:
                    cache.run(["dpkg-deb", "--extract", deb, alone])
                cache.link_tree(alone, root)
                (root / "etc/ld.so.cache").unlink()
                cache.run([*_inside(root), "/sbin/ldconfig", "-X"])
                return _first_error(replace(userland, root=root), alone, "", sorted(alone.rglob("*")))

        real = cache.remembered(f"debs/{name}@{userland.name}", observe)
        arguments = [*debs, "--ignore-tags", "--target", userland.root]
        return Outcome(
            f"{name} on {userland.name}", real, prediction.ask_hostfit(hostfit, list(map(str, arguments)))
        )

    for userland in map(roots.fetch, ("debian-11", "debian-12")):
        yield from (lambda name=name, userland=userland: case(name, userland) for name in _DEBS.split())


def _conda_cases(hostfit: Path) -> Iterator[Callable[[], Outcome]]:
    def make(folder: Path, name: str) -> None:
        options = ["--root-prefix", str(cache.directory() / "conda"), "--relocate-prefix", "/prefix"]
        cache.conda_create(folder / "prefix", [name], *options)
        records = [json.loads(path.read_text()) for path in folder.glob("prefix/conda-meta/*.json")]
        for record in records:
            os.link(next(cache.directory().glob(f"conda/pkgs/**/{record['fn']}")), folder / record["fn"])

    def case(name: str, userland: Userland) -> Outcome:
        folder = cache.entry(f"conda-prefixes/{name}", lambda path: make(path, name))
        prefix = folder / "prefix"
        real = cache.remembered(
            f"conda-prefixes/{name}@{userland.name}",
            lambda: _first_error(userland, prefix, "/prefix", sorted(prefix.rglob("*"))),
        )
        packages = sorted(map(str, [*folder.glob("*.conda"), *folder.glob("*.tar.bz2")]))
        arguments = [*packages, "--ignore-tags", "--target", str(userland.root)]
        return Outcome(f"{name} on {userland.name}", real, prediction.ask_hostfit(hostfit, arguments))

    for userland in map(roots.fetch, ("glibc-2.17", "glibc-2.28")):
        yield from (lambda name=name, userland=userland: case(name, userland) for name in _CONDAS.split())


def _frozen_cases(hostfit: Path) -> Iterator[Callable[[], Outcome]]:
    def make(folder: Path) -> None:
        folder.mkdir()
        (folder / "app.py").write_text("import math, ssl, sqlite3\nprint('started')")
        for options in ([], ["--onefile", "--name", "single"]):
            cache.run([*pythons.tool("PyInstaller"), *options, "app.py"], cwd=folder)

    built = cache.entry("frozen", make) / "dist"

    def case(program: str, userland: Userland) -> Outcome:
        done = subprocess.run(
            userland.command([f"/dist/{program}"], {built: "/dist"}), capture_output=True, text=True
        )
        predicted = prediction.ask_hostfit(hostfit, [built / program, "--target", userland.root])
        return Outcome(
            f"{program} on {userland.name}", "" if done.stdout == "started\n" else done.stderr, predicted
        )

    for userland in map(roots.fetch, ("glibc-2.17", "debian-11", "debian-12", "debian-13")):
        yield from (
            lambda name=name, userland=userland: case(name, userland) for name in ("app/app", "single")
        )


def _sif_is_like_its_root(hostfit: Path) -> bool:
    root = pythons.userland_with_python("debian-11").root

    def make(image: Path) -> None:
        with tempfile.TemporaryDirectory(dir=cache.directory()) as scratch:
            cache.conda_create(Path(scratch, "prefix"), ["apptainer"])
            packed = Path(scratch, "root.sqfs")
            cache.run(["mksquashfs", root, packed, "-comp", "zstd", "-Xcompression-level", "1"])
            sif = [f"{scratch}/prefix/bin/apptainer", "sif"]
            cache.run([*sif, "new", image])
            cache.run(
                [*sif, "add", image, packed, "--datatype=4", "--parttype=2", "--partfs=1", "--partarch=2"]
            )

    def findings_on(target: Path, name: str) -> object:
        return remedies.ask(hostfit, "check", *_debs_of(name), "--target", target)["results"][0]["findings"]

    image = cache.entry("images/debian-11.sif", make)
    same = [findings_on(image, name) == findings_on(root, name) for name in _DEBS.split()]
    print(f"A SIF gives the same findings as its root for {sum(same)} of {len(same)} packages.")
    return all(same)
