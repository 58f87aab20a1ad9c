"""Real inputs of every kind, a small and a large one of each. Speed was tuned on none of them."""

import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness import cache
from harness.benchmarks import import_benchmark, start_benchmark, wheel_benchmark
from harness.benchmarks.timing import ANY_VERDICT, Contender, Timed
from harness.dockerfiles import projects
from harness.services import building, recipes
from harness.userlands import catalog, private_apt, pythons, wheels

Words = Sequence[str | Path]
SLIM = "--target=python:3.11-slim"
_NOT_FOR_IMAGES = ("audit", "gate", "diff --for")


@dataclass(frozen=True)
class Input:
    paths: Words
    # The same files, handled by something other than `check`.
    yardstick: Timed


@dataclass(frozen=True)
class Kind:
    name: str
    yardstick: str
    # Takes a scratch folder, and `small` or `large`.
    make: Callable[[Path, str], Input]
    small: str
    large: str
    # The commands that do not take it.
    refused_by: Sequence[str] = ()


def _each_unpacked(command: str, files: Words) -> Input:
    return Input(files, Contender(["sh", "-ec", f"for file; do {command}; done", "sh", *files]))


def _elf(file: Path) -> Input:
    return Input([file], Contender(["readelf", "--dynamic", "--dyn-syms", "--version-info", file]))


def _of_package(name: str) -> Path:
    """`ray/_raylet.so`, in the environment of the package `ray`."""
    return next(wheels.site_packages(catalog.build(name.partition("/")[0])).glob(name))


def _wheel(_: Path, name: str) -> Input:
    wheel = wheel_benchmark.wheel_of(name)
    return Input([wheel], wheel_benchmark.inflation(wheel))


def _environment(_: Path, name: str) -> Input:
    package = catalog.build(name)
    return Input([wheels.site_packages(package)], import_benchmark.really_importing(package))


def _conda(specs: str, *options: str) -> Path:
    """Holds a prefix, and the packages that it was made from."""

    def make(folder: Path) -> None:
        cache.conda_create(folder / "prefix", specs.split(), f"--root-prefix={folder}/root", *options)
        for package in folder.glob("root/pkgs/**/*.conda"):
            package.rename(folder / package.name)
        shutil.rmtree(folder / "root")

    return cache.entry(f"bench/conda-{cache.digest(specs, options)}", make)


def _conda_prefix(_: Path, name: str) -> Input:
    prefix = _conda(f"python=3.12 {name}") / "prefix"
    module = catalog.IMPORTS[name][0]
    return Input([prefix], Contender([prefix / "bin/python", "-c", f"import os, {module}; os._exit(0)"]))


def _conda_packages(_: Path, specs: str) -> Input:
    return _each_unpacked("unzip -p $file '*.zst' | zstd -d", sorted(_conda(specs).glob("*.conda")))


def project_of(kind: str, needs: Sequence[str], code: str = "") -> Path:
    """As `requirements`, a `project` with no lock, or its `lock`."""

    def make(folder: Path) -> None:
        folder.mkdir()
        (folder / "main.py").write_text(code)
        if kind == "requirements":
            (folder / "requirements.txt").write_text("\n".join(needs))
            return
        manifest = f'name = "app"\nversion = "1"\nrequires-python = "==3.11.*"\ndependencies = {list(needs)}'
        (folder / "pyproject.toml").write_text(f"[project]\n{manifest}\n")
        if kind == "lock":
            lock = ["lock", "--no-cache", "--native-tls", f"--python={sys.executable}"]
            cache.run([*pythons.tool("uv"), *lock], cwd=folder)

    folder = cache.entry(f"bench/{kind}-{cache.digest(needs, code)}", make)
    return folder / {"requirements": "requirements.txt", "project": "", "lock": "uv.lock"}[kind]


def _project(kind: str, scratch: Path, name: str) -> Input:
    package = catalog.build(name)
    install = [*pythons.tool("uv"), "pip", "install", "--no-cache", "--no-index", "--no-deps", "--reinstall"]
    install += [f"--python={sys.executable}", f"--target={scratch}/installed"]
    pin = "==".join(package.own_wheel.split("-")[:2])
    path = project_of(kind, [pin], f"import {package.modules[0]}\n")
    return Input([path], Contender([*install, *wheels.download(package.wheels)]))


def _deb(_: Path, name: str) -> Input:
    return _each_unpacked("dpkg-deb --fsys-tarfile $file", [private_apt.archive(name)])


