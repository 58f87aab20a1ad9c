"""The uv.lock files of public projects, with each wheel replaced by a stand-in on loopback."""

import random
import re
import shutil
import tomllib
import urllib.request
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from packaging.specifiers import SpecifierSet

from harness import cache
from harness.accuracy.locks import installers, judges, server, stand_ins
from harness.accuracy.locks.case import PLATFORMS, Case, Platform, Selection

PROJECTS: Mapping[str, Any] = tomllib.loads(Path(__file__).with_name("public.toml").read_text())

_RUN_NOTHING = ("--no-install-local", "--no-build")
_PYTHONS = ("3.12", "3.11", "3.13", "3.10", "3.14")
_URL = re.compile(r'\burl = "(https?://[^"]+)"')
_WHEEL_ENTRY = re.compile(r'\{ url = "([^"]+\.whl)"(, hash = "[^"]+")?(, size = \d+)?')
# Other wheels get none: a program that chose one would be refused by the server, and so differ.
_HAS_STAND_IN = re.compile(r"(-any|linux\w*_(x86_64|aarch64))\.whl$")


def cases(name: str) -> Iterator[Case]:
    origin = PROJECTS[name]
    folder = cache.entry(
        f"locks/projects/public-{name}-{cache.digest(origin)}",
        lambda place: _redirect(_downloaded(name), place),
    )
    lock = tomllib.loads((folder / "uv.lock").read_text())
    sync = [*installers.command("uv"), "sync", "--frozen"]
    for selection in _selections(name, lock):
        # To uv, --no-dev would take back --group dev.
        dev = [] if "dev" in selection.groups else ["--no-dev"]
        for platform in (_admitted(platform, lock["requires-python"]) for platform in PLATFORMS):
            yield Case(
                f"{selection}/{platform}",
                folder,
                [".", *platform.hostfit_options(), *selection.options()],
                [*sync, *dev, *_RUN_NOTHING, *platform.uv_options(), *selection.options()],
                judges.sync_stand_ins,
                within=selection.within,
            )


def _downloaded(name: str) -> Path:
    """The lock and the pyproject.toml files, and none of the project's code."""
    repository, commit = PROJECTS[name]["repository"], PROJECTS[name]["commit"]

    def make(folder: Path) -> None:
        cache.progress(f"fetching the lock of {repository}")
        places = [".", *PROJECTS[name].get("folders", [])]
        for path in [Path("uv.lock"), *(Path(place, "pyproject.toml") for place in places)]:
            url = f"https://raw.githubusercontent.com/{repository}/{commit}/{quote(str(path))}"
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            try:
                with urllib.request.urlopen(url, timeout=60) as response:
                    (folder / path).write_bytes(response.read())
            except OSError as error:
                raise cache.HarnessError(f"cannot fetch {url}: {error}") from error

    return cache.entry(f"locks/public/{name}-{commit[:12]}", make)


def _redirect(original: Path, folder: Path) -> None:
    shutil.copytree(original, folder)
    text = (folder / "uv.lock").read_text()
    # A dependency given by URL is in pyproject.toml too, and the lock must still match that.
    direct = re.findall(r'^source = \{ url = "([^"]+)"', text, re.MULTILINE)
    for pyproject in folder.rglob("pyproject.toml"):
        for url in direct:
            pyproject.write_text(pyproject.read_text().replace(url, _on_loopback(url)))
    text = _URL.sub(lambda found: f'url = "{_on_loopback(found[1])}"', text)
    (folder / "uv.lock").write_text(_WHEEL_ENTRY.sub(_stand_in_entry, text))


def _on_loopback(url: str) -> str:
    return f"{server.ORIGIN}/files/{Path(urlsplit(url).path).name}"


def _stand_in_entry(entry: re.Match[str]) -> str:
    url, has_hash, has_size = entry.groups()
    if not _HAS_STAND_IN.search(url):
        return entry[0]
    wheel = cache.directory() / server.SERVED / "files" / unquote(Path(url).name)
    if not wheel.exists():
        wheel.parent.mkdir(parents=True, exist_ok=True)
        stand_ins.wheel(wheel)
    digest = f', hash = "sha256:{stand_ins.sha256(wheel)}"' if has_hash else ""
    return f'{{ url = "{url}"{digest}' + (f", size = {wheel.stat().st_size}" if has_size else "")


def _admitted(platform: Platform, requires_python: str) -> Platform:
    """A Python that the lock refuses would test nothing else in it."""
    admitted = SpecifierSet(requires_python)
    return replace(platform, python=next(p for p in (platform.python, *_PYTHONS) if f"{p}.99" in admitted))


def _selections(name: str, lock: Mapping[str, Any]) -> list[Selection]:
    """The default, some extras and a group, each side of a conflict and both at once, and one member."""
    rng = random.Random(name)
    places = {
        place: package
        for package in lock["package"]
        if (place := package["source"].get("editable") or package["source"].get("virtual"))
    }
    selections = [Selection()]
    root = places.get(".", {})
    conflicts = [
        [item for item in items if item["package"] == root.get("name")] for items in lock.get("conflicts", [])
    ]
    for items in conflicts:
        for chosen in [*([item] for item in items), items[:2]]:
            extras, groups = ([item[kind] for item in chosen if kind in item] for kind in ("extra", "group"))
            selections.append(Selection(extras, groups))
    contested = {value for items in conflicts for item in items for value in item.values()} | {"dev"}
    extras = sorted(set(root.get("optional-dependencies", {})) - contested)
    groups = sorted(set(root.get("dev-dependencies", {})) - contested)
    selections.append(
        Selection(rng.sample(extras, min(2, len(extras))), rng.sample(groups, min(1, len(groups))))
    )
    members = lock.get("manifest", {}).get("members", [])
    others = [Path(place) for place, package in places.items() if place != "." and package["name"] in members]
    # From a member that lies within another, uv does not find the workspace, and so not the lock.
    if outermost := [place for place in others if not set(place.parents) & set(others)]:
        selections.append(Selection(within=str(rng.choice(outermost))))
    return list({str(selection): selection for selection in selections}.values())
