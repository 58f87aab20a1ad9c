"""Stand-ins for published images: the same Debian release, packages and settings, made here."""

import functools
import shutil
import zipfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from harness import cache
from harness.services import building, image
from harness.services.image import Image
from harness.userlands import private_apt, python_builds, wheels

UV_VERSION = "0.13.15"
_PYTHONS = ("3.11", "3.12", "3.13")
_FOR_PYTHON = "ca-certificates,netbase,tzdata,libbz2-1.0,libffi8,liblzma5,libncursesw6,libsqlite3-0,libuuid1"
_FOR_PYTHON_ON = {
    "bookworm": "libdb5.3,libgdbm6,libnsl2,libreadline8",
    "trixie": "adduser,libdb5.3t64,libgdbm6t64,libreadline8t64",
}
# What conda-forge's CPython needs and the images lack. Only its own modules look here.
_PRIVATE = "usr/local/lib/python-private"
_PRIVATE_LIBRARIES = ("libcrypt.so.2", "libexpat.so.1", "libmpdec.so.4", "libnsl.so.3")
_DISTROLESS_PACKAGES = (
    "base-files", "netbase", "tzdata", "media-types", "libc6", "libssl3t64", "libzstd1", "zlib1g",
    "libstdc++6", "libgcc-s1", "libgomp1", "libbz2-1.0", "libdb5.3t64", "libexpat1", "liblzma5",
    "libsqlite3-0", "libuuid1", "libncursesw6", "libtinfo6", "libcom-err2", "libcrypt1", "libc-bin",
    "libgssapi-krb5-2", "libk5crypto3", "libkeyutils1", "libkrb5-3", "libkrb5support0", "libnsl2",
    "libreadline8t64", "libtirpc3t64", "libffi8", "libpython3.13-minimal", "libpython3.13-stdlib",
    "python3.13-minimal", "python3.13-venv",
)  # fmt: skip


@functools.cache
def catalog() -> Mapping[str, Callable[[], Image]]:
    """By full name. There are more than the projects use, since a patch may choose another."""
    library, uv, distroless = "docker.io/library", "ghcr.io/astral-sh/uv", "gcr.io/distroless"
    makers: dict[str, Callable[[], Image]] = {
        f"{uv}:latest": _uv,
        f"{uv}:{UV_VERSION}": _uv,
        f"{distroless}/python3-debian13:latest": partial(_distroless, "0"),
        f"{distroless}/python3-debian13:nonroot": partial(_distroless, "65532"),
    }
    for suite, number in (("bookworm", 12), ("trixie", 13)):
        for tag in (suite, number):
            makers[f"{library}/debian:{tag}-slim"] = partial(_debian, suite)
        for version in _PYTHONS:
            makers[f"{library}/python:{version}-slim-{suite}"] = partial(_python, version, suite)
    for version in _PYTHONS:
        makers[f"{library}/python:{version}-slim"] = partial(_python, version, "trixie")
        makers[f"{uv}:python{version}-trixie-slim"] = partial(_python_with_uv, version)
    return makers


def _debian(suite: str) -> Image:
    return Image({"Env": [f"PATH={image.DEFAULT_PATH}"], "Cmd": ["bash"]}, (_system(suite),))


def _python(version: str, suite: str) -> Image:
    build = next(each for each in python_builds.BUILDS if each.startswith(f"{version}."))
    layers = [
        _system(suite, f"--include={_FOR_PYTHON},{_FOR_PYTHON_ON[suite]}"),
        image.layer_of(f"python-{build}-on-debian", partial(_install_python, version, build)),
    ]
    if suite == "bookworm":
        layers.append(image.layer_of("python-openssl", _install_openssl))
    env = [
        f"PATH=/usr/local/bin:{image.DEFAULT_PATH}",
        "LANG=C.UTF-8",
        f"PYTHON_VERSION={build.partition('=')[0]}",
    ]
    return Image({"Env": env, "Cmd": ["python3"]}, tuple(layers))


def _uv() -> Image:
    config = {"Env": [f"PATH={image.DEFAULT_PATH}"], "WorkingDir": "/io", "Entrypoint": ["/uv"]}
    return Image(config, (image.layer_of(f"uv-{UV_VERSION}", _install_uv),))


def _python_with_uv(version: str) -> Image:
    python = _python(version, "trixie")
    layer = image.layer_of(f"uv-{UV_VERSION}-on-path", lambda root: _install_uv(root / "usr/local/bin"))
    env = [*python.config["Env"], "UV_TOOL_BIN_DIR=/usr/local/bin"]
    return Image({"Env": env, "Cmd": ["/usr/local/bin/uv"]}, (*python.layers, layer))


def _distroless(user: str) -> Image:
    config = {
        "Env": [f"PATH={image.DEFAULT_PATH}", "LANG=C.UTF-8"],
        "User": user,
        "WorkingDir": "/" if user == "0" else "/home/nonroot",
        "Entrypoint": ["/usr/bin/python3.13"],
    }
    return Image(config, (image.layer_of("distroless-python3-debian13", _install_distroless),))


