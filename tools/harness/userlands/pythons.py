"""The interpreters that real imports run on, and the third-party tools that the measurements use."""

import shutil
import sys
from dataclasses import replace
from pathlib import Path

from harness import cache
from harness.userlands import musl_python, roots
from harness.userlands.roots import Userland

PREFIX = "/opt/python"
INTERPRETER = f"{PREFIX}/bin/python3.11"
SITE_PACKAGES = "lib/python3.11/site-packages"

# Builds that run on glibc 2.17. The oldest userlands have no C++ runtime but this one.
_CONDA_SPECS = ("python=3.11.13=h9e4cc4f_0_cpython", "libstdcxx=15.2.0", "libgcc=15.2.0")
_TOOL_VERSIONS = {
    "auditwheel": "6.8.2",
    "elfdeps": "0.4.0",
    "uv": "0.13.15",
    "pip": "25.3",
    "poetry": "2.2.1",
    "PyInstaller": "6.16.0",
}


def userland_with_python(name: str) -> Userland:
    """A copy of a userland with CPython 3.11 in PREFIX, so that hostfit and the real import see one root."""
    bare = roots.fetch(name)

    def make(root: Path) -> None:
        cache.link_tree(bare.root, root)
        cache.link_tree(_prefix(bare), root / PREFIX.lstrip("/"))

    return replace(bare, root=cache.entry(f"userlands/{name}+python", make))


def target_options(userland: Userland) -> list[str]:
    """The options that make hostfit judge a userland from `userland_with_python`."""
    return ["--target", str(userland.root), "--python", INTERPRETER]


def tool(name: str) -> list[str]:
    """The command that starts a pinned tool from PyPI."""
    requirement = f"{name}=={_TOOL_VERSIONS[name]}"

    def make(venv: Path) -> None:
        cache.progress(f"installing {requirement}")
        cache.run([sys.executable, "-m", "venv", venv])
        cache.run([venv / "bin/python", "-m", "pip", "install", requirement])

    # A venv's scripts do not survive its move into place, but its modules do.
    return [str(cache.entry(f"tools/{name}-{_TOOL_VERSIONS[name]}", make) / "bin/python"), "-m", name]


def _prefix(userland: Userland) -> Path:
    if userland.libc == "musl":
        return cache.entry("pythons/musl-3.11", musl_python.build)
    return cache.entry("pythons/conda-3.11", _install_conda_python)


def _install_conda_python(prefix: Path) -> None:
    cache.progress("fetching conda-forge's Python 3.11")
    cache.conda_create(prefix, _CONDA_SPECS, "--relocate-prefix", PREFIX, "--no-pyc", glibc="2.17")
    # pip and setuptools come along unasked, and would stand in for undeclared dependencies.
    shutil.rmtree(prefix / SITE_PACKAGES)
    (prefix / SITE_PACKAGES).mkdir()
