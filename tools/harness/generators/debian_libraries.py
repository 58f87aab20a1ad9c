"""Writes data/debian-libraries.tsv from the Contents indexes of a Debian mirror."""

import gzip
import re
import urllib.request
from collections import defaultdict

from harness.generators import DATA

RELEASES = {"11": "bullseye", "12": "bookworm", "13": "trixie"}
LINE = re.compile(r"(?:usr/)?lib/(?:x86_64-linux-gnu/)?(lib[\w+.-]+?\.so(?:\.\d+)?) +(\S+)")
HEAD = """\
# The package that holds each library in Debian 11, 12 and 13, from their Contents indexes for amd64.
# Written by tools/generate debian-libraries. "=" stands for the usual name: libfoo1 for libfoo.so.1.
"""


def usual_name(soname: str) -> str:
    stem, _, number = soname.lower().replace("_", "-").partition(".so.")
    return stem + ("-" if stem[-1].isdigit() else "") + number


def packages_in(mirror: str, suite: str) -> dict[str, str]:
    found = {}
    address = f"{mirror}/dists/{suite}/main/Contents-amd64.gz"
    with urllib.request.urlopen(address) as response, gzip.open(response, "rt", errors="replace") as lines:
        for line in lines:
            if match := LINE.match(line):
                places = [place for place in match[2].split(",") if place.startswith(("libs/", "oldlibs/"))]
                names = [place.partition("/")[2] for place in places if not place.endswith("-dev")]
                if names:
                    found[match[1]] = min(names, key=len)
    return found


def main(mirror: str) -> None:
    table: dict[str, dict[str, str]] = defaultdict(dict)
    for number, suite in RELEASES.items():
        for soname, package in packages_in(mirror, suite).items():
            table[soname][number] = "=" if package == usual_name(soname) else package
    rows = [["library", *RELEASES]]
    rows += [[soname, *(table[soname].get(number, "") for number in RELEASES)] for soname in sorted(table)]
    text = HEAD + "".join("\t".join(row).rstrip() + "\n" for row in rows)
    (DATA / "debian-libraries.tsv").write_text(text)