def _system(suite: str, *options: str) -> Path:
    def install(root: Path) -> None:
        # Otherwise usrmerge would bring Perl's libraries, which the images lack.
        merged = ["--hook-dir=/usr/share/mmdebstrap/hooks/merged-usr"] if suite == "bookworm" else []
        building.install_debian(suite, root, *merged, *options)
        (root / "etc/apt/apt.conf.d/docker-clean").write_text(
            'DPkg::Post-Invoke { "rm -f /var/cache/apt/archives/*.deb"; };\n'
            'Dir::Cache::pkgcache "";\nDir::Cache::srcpkgcache "";\n'
        )
        (root / "etc/apt/apt.conf.d/docker-no-languages").write_text('Acquire::Languages "none";\n')
        (root / "etc/dpkg/dpkg.cfg.d/docker-apt-speedup").write_text("force-unsafe-io\n")
        _write_program(root / "usr/sbin/policy-rc.d", b"#!/bin/sh\nexit 101\n")

    return image.layer_of(f"slim-{suite}-{cache.digest(options)}", install)


def _install_python(version: str, build: str, root: Path) -> None:
    """conda-forge's build on Debian's libraries. Its own libgomp and the like would hide real failures."""
    cache.progress(f"fetching python={build}")
    whole, prefix = root / "conda", root / "usr/local"
    cache.conda_create(whole, [f"python={build}"], "--relocate-prefix", "/usr/local", "--no-pyc")
    for folder in (f"lib/python{version}", f"include/python{version}"):
        shutil.copytree(
            whole / folder, prefix / folder, ignore=shutil.ignore_patterns("*.a", "site-packages")
        )
    (root / _PRIVATE).mkdir()
    for name in _PRIVATE_LIBRARIES:
        if (whole / "lib" / name).exists():
            shutil.copy(whole / "lib" / name, root / _PRIVATE)
    for settings in prefix.glob("lib/*/_sysconfigdata*.py"):
        settings.write_text(settings.read_text().replace("/usr/local/share/zoneinfo", "/usr/share/zoneinfo"))
    python = prefix / f"bin/python{version}"
    python.parent.mkdir()
    cache.run(["strip", "-o", python, whole / "bin" / python.name])

    # While it is here, it runs on the libraries that it came with.
    cache.run(["env", "-i", f"LD_LIBRARY_PATH={whole}/lib", python, "-B", "-m", "ensurepip"])
    for script in prefix.glob("bin/pip*"):
        body = script.read_text().partition("import ")[2]
        script.write_text(f"#!/usr/local/bin/{python.name}\nimport {body}")
    for link, target in (("python3", python.name), ("python", "python3"), ("pip", "pip3")):
        (prefix / "bin" / link).symlink_to(target)
    for unwanted in [whole, *prefix.rglob("__pycache__")]:
        shutil.rmtree(unwanted)
    for module in prefix.glob("lib/*/lib-dynload/*.so"):
        cache.run(["patchelf", "--replace-needed", "libtinfow.so.6", "libtinfo.so.6", module])
        cache.run(["patchelf", "--set-rpath", f"$ORIGIN/../../{Path(_PRIVATE).name}", module])


def _install_openssl(root: Path) -> None:
    """That CPython needs a later one than Debian 12's."""
    cache.conda_create(root / "conda", ["openssl=3.5"], "--relocate-prefix", "/usr/lib", "--no-deps")
    (root / _PRIVATE).mkdir(parents=True)
    for name in ("libcrypto.so.3", "libssl.so.3"):
        shutil.copy(root / "conda/lib" / name, root / _PRIVATE)
    shutil.rmtree(root / "conda")


def _install_uv(folder: Path) -> None:
    """The static programs, from uv's own wheel for musl."""
    folder.mkdir(parents=True, exist_ok=True)
    [path] = wheels.download([f"uv-{UV_VERSION}-py3-none-musllinux_1_1_x86_64.whl"])
    with zipfile.ZipFile(path) as wheel:
        for name in ("uv", "uvx"):
            _write_program(folder / name, wheel.read(f"uv-{UV_VERSION}.data/scripts/{name}"))


def _install_distroless(root: Path) -> None:
    """Exactly those packages, unpacked, with none of their dependencies and no script run."""
    with image.scratch_folder() as name:
        scratch = Path(name)
        apt = private_apt.command(scratch, "deb", "trixie", "main")
        cache.run([*apt, "download", *_DISTROLESS_PACKAGES], cwd=scratch)
        (root / "var/lib/dpkg/status.d").mkdir(parents=True)
        for package in sorted(scratch.glob("*.deb")):
            cache.run(["dpkg-deb", "--extract", package, root])
            status = root / "var/lib/dpkg/status.d" / package.name.partition("_")[0]
            status.write_text(cache.run(["dpkg-deb", "--field", package]))
    for link in ("python", "python3"):
        (root / "usr/bin" / link).symlink_to("/usr/bin/python3.13")
    (root / "etc/passwd").write_text(
        "root:x:0:0:root:/root:/sbin/nologin\nnonroot:x:65532:65532:nonroot:/home/nonroot:/sbin/nologin\n"
    )
    (root / "etc/group").write_text("root:x:0:\nnonroot:x:65532:\n")
    (root / "home/nonroot").mkdir(mode=0o700)
    shutil.chown(root / "home/nonroot", 65532, 65532)
    cache.run(["ldconfig", "-r", root])


def _write_program(path: Path, content: bytes) -> None:
    path.write_bytes(content)
    path.chmod(0o755)
