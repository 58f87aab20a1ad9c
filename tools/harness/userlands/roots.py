"""Real root file systems of several C libraries, and a way to run a program inside one."""

import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from harness import cache

# Builds of conda-forge's sysroot_linux-64, which repackages the glibc of CentOS and AlmaLinux.
_SYSROOTS = {
    "glibc-2.12": "2.12=he073ed8_17",
    "glibc-2.17": "2.17=h0157908_18",
    "glibc-2.28": "2.28=h4ee821c_9",
    "glibc-2.34": "2.34=h087de78_3",
    "glibc-2.39": "2.39=he3f20f0_6",
}
_DEBIAN_SUITES = {"debian-11": "bullseye", "debian-12": "bookworm", "debian-13": "trixie"}
_DEBIAN_GLIBC = {"debian-11": "2.31", "debian-12": "2.36", "debian-13": "2.41"}
# Debian 13 with the libraries that the scoreboard's packages expect of their host.
EQUIPPED = "debian-13-equipped"
_EQUIPMENT = (
    "libarchive13t64,libcairo2,libdbus-1-3,libegl1,libenchant-2-2,libexpat1,libfontconfig1,libfuse2t64,"
    "libgl1,libglib2.0-0t64,libgomp1,libharfbuzz-subset0,libmagic1t64,libmagickwand-7.q16-10,libmpich12,"
    "libodbc2,libpangoft2-1.0-0,libportaudio2,libpq5,libquadmath0,libsdl2-2.0-0,libusb-1.0-0,"
    "libxkbcommon0,libzbar0t64"
)
# With Debian's own node and java.
WITH_HOSTS = {"debian-11-hosts": "bullseye", "debian-13-hosts": "trixie"}
_HOSTS = "nodejs,default-jre-headless,libpq5,libsnappy1v5"
# musl 1.2.3 is the last release without DT_RELR, which recent musllinux wheels use.
_MUSL_SUITES = {"musl": "bookworm", "musl-1.2.5": "trixie"}
_MOUNT_POINTS = ("dev", "proc", "sys", "tmp")

NAMES = (*_SYSROOTS, *_DEBIAN_SUITES, EQUIPPED, *WITH_HOSTS, *_MUSL_SUITES)


@dataclass(frozen=True)
class Userland:
    name: str
    root: Path
    libc: Literal["glibc", "musl"]

    @property
    def glibc_version(self) -> tuple[int, ...] | None:
        if self.libc == "musl":
            return None
        version = _DEBIAN_GLIBC.get(
            "-".join(self.name.split("-")[:2]), self.name.removeprefix("glibc-").partition("+")[0]
        )
        return tuple(int(part) for part in version.split("."))

    def command(
        self,
        argv: Sequence[str | Path],
        binds: Mapping[Path, str] | Mapping[Path, Path] | Mapping[str, str] | None = None,
        env: Mapping[str, str] | None = None,
        cwd: str | Path = "/",
    ) -> list[str]:
        """The command line that runs `argv` inside the root, without a network.

        The root is read-only and /tmp is empty. `binds` maps folders of this machine to writable places
        inside, each either an existing folder or a new one outside the root's populated folders (/work,
        /opt/x and /tmp/x will do; /usr/new will not). The program sees `env` and PWD, nothing else.
        A death by signal N gives the exit status 128 + N.
        """
        words = ["bwrap", "--die-with-parent", "--unshare-net", *self._mounts]
        for outside, inside in (binds or {}).items():
            words += ["--bind", str(outside), str(inside)]
        words += ["--chdir", str(cwd), "--clearenv"]
        for name, value in (env or {}).items():
            words += ["--setenv", name, value]
        return [*words, "--", *map(str, argv)]

    @cached_property
    def _mounts(self) -> list[str]:
        # The top-level entries are mounted one by one, so that new mount points never touch the cached root.
        words = ["--dev", "/dev", "--proc", "/proc", "--ro-bind", "/sys", "/sys", "--tmpfs", "/tmp"]
        for path in sorted(self.root.iterdir()):
            if path.name in _MOUNT_POINTS:
                continue
            if path.is_symlink():
                words += ["--symlink", str(path.readlink()), f"/{path.name}"]
            elif path.is_dir() and not any(path.iterdir()):
                words += ["--dir", f"/{path.name}"]
            else:
                words += ["--ro-bind", str(path), f"/{path.name}"]
        return words


def fetch(name: str) -> Userland:
    """The userland `name`, one of NAMES, downloaded on first use."""
    if name not in NAMES:
        raise cache.HarnessError(f"no userland is called {name}; there are {', '.join(NAMES)}")
    if shutil.which("bwrap") is None:
        raise cache.HarnessError("bwrap is needed to enter a userland: install the package bubblewrap")

    def make(root: Path) -> None:
        cache.progress(f"fetching the userland {name}")
        root.mkdir()
        with tempfile.TemporaryDirectory(dir=root.parent, prefix=".") as scratch:
            if name in _SYSROOTS:
                _make_from_sysroot(_SYSROOTS[name], root, Path(scratch))
            elif name in _DEBIAN_SUITES:
                _bootstrap(_DEBIAN_SUITES[name], root, Path(scratch), "--variant=apt")
            elif name in WITH_HOSTS:
                _bootstrap(WITH_HOSTS[name], root, Path(scratch), "--variant=apt", f"--include={_HOSTS}")
            elif name == EQUIPPED:
                _bootstrap("trixie", root, Path(scratch), "--variant=apt", f"--include={_EQUIPMENT}")
            else:
                _make_musl(_MUSL_SUITES[name], root, Path(scratch))
        for mount_point in _MOUNT_POINTS:
            (root / mount_point).mkdir(exist_ok=True)

    return Userland(name, cache.entry(f"userlands/{name}", make), "musl" if name in _MUSL_SUITES else "glibc")


def _make_from_sysroot(build: str, root: Path, scratch: Path) -> None:
    prefix = scratch / "prefix"
    cache.conda_create(prefix, [f"sysroot_linux-64={build}"], "--no-deps")
    sysroot = prefix / "x86_64-conda-linux-gnu/sysroot"
    bulk = shutil.ignore_patterns("locale", "i18n")
    shutil.copytree(sysroot, root, symlinks=True, ignore=bulk, dirs_exist_ok=True)
    # The sysroot aliases lib to lib64 for the linker's sake. On the real system they are different folders.
    for alias in (root / "lib", root / "usr/lib"):
        alias.unlink()
        alias.mkdir()
    cache.run(["bwrap", "--bind", root, "/", "/sbin/ldconfig", "-X"])


def _bootstrap(suite: str, root: Path, scratch: Path, *options: str) -> None:
    # Going through a tar file leaves the files owned by the caller, who need not be root.
    archive = scratch / "root.tar"
    cache.run(["mmdebstrap", *options, suite, archive])
    cache.run(["tar", "--extract", "--no-same-owner", "--exclude=./dev/*", "--file", archive], cwd=root)


def _make_musl(suite: str, root: Path, scratch: Path) -> None:
    _bootstrap(suite, root, scratch, "--variant=extract", "--include=musl")
    if not (root / "lib").exists():
        (root / "lib").symlink_to("usr/lib")
    # The package's installation script would write this file.
    folders = (root / "etc/ld-musl-x86_64.d/x86_64-linux-musl.path").read_text()
    (root / "etc/ld-musl-x86_64.path").write_text(folders)
