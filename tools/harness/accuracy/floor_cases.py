"""What `tools/accuracy floor` asks about: packages, venvs, conda prefixes and locks, each really imported."""

import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness import cache
from harness.userlands import catalog, pythons, real_import, wheels
from harness.userlands.roots import Userland

_PACKAGES = 40
_QEMU = "/usr/bin/qemu-x86_64-static"
_VENVS = {
    "venv-service": "aiohttp orjson cryptography psycopg2-binary",
    "venv-science": "pandas scipy pyarrow",
    "venv-text": "lxml regex rapidfuzz pyyaml",
    "venv-maps": "shapely pyproj rtree",
    "venv-columns": "polars duckdb zstandard",
}
# What is installed, and what is imported.
_PREFIXES = {
    "conda-numpy": ("python=3.12 numpy=2.2", "numpy"),
    "conda-hexagons": ("python=3.12 h3-py=4.4.1 pyyaml", "h3 yaml"),
}
_LOCKS = {
    "lock-many-builds": (
        "numpy==2.2.6 pillow==11.3.0 cryptography==45.0.7",
        "numpy PIL.Image cryptography.fernet",
    ),
    "lock-one-build": ("numpy==2.3.2 orjson==3.11.3", "numpy orjson"),
}


@dataclass(frozen=True)
class Case:
    arguments: Sequence[str]  # for hostfit
    imports: Callable[[Userland, str], bool]  # on that root, and on that CPU of qemu unless it is empty
    # conda-forge's Python, which the roots have, needs SSE3. For a CPU without, this binds in Debian's.
    imports_on_old_cpu: Callable[[Userland, str], bool]


def names() -> list[str]:
    native = sorted(catalog.NATIVE)
    step = len(native) // _PACKAGES
    return [*native[::step], *native[3 :: 2 * step], *_VENVS, *_PREFIXES, *_LOCKS]


def case(name: str) -> Case:
    if name in _VENVS:
        return _venv(name)
    if name in _PREFIXES:
        return _prefix(name)
    if name in _LOCKS:
        return _lock(name)
    package = catalog.build(name)
    return _of_wheels(wheels.site_packages(package), package.modules, lambda _: wheels.environment(package))


def _asking(path: Path, modules: Sequence[str]) -> list[str]:
    return [str(path), *(f"--import={module}" for module in modules)]


def _of_wheels(path: Path, modules: Sequence[str], installed: Callable[[Userland], Path]) -> Case:
    """An environment that is empty could not be installed there."""

    def imports(root: Userland, cpu: str) -> bool:
        prefix = installed(root)
        return real_import.of_modules(modules, prefix.name, lambda: prefix, root, cpu).outcome == "loads"

    def imports_on_old_cpu(root: Userland, cpu: str) -> bool:
        binds = {
            Path(real_import.HOST_PYTHON): "/debian/bin/python3.11",
            Path("/usr/lib/python3.11"): "/debian/lib/python3.11",
            installed(root): real_import.VENV,
            cache.entry("bytecode/debian", Path.mkdir): "/bytecode",
            Path(_QEMU): "/qemu",
        }
        env = {
            "PYTHONPATH": f"{real_import.VENV}/{pythons.SITE_PACKAGES}",
            "PYTHONPYCACHEPREFIX": "/bytecode",
        }
        env |= {"HOME": "/tmp", "PATH": "/usr/bin:/bin"}
        python = ["/debian/bin/python3.11", "-S", "-P", "-c", "import " + ", ".join(modules)]
        if not _succeeds(root.command(python, binds, env)):
            raise cache.HarnessError(f"Debian's Python cannot import {' '.join(modules)}, so it is no judge")
        return _succeeds(root.command(["/qemu", "-cpu", cpu, *python], binds, env))

    return Case([*_asking(path, modules), "--python=3.11"], imports, imports_on_old_cpu)


def _succeeds(command: Sequence[str]) -> bool:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=900)
    if done.stderr.startswith(b"bwrap:"):
        raise cache.HarnessError(done.stderr.decode().strip())
    return done.returncode == 0


def _venv(name: str) -> Case:
    packages = [catalog.build(each) for each in _VENVS[name].split()]
    files = sorted({wheel for package in packages for wheel in package.wheels})
    key = f"{name}-{cache.digest(files)}"

    def make(venv: Path) -> None:
        cache.link_tree(wheels.install(key, files), venv)
        real_import.make_venv(venv)

    venv = cache.entry(f"floors/{key}", make)
    return _of_wheels(venv, [module for package in packages for module in package.modules], lambda _: venv)


def _prefix(name: str) -> Case:
    specs, modules = (each.split() for each in _PREFIXES[name])
    options = ["--relocate-prefix", "/env", "--no-pyc"]
    key = f"{name}-{cache.digest(specs)}"
    prefix = cache.entry(f"floors/{key}", lambda path: cache.conda_create(path, specs, *options))

    def imports(root: Userland, cpu: str) -> bool:
        argv = ["/env/bin/python", "-B", "-c", "import " + ", ".join(modules)]
        binds = {prefix: "/env", Path(_QEMU): "/qemu"}
        return _succeeds(root.command(["/qemu", "-cpu", cpu, *argv] if cpu else argv, binds))

    return Case(_asking(prefix, modules), imports, imports)


def _lock(name: str) -> Case:
    pins, modules = (each.split() for each in _LOCKS[name])
    key = f"{name}-{cache.digest(pins)}"
    uv = [*pythons.tool("uv"), "pip"]
    options = ["--python-version=3.11", "--only-binary=:all:", "--no-cache", "--native-tls"]

    def write(folder: Path) -> None:
        folder.mkdir()
        (folder / "pins.in").write_text("\n".join(pins))
        cache.run([*uv, "compile", "pins.in", "--universal", "-o", "pylock.toml", *options], cwd=folder)

    lock = cache.entry(f"floors/{key}", write) / "pylock.toml"

    def install(platform: str, prefix: Path) -> None:
        site = prefix / pythons.SITE_PACKAGES
        site.mkdir(parents=True)
        try:
            cache.run(
                [*uv, "install", "-r", lock, f"--python-platform={platform}", "--target", site, *options]
            )
        except cache.HarnessError as error:
            if "can't be installed because" not in " ".join(str(error).split()):
                raise

    def installed(root: Userland) -> Path:
        # uv knows no later one, and no wheel of these asks for it.
        platform = "x86_64-manylinux_2_{1}".format(*min(root.glibc_version or (), (2, 36)))
        return cache.entry(f"floors/{key}-{platform}", partial(install, platform))

    return _of_wheels(lock, modules, installed)
