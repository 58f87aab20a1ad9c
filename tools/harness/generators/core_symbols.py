"""Writes data/core-symbols/: what the core libraries of built-in targets export, read from real builds."""

import csv
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from harness import cache
from harness.generators import DATA
from harness.userlands import core_libraries

FOLDER = DATA / "core-symbols"
GLIBC_LIBRARIES = (
    "ld",
    "libc",
    "libm",
    "libmvec",
    "libpthread",
    "libdl",
    "librt",
    "libutil",
    "libresolv",
    "libanl",
)
DEBIAN_GLIBC = {"bullseye": "2.31", "bookworm": "2.36", "trixie": "2.41"}
DEBIAN_MUSL = {"bullseye": "1.2.2", "bookworm": "1.2.3", "trixie": "1.2.5"}
# No older build is at hand, so these come from musl's release notes.
MUSL_ADDITIONS = dict.fromkeys(("_Fork", "gettid", "reallocarray", "tcgetwinsize", "tcsetwinsize"), "1.2.2")
PREAMBLE = """\
# The exports of {library} on {architecture}. Made by tools/generate core-symbols.
# Source: the dynamic symbol tables of real builds: {releases}.
# A row's symbols exist wherever its version does, from release `from` up to, but not in, `before`.
# From `hidden_from` on they are not the default version. A leading + marks thread-local data.
version\tfrom\tbefore\thidden_from\tsymbols
"""
LOADER_PREAMBLE = """\
# The rows of data/glibc-behaviours.tsv in which a vendor's loader differs from upstream's of that release.
# Made by tools/generate core-symbols, from the strings of real x86_64 builds.
vendor\trelease\tdiffers_in
"""


@dataclass(frozen=True)
class Build:
    release: str
    versions: list[str]
    hidden: dict[tuple[str, str], bool]  # by symbol and version


def number(text: str) -> tuple[int, ...]:
    """(2, 17) for "2.17" and for "GLIBC_2.17"; empty for a name with no number."""
    found = re.fullmatch(r"(?:[A-Za-z]+_)?(\d+(?:\.\d+)*)", text)
    return tuple(map(int, found[1].split("."))) if found else ()


def read_build(release: str, library: Path) -> Build:
    listing = cache.run(["readelf", "--wide", "--dyn-syms", "--version-info", library])
    # In a file whose header does not say GNU, readelf has no name for IFUNC and UNIQUE.
    listing = listing.replace("<OS specific>: 10", "GNU")
    versions = re.findall(r"Flags: (?!BASE).*Index: \d+ +Cnt: \d+ +Name: (\S+)", listing)
    hidden = {}
    pattern = (
        r"^ *\d+: \w+ +\w+ (\w+) +(?:GLOBAL|WEAK|UNIQUE|GNU) +\w+ +(?:\[\w+\] +)?\d+ ([^@\s]+)(@*)(\S*)$"
    )
    symbols = re.findall(pattern, listing, re.MULTILINE)
    by_nm = cache.run(["nm", "--dynamic", "--defined-only", "--extern-only", library]).splitlines()
    if len(symbols) != sum(line.split()[1] != "A" for line in by_nm):
        raise cache.HarnessError(f"readelf and nm disagree on the symbols of {library}")
    for kind, name, marks, version in symbols:
        # Private symbols change with every build, and Debian alone adds fts to musl.
        if version != "GLIBC_PRIVATE" and (version or not name.startswith("fts_")):
            hidden[("+" if kind == "TLS" else "") + name, version] = marks == "@"
    return Build(release, versions, hidden)


def find_library(root: Path, stem: str) -> Path | None:
    name = "ld-linux-*.so.[12]" if stem == "ld" else f"{stem}.so.[0-9]"
    folders = ("lib64", "lib/*-linux-gnu", "usr/lib/*-linux-gnu", "usr/*-linux-gnu/lib")
    found = (path for folder in folders for path in root.glob(f"{folder}/{name}"))
    return next((path for path in found if path.resolve().is_relative_to(root) and path.exists()), None)


