"""Writes data/conda-libraries.tsv, by installing conda-forge's packages of commonly missing libraries."""

import re
import tempfile
from pathlib import Path

from harness import cache
from harness.generators import DATA

HEAD = """\
# The conda-forge package that holds each library, for linux-64. Written by tools/generate conda-libraries.
library\tpackage
"""
PACKAGES = """
libgl libegl libglx libopengl libglu libglib xorg-libx11 xorg-libxext xorg-libxrender xorg-libxt xorg-libsm
xorg-libice xorg-libxi xorg-libxrandr xorg-libxfixes xorg-libxtst libxcb libxkbcommon fontconfig libfreetype6
cairo pango dbus nss alsa-lib libsndfile portaudio libmagic zbar libusb libstdcxx libgcc libgomp llvm-openmp
libgfortran5 tbb libopenblas libblas liblapack libpq unixodbc openssl libffi libzlib zstd liblzma bzip2
libsqlite libexpat libxcrypt libpng libjpeg-turbo libtiff yaml libsodium libuuid krb5 libarchive libcurl
libnuma libva libdrm pulseaudio-client ocl-icd libvulkan-loader gmp
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        prefix = Path(folder) / "env"
        cache.conda_create(prefix, PACKAGES.split(), "--no-deps")
        rows = {
            f"{library}\t{package}\n"
            for package in PACKAGES.split()
            for record in prefix.glob(f"conda-meta/{package}-[0-9]*.json")
            for library in re.findall(r'"lib/(lib[^/"]+\.so\.[0-9]+)"', record.read_text())
        }
    (DATA / "conda-libraries.tsv").write_text(HEAD + "".join(sorted(rows)))
