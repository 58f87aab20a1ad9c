"""Downloads wheels by exact file name, and installs them whatever their tags say."""

import os
import shutil
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from packaging.utils import parse_wheel_filename

from harness import cache
from harness.userlands import catalog, platforms, pythons

_DATA_FOLDERS = {
    "purelib": pythons.SITE_PACKAGES,
    "platlib": pythons.SITE_PACKAGES,
    "scripts": "bin",
    "headers": "include",
    "data": ".",
}


def download(wheels: Iterable[str]) -> list[Path]:
    """The cached files, in the order asked for."""
    folder = cache.directory() / "wheels"
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / wheel for wheel in wheels]
    while missing := sorted({path.name for path in paths if not path.exists()}):
        # One call of pip takes one set of tags, and one release of each project.
        batches: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
        for wheel in missing:
            abi = wheel.split("-")[-2]
            batches[abi, platforms.most_preferred(wheel)][parse_wheel_filename(wheel)[0]] = wheel
        for (abi, platform), batch in batches.items():
            _download_batch(list(batch.values()), abi, platform, folder)
    return paths


def install(key: str, wheels: Iterable[str]) -> Path:
    """A prefix that holds the wheels, and no interpreter."""

    def make(prefix: Path) -> None:
        for wheel in download(wheels):
            cache.link_tree(_unpacked(wheel), prefix)

    return cache.entry(f"environments/{key}", make)


def environment(package: catalog.Package) -> Path:
    return install(package.key, package.wheels)


def site_packages(package: catalog.Package) -> Path:
    return environment(package) / pythons.SITE_PACKAGES


def _download_batch(wheels: list[str], abi: str, platform: str, folder: Path) -> None:
    cache.progress(f"downloading {len(wheels)} wheels tagged {abi}-{platform}")
    requirements = ["{}=={}".format(*parse_wheel_filename(wheel)[:2]) for wheel in wheels]
    python = f"3.{abi[3:]}" if abi.startswith("cp3") else "3.11"
    options = ["--no-deps", "--only-binary=:all:", "--no-cache-dir", f"--python-version={python}"]
    options += [f"--abi={abi}", f"--platform={platform}"]
    with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
        cache.run([*pythons.tool("pip"), "download", *options, "--dest", scratch, *requirements])
        for path in Path(scratch).iterdir():
            path.rename(folder / path.name)
    if absent := [wheel for wheel in wheels if not (folder / wheel).exists()]:
        raise cache.HarnessError(f"pip chose other files than {', '.join(absent)}")


def _unpacked(wheel: Path) -> Path:
    # All environments share one byte code cache, where only time and size tell two releases apart.
    stamp = 1_000_000_000 + int(cache.digest(wheel.name), 16) % 500_000_000

    def make(prefix: Path) -> None:
        (prefix / pythons.SITE_PACKAGES).mkdir(parents=True)
        with zipfile.ZipFile(wheel) as archive:
            for member in archive.infolist():
                if member.is_dir():
                    continue
                path = prefix / _installed_path(member.filename)
                path.parent.mkdir(parents=True, exist_ok=True)
                with archive.open(member) as source, path.open("wb") as destination:
                    shutil.copyfileobj(source, destination, 1 << 20)
                if member.external_attr >> 16 & 0o111:
                    path.chmod(0o755)
                os.utime(path, (stamp, stamp))

    return cache.entry(f"unpacked/{wheel.stem}", make)


def _installed_path(member: str) -> Path:
    parts = PurePosixPath(member).parts
    if member.startswith("/") or ".." in parts:
        raise cache.HarnessError(f"the member {member} would be installed outside its prefix")
    if parts[0].endswith(".data") and len(parts) > 2:
        return Path(_DATA_FOLDERS[parts[1]], *parts[2:])
    return Path(pythons.SITE_PACKAGES, *parts)
