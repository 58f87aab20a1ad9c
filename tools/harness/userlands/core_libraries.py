"""Real builds of the core runtime libraries, for both architectures that built-in targets cover."""

import tempfile
from pathlib import Path

from harness import cache

DEBIAN_NAMES = {"x86_64": "amd64", "aarch64": "arm64"}
SUITES = ("bullseye", "bookworm", "trixie")
# conda-forge's sysroots repackage the glibc of CentOS and AlmaLinux.
SYSROOTS = {"x86_64": ("2.12", "2.17", "2.28", "2.34", "2.39"), "aarch64": ("2.17", "2.28", "2.34", "2.39")}


def debian(suite: str, architecture: str, packages: str = "libc6,libstdc++6,zlib1g,musl") -> Path:
    """A root that holds those packages and what they depend on. No installation script has run."""
    # Debian no longer serves bullseye's last update of libc6 for arm64.
    if (suite, architecture) == ("bullseye", "aarch64"):
        packages = "libc6-arm64-cross,musl"

    def make(root: Path) -> None:
        cache.progress(f"fetching {packages} of Debian {suite} for {architecture}")
        root.mkdir()
        with tempfile.TemporaryDirectory(dir=root.parent, prefix=".") as scratch:
            archive = Path(scratch) / "root.tar"
            options = ["--variant=extract", f"--architectures={DEBIAN_NAMES[architecture]}"]
            cache.run(["mmdebstrap", *options, f"--include={packages}", suite, archive])
            cache.run(["tar", "--extract", "--no-same-owner", "--exclude=./dev/*", "-f", archive], cwd=root)

    return cache.entry(f"core-libraries/{suite}-{architecture}-{cache.digest(packages)}", make)


def sysroot(glibc: str, architecture: str) -> Path:
    """The files of an Enterprise Linux glibc."""
    package = "sysroot_linux-64" if architecture == "x86_64" else f"sysroot_linux-{architecture}"

    def make(root: Path) -> None:
        cache.progress(f"fetching glibc {glibc} for {architecture}")
        with tempfile.TemporaryDirectory(dir=root.parent, prefix=".") as scratch:
            prefix = Path(scratch) / "prefix"
            cache.conda_create(prefix, [f"{package}={glibc}"], "--no-deps")
            (prefix / f"{architecture}-conda-linux-gnu/sysroot").rename(root)

    return cache.entry(f"core-libraries/glibc-{glibc}-{architecture}", make)


def gcc_runtime(architecture: str) -> Path:
    """A folder with the libstdc++ and libgcc_s of the newest GCC that conda-forge has."""
    platform = "linux-64" if architecture == "x86_64" else f"linux-{architecture}"

    def make(prefix: Path) -> None:
        cache.progress(f"fetching the GCC runtime for {architecture}")
        cache.conda_create(prefix, ["libstdcxx", "libgcc"], "--no-deps", "--platform", platform)

    return cache.entry(f"core-libraries/gcc-{architecture}", make) / "lib"
