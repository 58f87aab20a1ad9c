"""Writes data/dockerfile/programs.tsv: the programs of the packages in data/image-contents.tsv."""

import csv
import gzip
import re
import urllib.request
from collections import defaultdict

from harness.generators import DATA

SUITES = {"11": "bullseye", "12": "bookworm", "13": "trixie"}
LINE = re.compile(r"(?:usr/)?(s?bin/[^/\s]+) +(\S+)")
# Links that installing a package makes.
ALTERNATIVES = {
    "mawk": "bin/awk bin/nawk",
    "debianutils": "bin/which",
    "util-linux": "bin/pager",
    "gcc": "bin/cc",
    "g++": "bin/c++",
    "imagemagick": "bin/convert bin/identify bin/mogrify",
}
# Alpine's configuration of BusyBox, with the programs of its other base packages.
ALPINE = """
[ [[ addgroup adduser apk arch ash awk base64 basename bc bunzip2 busybox bzcat bzip2 cal cat chgrp chmod
chown chpasswd chroot cksum clear cmp comm cp cpio crond crontab cut date dc dd delgroup deluser df diff
dirname dmesg dos2unix du echo egrep env expand expr factor fallocate false fgrep find flock fold free fuser
getconf getent getopt grep groups gunzip gzip head hexdump hostname iconv id ifconfig install ip kill
killall ldconfig ldd less link ln logger login ls lsof lzcat lzma md5sum mkdir mkfifo mknod mkpasswd mktemp
more mount mountpoint mv nc netstat nice nl nohup nologin nproc nsenter nslookup od passwd paste pgrep pidof
ping pkill printenv printf ps pwd readlink realpath renice rev rm rmdir route run-parts scanelf sed seq
setpriv setsid sha1sum sha256sum sha512sum shred shuf sleep sort split stat strings stty su sync tac tail
tar tee test time timeout top touch tr tree true truncate tty umount uname uniq unix2dos unlink unshare unxz
unzip update-ca-certificates uptime usleep vi watch wc wget which whoami xargs xxd xzcat yes zcat
"""
HEAD = """\
# The programs that a published image has beyond those of `base`, on any of its Debian releases.
# Written by tools/generate image-programs from Debian's archive; Alpine's list is not verified.
image\tbase\tprograms
"""


def add_programs(mirror: str, suite: str, found: dict[str, set[str]]) -> None:
    for architecture in ("amd64", "all"):
        address = f"{mirror}/dists/{suite}/main/Contents-{architecture}.gz"
        with (
            urllib.request.urlopen(address) as response,
            gzip.open(response, "rt", errors="replace") as lines,
        ):
            for match in filter(None, map(LINE.match, lines)):
                for place in match[2].split(","):
                    found[place.rpartition("/")[2]].add(match[1])


def main(mirror: str) -> None:
    of_package = defaultdict(set, {name: set(links.split()) for name, links in ALTERNATIVES.items()})
    for suite in SUITES.values():
        add_programs(mirror, suite, of_package)
    lines = [line for line in (DATA / "image-contents.tsv").read_text().splitlines() if line[0] != "#"]
    of_image: dict[str, set[str]] = {"debian": set(), "python-slim": set(), "python": set()}
    for row in csv.DictReader(lines, delimiter="\t", restval=""):
        for package in row["packages"].split() if row["image"] in of_image else ():
            of_image[row["image"]] |= of_package[package]
    base = of_image.pop("debian")
    rows = [f"debian\t\t{' '.join(sorted(base))}"]
    rows += [f"{image}\tdebian\t{' '.join(sorted(programs - base))}" for image, programs in of_image.items()]
    rows.append("busybox\t\t" + " ".join(f"bin/{name}" for name in ALPINE.split()))
    (DATA / "dockerfile/programs.tsv").write_text(HEAD + "\n".join(rows) + "\n")