def _tarball(_: Path, name: str) -> Input:
    def make(file: Path) -> None:
        cache.run(["tar", "--create", "--gzip", "--file", file, "usr"], cwd=private_apt.unpacked(name))

    return _each_unpacked("gzip -d <$file", [cache.entry(f"bench/{name}.tar.gz", make)])


def _rpm(scratch: Path, name: str) -> Input:
    """Debian's files, packed by rpmbuild."""

    def make(file: Path) -> None:
        spec = f"Name: {name}\nVersion: 1\nRelease: 1\nSummary: -\nLicense: -\n%description\n%files\n/usr\n"
        (scratch / "spec").write_text(spec)
        shutil.copytree(private_apt.unpacked(name) / "usr", scratch / "root/usr", symlinks=True)
        options = [f"--define=_topdir {scratch}", "--define=_binary_payload w3.zstdio"]
        cache.run(["rpmbuild", "-bb", *options, f"--buildroot={scratch}/root", scratch / "spec"])
        shutil.move(next(scratch.glob("RPMS/*/*.rpm")), file)

    return _each_unpacked("rpm2cpio $file", [cache.entry(f"bench/{name}.rpm", make)])


def _jar(_: Path, name: str) -> Input:
    of_maven = name == "jansi"
    jar = next(_conda("maven=3.9", "--no-deps").rglob("jansi-2*.jar")) if of_maven else _of_package(name)
    return _each_unpacked("unzip -p $file", [jar])


def _frozen(scratch: Path, name: str) -> Input:
    def make(program: Path) -> None:
        package = catalog.build(name)
        (scratch / "app.py").write_text(f"import {package.modules[0]}\n")
        freeze = ["env", f"PYTHONPATH={wheels.site_packages(package)}", "PYTHONDONTWRITEBYTECODE=1"]
        cache.run([*freeze, *pythons.tool("PyInstaller"), "--onefile", "app.py"], cwd=scratch)
        shutil.move(scratch / "dist/app", program)

    program = cache.entry(f"bench/frozen-{name}", make)
    return Input([program], Contender([program]))


def _image(scratch: Path, name: str) -> Input:
    recipe = recipes.ALL[name]
    image = building.images([recipe])[name]
    image.write_archive(scratch / "app.tar")
    return Input([scratch / "app.tar"], start_benchmark.RealStart(recipe, image))


def _dockerfile(hostfit: Path, _: Path, name: str) -> Input:
    folder = projects.ALL[name].folder()
    alone = Contender([hostfit, "check", folder, "--target=python:3.12-slim"], ANY_VERDICT)
    return Input([folder / "Dockerfile"], alone)


def kinds(hostfit: Path) -> list[Kind]:
    def of_package(_: Path, name: str) -> Input:
        return _elf(_of_package(name))

    def of_debian(pattern: str, _: Path, name: str) -> Input:
        return _elf(next(private_apt.unpacked(name).rglob(pattern)))

    def of_project(kind: str, *refused_by: str) -> Kind:
        return Kind(kind, "uv's install", partial(_project, kind), "flask", "streamlit", refused_by)

    return [
        Kind("wheel", "inflation", _wheel, "msgspec", "ray"),
        Kind("shared object", "readelf", of_package, "msgspec/_core.*.so", "ray/_raylet.so"),
        Kind("executable", "readelf", partial(of_debian, "bin/*"), "ncdu", "pandoc"),
        Kind("addon", "readelf", partial(of_debian, "*.node"), "node-iconv", "node-opencv"),
        Kind("environment", "real import", _environment, "flask", "mlflow"),
        Kind("conda prefix", "real import", _conda_prefix, "pyyaml", "h5py"),
        of_project("requirements", "inspect", "audit"),
        of_project("project"),
        of_project("lock", "inspect", "audit"),
        Kind(".deb", "unpacking", _deb, "ncdu", "pandoc"),
        Kind(".rpm", "unpacking", _rpm, "ncdu", "pandoc"),
        Kind("tarball", "unpacking", _tarball, "ncdu", "pandoc"),
        Kind(".conda", "unpacking", _conda_packages, "jq", "python=3.12 h5py"),
        Kind("JAR", "unpacking", _jar, "jansi", "ray/jars/ray_dist.jar"),
        Kind("PyInstaller program", "real start", _frozen, "msgspec", "h5py"),
        Kind("image", "real start", _image, "held-out-4", "held-out-3", _NOT_FOR_IMAGES),
        Kind(
            "Dockerfile",
            "check of its project",
            partial(_dockerfile, hostfit),
            "held-out-2",
            "held-out-3",
            _NOT_FOR_IMAGES,
        ),
    ]
