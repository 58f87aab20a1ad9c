"""One build of each CPython version, for the tables that are read from them."""

from pathlib import Path

from harness import cache

# conda-forge's builds, as version=build: a late release of each minor version.
BUILDS = (
    "3.6.15=hb7a2778_0_cpython",
    "3.7.12=hf930737_100_cpython",
    "3.8.20=h4a871b0_2_cpython",
    "3.9.23=hc30ae73_0_cpython",
    "3.10.22=h267e890_0_cpython",
    "3.11.17=h5f976f7_2_cpython",
    "3.12.15=h5f976f7_2_cpython",
    "3.13.16=hf47f18c_102_cp313",
    "3.14.8=hcd007b5_102_cp314",
    "3.15.1=h6e52b48_100_cp315",
    "3.13.13=h0c81058_0_cp313t",
    "3.14.6=hf9ea5aa_1_cp314t",
)


def bare_interpreter(build: str) -> Path:
    """The interpreter of a build, installed without its dependencies."""
    return _interpreter(build, "bare", "--no-deps")


def whole_interpreter(build: str) -> Path:
    """The same with its libraries, so that all its modules import."""
    return _interpreter(build, "whole")


def _interpreter(build: str, kind: str, *options: str) -> Path:
    def install(prefix: Path) -> None:
        cache.progress(f"fetching python={build}")
        cache.conda_create(prefix, [f"python={build}"], *options)

    prefix = cache.entry(f"pythons/{kind}-{build.replace('=', '-')}", install)
    return prefix / f"bin/python3.{build.split('.')[1]}"