def rows_of(builds: list[Build], by_release: bool) -> dict[tuple[str, ...], list[str]]:
    """With `by_release`, a version's number is also the release that brought it, as in glibc."""
    rows: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for build in builds:
        for version in build.versions:
            rows[version, "", "", ""]
    symbols = sorted({key for build in builds for key in build.hidden})
    versions_of = defaultdict(list)
    for name, version in symbols:
        versions_of[name].append(version)

    for name, version in symbols:
        # An older build that has a newer version holds a vendor's backport, which says nothing of the others.
        able = [build for build in builds if not by_release or number(build.release) >= number(version)]
        holders = [build for build in able if (name, version) in build.hidden]
        if not holders:
            continue
        first = holders[0].release if holders[0] != able[0] else ""
        if not by_release and not builds[0].versions:
            first = MUSL_ADDITIONS.get(name, first)
        # Red Hat's 2.28 has later releases' moves into libc, which Debian's 2.28 lacks.
        later = [build.release for build in able[able.index(holders[-1]) + 1 :] if build.release != "2.28"]
        before = later[0] if later else ""
        hiders = [build.release for build in holders if build.hidden[name, version]][:1]
        successors = [other.split("_")[-1] for other in versions_of[name] if number(other) > number(version)]
        hidden_from = min(hiders + successors, key=number) if hiders else ""
        rows[version, first, before, hidden_from].append(name)
    # A version that first appears in a later build than its number says has moved there.
    for version in {version for build in builds for version in build.versions if by_release}:
        able = [build for build in builds if number(build.release) >= number(version)]
        holders = [build for build in able if version in build.versions]
        if number(version) and holders[:1] != able[:1] and not rows[version, "", "", ""]:
            del rows[version, "", "", ""]
            if holders:
                rows[version, holders[0].release, "", ""]
    return rows


def write_table(architecture: str, library: str, builds: list[Build], by_release: bool = False) -> None:
    rows = rows_of(builds, by_release)
    # The first version of a file is special to the loader, so the newest build's order is kept.
    order = list(dict.fromkeys(["", *(version for build in reversed(builds) for version in build.versions)]))
    lines = []
    for key in sorted(rows, key=lambda key: (order.index(key[0]), key)):
        lines.append("\t".join([*key, " ".join(rows[key])]).rstrip("\t") + "\n")
    releases = ", ".join(build.release for build in builds)
    table = FOLDER / architecture / f"{library}.tsv"
    table.parent.mkdir(parents=True, exist_ok=True)
    table.write_text(
        PREAMBLE.format(library=library, architecture=architecture, releases=releases) + "".join(lines)
    )


def write_tables(architecture: str) -> None:
    debian = {suite: core_libraries.debian(suite, architecture) for suite in core_libraries.SUITES}
    roots = {DEBIAN_GLIBC[suite]: root for suite, root in debian.items()}
    roots |= {
        glibc: core_libraries.sysroot(glibc, architecture) for glibc in core_libraries.SYSROOTS[architecture]
    }
    for stem in GLIBC_LIBRARIES:
        paths = {release: find_library(roots[release], stem) for release in sorted(roots, key=number)}
        builds = [read_build(release, path) for release, path in paths.items() if path]
        write_table(architecture, stem, builds, by_release=True)

    musl = {suite: next(root.glob("**/*-linux-musl/libc.so")) for suite, root in debian.items()}
    write_table(architecture, "musl", [read_build(DEBIAN_MUSL[suite], path) for suite, path in musl.items()])
    # These three only ever add versions, so the newest build describes all.
    gcc = core_libraries.gcc_runtime(architecture)
    release = next((gcc.parent / "conda-meta").glob("libstdcxx-*.json")).name.split("-")[1]
    write_table(architecture, "libstdc++", [read_build(release, gcc / "libstdc++.so.6")])
    write_table(architecture, "libgcc_s", [read_build(release, gcc / "libgcc_s.so.1")])
    zlib = next(debian["trixie"].glob("usr/lib/*/libz.so.1")).resolve()
    write_table(architecture, "libz", [read_build(zlib.name.removeprefix("libz.so."), zlib)])


def write_loader_table() -> None:
    lines = (FOLDER.parent / "glibc-behaviours.tsv").read_text().splitlines()
    behaviours = [
        row
        for row in csv.DictReader((line for line in lines if line[0] != "#"), delimiter="\t")
        if row["mark"]
    ]
    roots = {
        ("redhat", glibc): core_libraries.sysroot(glibc, "x86_64")
        for glibc in core_libraries.SYSROOTS["x86_64"]
    }
    roots |= {
        ("debian", glibc): core_libraries.debian(suite, "x86_64") for suite, glibc in DEBIAN_GLIBC.items()
    }
    text = LOADER_PREAMBLE
    for (vendor, glibc), root in roots.items():
        loader = find_library(root, "ld")
        assert loader
        differences = []
        for row in behaviours:
            upstream = number(row["from"]) <= number(glibc) < number(row["before"] or "99")
            if upstream != (row["mark"].encode() in loader.read_bytes()):
                differences.append(row["behaviour"])
        text += f"{vendor}\t{glibc}\t{' '.join(differences)}".rstrip() + "\n"
    (FOLDER / "loaders.tsv").write_text(text)


def main() -> None:
    for each in core_libraries.DEBIAN_NAMES:
        write_tables(each)
    write_loader_table()
