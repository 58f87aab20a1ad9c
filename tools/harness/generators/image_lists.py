"""Writes data/image-contents.tsv: apt resolves each image's packages, and Contents gives their libraries."""

import gzip
import os
import re
import subprocess
import tempfile
import time
import urllib.request
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from harness.generators import DATA

RELEASES = {"11": "bullseye", "12": "bookworm", "13": "trixie"}
LINE = re.compile(r"(?:usr/)?lib/x86_64-linux-gnu/(lib[^/\s]*\.so(?:\.[^/\s]*)?) +(\S+)")
HEAD = """\
# The packages of published images and their libraries, for amd64, beyond those of the image in `base`.
# Written by tools/generate image-lists from Debian's archive. What each image asks for is as in
# debuerreotype, docker-library/python at 4f070595, docker-library/buildpack-deps, and
# GoogleContainerTools/distroless at cd080764.
# Date: {}
image\trelease\tbase\tpackages\tlibraries
"""
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
BUILDPACK = """
ca-certificates curl gnupg netbase sq wget git mercurial openssh-client subversion procps autoconf automake
bzip2 default-libmysqlclient-dev dpkg-dev file g++ gcc imagemagick libbz2-dev libc6-dev libcurl4-openssl-dev
libdb-dev libevent-dev libffi-dev libgdbm-dev libglib2.0-dev libgmp-dev libjpeg-dev libkrb5-dev liblzma-dev
libmagickcore-dev libmagickwand-dev libmaxminddb-dev libncurses5-dev libncursesw5-dev libpng-dev libpq-dev
libreadline-dev libsqlite3-dev libssl-dev libtool libwebp-dev libxml2-dev libxslt-dev libyaml-dev make patch
unzip xz-utils zlib1g-dev
"""


@dataclass(frozen=True)
class Image:
    name: str
    base: str
    packages: str
    resolves: bool = True


def images_on(number: str) -> list[Image]:
    t64 = "t64" if number == "13" else ""
    ffi, ssl = ("libffi7", "libssl1.1") if number == "11" else ("libffi8", f"libssl3{t64}")
    # Without usr-is-merged, apt would take usrmerge, and Perl with it.
    merged = "usr-is-merged" if number == "12" else ""
    # What the standard library's modules link to, but for tkinter.
    kept = f"libbz2-1.0 libdb5.3{t64} libgdbm6{t64} liblzma5 libncursesw6 libreadline8{t64}"
    kept += " libsqlite3-0 libuuid1"
    images = [
        Image("debian", "", f"?essential ?priority(required) apt {merged}"),
        Image("python-slim", "debian", f"ca-certificates netbase tzdata {kept} {ffi} {ssl}"),
        # Python has the nis module until 3.12, and builds it where libc6-dev brings its headers.
        Image("python-slim-nis", "python-slim", "" if number == "13" else "libnsl2"),
        Image("python", "debian", f"{BUILDPACK} libbluetooth-dev tk-dev uuid-dev"),
    ]
    if number == "11":
        return images
    python = (
        f"libbz2-1.0 libdb5.3{t64} libexpat1 liblzma5 libsqlite3-0 libuuid1 libncursesw6 libtinfo6 zlib1g "
        "libcom-err2 libcrypt1 libgssapi-krb5-2 libk5crypto3 libkeyutils1 libkrb5-3 libkrb5support0 libnsl2 "
        f"libreadline8{t64} libtirpc3{t64} libffi8"
    )
    distroless = {
        "static": "base-files netbase tzdata media-types",
        "base-nossl": "libc6",
        "base": ssl + (" libzstd1 zlib1g" if number == "13" else ""),
        "cc": "libgomp1 libstdc++6 libgcc-s1",
        "python3": python,
    }
    base = ""
    for name, packages in distroless.items():
        images.append(Image(f"distroless/{name}", base, packages, resolves=False))
        base = images[-1].name
    return images


def libraries_by_package(mirror: str, suite: str) -> dict[str, set[str]]:
    found = defaultdict(set)
    address = f"{mirror}/dists/{suite}/main/Contents-amd64.gz"
    with urllib.request.urlopen(address) as response, gzip.open(response, "rt", errors="replace") as lines:
        for line in lines:
            if match := LINE.match(line):
                for place in match[2].split(","):
                    found[place.rpartition("/")[2]].add(match[1])
    return found


def apt_get(folder: Path, *arguments: str) -> str:
    environment = os.environ | {"APT_CONFIG": str(folder / "apt.conf"), "LC_ALL": "C"}
    command = ["apt-get", *arguments]
    return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout


def prepare_apt(folder: Path, mirror: str, suite: str) -> None:
    for name in ("etc/apt/apt.conf.d", "etc/apt/preferences.d", "var/lib/apt/lists/partial", "var/cache/apt"):
        (folder / name).mkdir(parents=True)
    (folder / "etc/apt/sources.list").write_text(f"deb [signed-by={KEYRING}] {mirror} {suite} main\n")
    (folder / "apt.conf").write_text(
        f'Dir "{folder}"; Dir::State::status "/dev/null"; APT::Architecture "amd64";\n'
        'APT::Sandbox::User "root"; APT::Install-Recommends "false"; Acquire::Languages "none";\n'
    )
    apt_get(folder, "update")


def rows_of(mirror: str, number: str, folder: Path) -> list[str]:
    prepare_apt(folder, mirror, RELEASES[number])
    libraries = libraries_by_package(mirror, RELEASES[number])
    installed: dict[str, set[str]] = {"": set()}
    rows = []
    for image in images_on(number):
        packages = installed[image.base] | set(image.packages.split())
        if image.resolves:
            plan = apt_get(folder, "--simulate", "install", *sorted(packages))
            packages = set(re.findall(r"^Inst (\S+)", plan, re.MULTILINE))
        installed[image.name] = packages
        added = sorted(packages - installed[image.base])
        names = sorted(name for package in added for name in libraries[package])
        rows.append("\t".join([image.name, number, image.base, " ".join(added), " ".join(names)]).rstrip())
    return rows


def main(mirror: str) -> None:
    rows = []
    for number in RELEASES:
        with tempfile.TemporaryDirectory() as folder:
            rows += rows_of(mirror, number, Path(folder))
    text = HEAD.format(time.strftime("%Y-%m-%d")) + "\n".join(rows) + "\n"
    (DATA / "image-contents.tsv").write_text(text)
