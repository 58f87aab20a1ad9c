"""Resolves the newest release of each package, with its dependencies, into exact wheel file names."""

import tempfile
import tomllib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import unquote

from packaging import tags
from packaging.utils import parse_wheel_filename

from harness import cache
from harness.userlands import aged, catalog, newer_cpus, pairs, platforms, pythons

_RESOLVER_PLATFORMS = {"glibc": "x86_64-manylinux_2_39", "musl": "x86_64-unknown-linux-musl"}
_PREAMBLE = """\
# Each wheel, and the packages of packages.toml whose glibc and musl builds install it.
# Made by `tools/accuracy lock`.
wheel\tglibc\tmusl
"""


def regenerate(upgrade: bool) -> None:
    """Keeps the pins of the packages that have some, unless told to `upgrade`."""
    kept = [] if upgrade else catalog.locked()
    users: dict[str, dict[str, list[str]]] = defaultdict(lambda: {"glibc": [], "musl": []})
    for name in sorted(catalog.IMPORTS):
        for package in [build for build in kept if build.name == name] or _builds(name):
            cache.progress(f"{package.own_wheel} and {len(package.wheels) - 1} more")
            for wheel in package.wheels:
                users[wheel][package.libc].append(name)
    rows = ("\t".join([wheel, *map(" ".join, users[wheel].values())]) + "\n" for wheel in sorted(users))
    catalog.LOCK.write_text(_PREAMBLE + "".join(rows))
    pairs.LOCK.write(_pairs({} if upgrade else pairs.LOCK.read()))
    old = {} if upgrade else aged.LOCK.read()
    aged.LOCK.write({name: old.get(name) or _aged(name) for name in aged.IMPORTS})
    old = {} if upgrade else newer_cpus.LOCK.read()
    releases = newer_cpus.listed().items()
    newer_cpus.LOCK.write({name: old.get(name) or _pinned(wanted, "glibc") for name, (_, wanted) in releases})


def _pairs(kept: Mapping[str, Sequence[str]]) -> dict[str, Sequence[str]]:
    environments = {}
    for pair in pairs.listed():
        for partner in (pair.matched, pair.mismatched):
            name = pair.name_with(partner)
            cache.progress(name)
            environments[name] = kept.get(name) or _pinned([*pair.package.split(), partner], "glibc", partner)
    return environments


def _aged(name: str) -> tuple[str, ...]:
    [wheel] = _pinned([name], "glibc", extra_options=["--no-deps", f"--exclude-newer={aged.AS_OF}"])
    cache.progress(wheel)
    return _pinned(
        [f"{name}=={parse_wheel_filename(wheel)[1]}", *aged.EXTRA_REQUIREMENTS.get(name, [])], "glibc"
    )


def _builds(name: str) -> list[catalog.Package]:
    """The glibc build, and the musl build if the same release and its dependencies have one."""
    glibc = _resolve(name, name, "glibc")
    if name not in catalog.NATIVE:
        return [glibc]
    version = parse_wheel_filename(glibc.own_wheel)[1]
    try:
        musl = _resolve(name, f"{name}=={version}", "musl")
    except cache.HarnessError as error:
        if "No solution found" not in str(error):
            raise
        return [glibc]
    fell_back_to_pure_python = musl.own_wheel.endswith("-any.whl") and musl.own_wheel != glibc.own_wheel
    return [glibc] if fell_back_to_pure_python else [glibc, musl]


def _resolve(name: str, requirement: str, libc: str) -> catalog.Package:
    return catalog.Package(
        name, libc, _pinned([requirement, *catalog.EXTRA_REQUIREMENTS.get(name, [])], libc)
    )


def _pinned(
    wanted: Sequence[str], libc: str, override: str = "", extra_options: Sequence[str] = ()
) -> tuple[str, ...]:
    """The wheels that meet the requirements, with their dependencies. `override` overrules them."""
    options = ["--python-version=3.11", f"--python-platform={_RESOLVER_PLATFORMS[libc]}"]
    options += ["--only-binary=:all:", "--format=pylock.toml", "--system-certs", *extra_options]
    with tempfile.TemporaryDirectory() as scratch:
        requirements = Path(scratch, "requirements.in")
        requirements.write_text("\n".join(wanted))
        Path(scratch, "override.in").write_text(override)
        options += [f"--overrides={scratch}/override.in"] if override else []
        lock = tomllib.loads(cache.run([*pythons.tool("uv"), "pip", "compile", *options, requirements]))
    offers = (
        [unquote(wheel["url"].rpartition("/")[2]) for wheel in package["wheels"]]
        for package in lock["packages"]
    )
    return tuple(sorted(_preferred(offer, libc) for offer in offers))


def _preferred(wheels: list[str], libc: str) -> str:
    supported = [
        *tags.cpython_tags((3, 11), ["cp311"], platforms.PREFERENCE[libc]),
        *tags.compatible_tags((3, 11), "cp311", platforms.PREFERENCE[libc]),
    ]
    offered = {tag: wheel for wheel in wheels for tag in parse_wheel_filename(wheel)[3]}
    for tag in supported:
        if tag in offered:
            return offered[tag]
    raise cache.HarnessError(f"none of these fits CPython 3.11 on {libc}: {', '.join(wheels)}")
