"""Seeded random package indexes, and random requirements on what they hold."""

import functools
import html
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import cache
from harness.accuracy.locks import server, stand_ins

# Each may depend only on those after it.
NAMES = ("amber", "birch-bark", "cedar", "dune", "elm-tree", "fern", "gorse", "hazel", "iris", "juniper")
# As torch is: on the main index with a runtime for x86-64, and on "cpu" and "gpu" with local versions.
TORCH = "flame"
# Only on the index "second", which also has other releases of some of NAMES.
PRIVATE = "inhouse"

_VERSIONS = ("0.9", "1.0", "1.1.post1", "1.10", "2.0b1", "2.0", "2.1.3", "3.0rc1", "3.1.dev2")
_SECOND_VERSIONS = ("0.8", "1.0", "1.5", "2.5")
_REQUIRES_PYTHON = (">=3.8", ">=3.9", ">=3.10", ">=3.11", ">=3.12", ">=3.8,<3.13", ">=3.7,!=3.11.*")
_MARKERS = (
    "sys_platform == 'linux'",
    "sys_platform == 'win32'",
    "sys_platform != 'darwin'",
    "platform_machine == 'x86_64'",
    "platform_machine == 'aarch64'",
    "platform_machine in 'arm64 aarch64'",
    "platform_system == 'Linux' and platform_machine != 'aarch64'",
    "python_version < '3.11'",
    "python_version >= '3.12'",
    "'3.11' <= python_version",
    "python_full_version < '3.12.0'",
    "python_version ~= '3.11'",
    "python_full_version == '3.11.*'",
    "implementation_name == 'pypy' or python_version > '3.12'",
    "os_name == 'posix' and (platform_machine == 'aarch64' or python_version == '3.10')",
    "platform_python_implementation == 'CPython'",
)
_EACH_PYTHON = tuple(f"cp3{minor}-cp3{minor}" for minor in range(10, 14))
_PYTHON_TAGS = (
    _EACH_PYTHON,
    _EACH_PYTHON,
    _EACH_PYTHON[:3],
    ("cp38-abi3",),
    ("cp38-abi3", "cp311-abi3"),
    ("cp39-abi3", "cp312-cp312", "cp313-cp313t", "pp310-pypy310_pp73"),
    ("py3-none",),
)
# Each with the share of native releases that have it.
_PLATFORM_TAGS = {
    "manylinux_2_17_x86_64.manylinux2014_x86_64": 0.75,
    "manylinux_2_5_x86_64.manylinux1_x86_64": 0.15,
    "manylinux2010_x86_64": 0.1,
    "manylinux_2_24_x86_64.manylinux_2_28_x86_64": 0.2,
    "manylinux_2_28_x86_64": 0.4,
    "manylinux_2_34_x86_64": 0.2,
    "manylinux_2_39_x86_64": 0.1,
    "linux_x86_64": 0.1,
    "manylinux2014_aarch64": 0.7,
    "manylinux_2_28_aarch64": 0.5,
    "manylinux_2_34_aarch64": 0.1,
    "musllinux_1_1_x86_64": 0.4,
    "musllinux_1_2_x86_64": 0.7,
    "macosx_11_0_arm64": 0.3,
    "win_amd64": 0.3,
}


@dataclass(frozen=True)
class Release:
    name: str
    version: str
    # What follows the version in each wheel's name.
    tags: Sequence[str]
    has_sdist: bool = False
    requires: Sequence[str] = ()
    requires_python: str | None = None
    yanked: bool = False

    @property
    def files(self) -> list[str]:
        stem = f"{self.name.replace('-', '_')}-{self.version}"
        return [*(f"{stem}-{tag}.whl" for tag in self.tags), *[f"{stem}.tar.gz"] * self.has_sdist]

    @property
    def metadata(self) -> list[str]:
        python = [f"Requires-Python: {self.requires_python}"] if self.requires_python else []
        return [*python, "Provides-Extra: fast", *(f"Requires-Dist: {line}" for line in self.requires)]


@dataclass(frozen=True)
class Indexes:
    releases: Mapping[str, Sequence[Release]]
    folder: Path

    def url(self, index: str) -> str:
        return f"{server.ORIGIN}/indexes/{self.folder.name}/{index}"

    def requirement(self, rng: random.Random, name: str) -> str:
        return _requirement(rng, name, self.releases["main"])

    def requirements(self, rng: random.Random, least: int, most: int) -> list[str]:
        return [self.requirement(rng, name) for name in rng.sample(NAMES, rng.randint(least, most))]

    def loose_wheel(self, name: str) -> str:
        """The place, in `folder` and under `url`, of the wheel "by-path" or "by-url"."""
        return f"loose/{name}/{name.replace('-', '_')}-1.0-py3-none-any.whl"


@functools.cache
def of_seed(seed: int) -> Indexes:
    rng = random.Random(f"indexes {seed}")
    main: list[Release] = []
    for name in reversed(NAMES):
        # One final release at least, so that most requirements can be met.
        versions = {rng.choice(("1.0", "1.10")), *rng.sample(_VERSIONS, rng.randint(0, 4))}
        main += _releases(rng, name, sorted(versions, key=_VERSIONS.index), main)
    second = _releases(rng, PRIVATE, ["1.0", "1.5"], main[:6])
    for name in rng.sample(NAMES, 3):
        second += _releases(rng, name, sorted(rng.sample(_SECOND_VERSIONS, 2)), [])
    loose = [
        Release(name, "1.0", ["py3-none-any"], requires=[_requirement(rng, rng.choice(NAMES), main)])
        for name in ("by-path", "by-url")
    ]
    runtime = Release("gpu-runtime", "12.0", ["py3-none-manylinux2014_x86_64.musllinux_1_2_x86_64"])
    releases = {
        "main": [*main, runtime, *_torch(rng, "")],
        "second": second,
        "cpu": _torch(rng, "+cpu"),
        "gpu": _torch(rng, "+cu126"),
        "loose": loose,
    }
    name = f"{server.SERVED}/indexes/{cache.digest(releases)}"
    return Indexes(releases, cache.entry(name, lambda folder: _publish(releases, folder)))


def _releases(
    rng: random.Random, name: str, versions: Sequence[str], below: Sequence[Release]
) -> list[Release]:
    native = rng.random() < 0.45
    names = sorted({release.name for release in below})
    releases = []
    for age, version in enumerate(versions):
        requires = [
            _requirement(rng, other, below, bound=0.2, extra=rng.random() < 0.3)
            for other in rng.sample(names, min(len(names), rng.randint(0, 3)))
        ]
        tags = _native_tags(rng) if native else [rng.choice(("py3-none-any", "py2.py3-none-any"))]
        if rng.random() < 0.06:
            tags = []
        python = rng.choice(_REQUIRES_PYTHON) if age and rng.random() < 0.5 else None
        yanked = age > 0 and rng.random() < 0.08
        has_sdist = not tags or rng.random() < 0.85
        releases.append(Release(name, version, tags, has_sdist, requires, python, yanked))
    return releases


def _native_tags(rng: random.Random) -> list[str]:
    platforms = [tag for tag, share in _PLATFORM_TAGS.items() if rng.random() < share]
    tags = [f"{python}-{platform}" for python in rng.choice(_PYTHON_TAGS) for platform in platforms]
    if rng.random() < 0.15:
        tags += [f"{build}-{tag}" for tag in tags[::2] for build in (2, 10)]
    if rng.random() < 0.25:
        tags.append("py3-none-any")
    rng.shuffle(tags)
    return tags


def _torch(rng: random.Random, local: str) -> list[Release]:
    requires = [NAMES[-1]]
    if local != "+cpu":
        requires.append("gpu-runtime; sys_platform == 'linux' and platform_machine == 'x86_64'")
    x86 = rng.choice(("manylinux1_x86_64", "linux_x86_64", "manylinux_2_28_x86_64"))
    others = ["manylinux_2_28_aarch64", "macosx_11_0_arm64", *["musllinux_1_2_x86_64"] * (rng.random() < 0.7)]

    def release(version: str, platforms: Sequence[str]) -> Release:
        tags = [f"{python}-{platform}" for python in _EACH_PYTHON for platform in platforms]
        return Release(TORCH, version, tags, requires=requires)

    # torch's own indexes have given the local version to x86-64 alone.
    if local and rng.random() < 0.4:
        return [release(f"2.0{local}", [x86]), release("2.0", others)]
    return [release(f"{version}{local}", [x86, *others]) for version in ("1.0", "2.0")]


def _requirement(
    rng: random.Random, name: str, releases: Sequence[Release], bound: float = 0.4, extra: bool = False
) -> str:
    versions = [release.version for release in releases if release.name == name]
    text = rng.choice((name, name, name.title().replace("-", "_"), name.replace("-", ".")))
    if rng.random() < 0.25:
        text += "[fast]"
    if rng.random() < bound:
        some = rng.choice(versions)
        loose = [f">={versions[0]}", f">={versions[0]},<3", f"<={versions[-1]}", "<2", "!=2.0"]
        text += rng.choice([*loose, f">={some}", f"~={some}", f"=={some}", f"=={some[0]}.*"])
    markers = [rng.choice(_MARKERS)] if rng.random() < 0.35 else []
    if extra:
        markers = [*(f"({marker})" for marker in markers), "extra == 'fast'"]
    return f"{text}; {' and '.join(markers)}" if markers else text


def _publish(indexes: Mapping[str, Sequence[Release]], folder: Path) -> None:
    for index, releases in indexes.items():
        for release in releases:
            place = folder / index / release.name
            place.mkdir(parents=True, exist_ok=True)
            with (place / "index.html").open("a") as page:
                if page.tell() == 0:
                    page.write("<!DOCTYPE html>\n")
                for file in release.files:
                    write = stand_ins.wheel if file.endswith(".whl") else stand_ins.sdist
                    write(place / file, release.metadata)
                    page.write(_link(release, place / file))


def _link(release: Release, file: Path) -> str:
    attributes = f'href="{file.name.replace("+", "%2B")}#sha256={stand_ins.sha256(file)}"'
    if release.requires_python:
        attributes += f' data-requires-python="{html.escape(release.requires_python)}"'
    if release.yanked:
        attributes += ' data-yanked="broken"'
    return f"<a {attributes}>{file.name}</a>\n"
