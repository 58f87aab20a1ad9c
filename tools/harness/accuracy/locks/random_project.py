"""A seeded random uv project."""

import random
from dataclasses import dataclass, field
from pathlib import Path

from harness.accuracy.locks import folders
from harness.accuracy.locks.case import Selection
from harness.accuracy.locks.indexes import NAMES, PRIVATE, TORCH, Indexes

REQUIRES_PYTHON = (">=3.10",) * 8 + (">=3.9", ">=3.9", ">=3.11", ">=3.10,<3.13")
_TORCH_MARKERS = (
    ("platform_machine == 'aarch64'", "platform_machine != 'aarch64'"),
    ("sys_platform != 'linux'", "sys_platform == 'linux'"),
    ("python_version < '3.12'", "python_version >= '3.12' and platform_machine == 'x86_64'"),
)
_ENVIRONMENTS = (
    ["sys_platform == 'linux'"],
    ["sys_platform == 'linux' and platform_machine == 'x86_64'", "sys_platform == 'darwin'"],
    ["python_version >= '3.11'"],
)
# Never run: the judge leaves the project's own packages out.
_BUILD_SYSTEM = {"requires": ["hatchling"], "build-backend": "hatchling.build"}


@dataclass
class Package:
    """What one pyproject.toml, or one script's metadata, says."""

    name: str
    dependencies: list[str]
    extras: dict[str, list[str]] = field(default_factory=dict)
    groups: dict[str, list[object]] = field(default_factory=dict)
    sources: dict[str, object] = field(default_factory=dict)
    indexes: list[dict[str, object]] = field(default_factory=list)
    settings: dict[str, object] = field(default_factory=dict)

    def uv_tables(self) -> dict[str, dict[str, object]]:
        indexes = {"index": self.indexes} if self.indexes else {}
        return {"tool.uv": self.settings | indexes, "tool.uv.sources": self.sources}


@dataclass(frozen=True)
class Project:
    files: folders.Files
    variables: dict[str, str]
    # The packages that are folders of the project.
    own: list[str]
    selections: list[Selection]


def project(rng: random.Random, indexes: Indexes) -> Project:
    layout = rng.choice(("single", "single", "workspace", "virtual root"))
    root = _package(rng, indexes, "app")
    packages = {".": root}
    if layout != "single":
        packages |= _members(rng, indexes, root)
    places = list(packages)
    # A virtual root has no dependencies or extras, so a member gets them.
    main = packages["packages/api"] if layout == "virtual root" else root
    variables = add_indexes(rng, indexes, root, main)
    add_settings(rng, indexes, root)
    _add_torch(rng, indexes, root, main)
    if rng.random() < 0.3:
        _add_conflict(rng, indexes, root, main)
    if rng.random() < 0.2:
        root.settings["environments"] = rng.choice(_ENVIRONMENTS)
    files: dict[str, str | Path] = {}
    if rng.random() < 0.35:
        packages["libs/helper"] = _package(rng, indexes, "helper")
        main.dependencies.append(rng.choice(("helper", "helper[web]", "helper; python_version >= '3.12'")))
        root.sources["helper"] = {"path": "libs/helper", "editable": rng.random() < 0.5}
    if rng.random() < 0.2:
        wheel = indexes.folder / indexes.loose_wheel("by-path")
        files[f"vendor/{wheel.name}"] = wheel
        main.dependencies.append("by-path")
        root.sources["by-path"] = {"path": f"vendor/{wheel.name}"}

    python = rng.choice(REQUIRES_PYTHON)
    for place, package in packages.items():
        if package is root and layout == "virtual root":
            root.extras.clear()
            files["pyproject.toml"] = folders.toml({"dependency-groups": root.groups, **root.uv_tables()})
        else:
            files |= _files(place, package, python, packaged=package is not root or rng.random() < 0.5)

    selections = [Selection(), _selection(rng, main, "."), _selection(rng, root, ".")]
    if members := places[1:]:
        member = rng.choice(members)
        selections[2:] = [Selection(within=member), _selection(rng, packages[member], member)]
    distinct = {str(selection): selection for selection in selections}
    return Project(files, variables, [package.name for package in packages.values()], [*distinct.values()])


def add_indexes(rng: random.Random, indexes: Indexes, root: Package, main: Package) -> dict[str, str]:
    """Returns the variables that name the default index, if the project does not."""
    if rng.random() < 0.5:
        explicit = rng.random() < 0.5
        root.indexes.append({"name": "second", "url": indexes.url("second"), "explicit": explicit})
        main.dependencies.append(PRIVATE)
        if explicit:
            root.sources[PRIVATE] = {"index": "second"}
        elif rng.random() < 0.6:
            root.settings["index-strategy"] = rng.choice(("unsafe-best-match", "unsafe-first-match"))
    if rng.random() < 0.2:
        main.dependencies.append("by-url")
        root.sources["by-url"] = {"url": indexes.url(indexes.loose_wheel("by-url"))}
    if rng.random() < 0.5:
        return {"UV_DEFAULT_INDEX": indexes.url("main")}
    root.indexes.append({"name": "main", "url": indexes.url("main"), "default": True})
    return {}


def add_settings(rng: random.Random, indexes: Indexes, root: Package) -> None:
    choices: dict[str, object] = {
        "prerelease": "allow",
        "resolution": rng.choice(("lowest", "lowest-direct")),
        "fork-strategy": "fewest",
        "constraint-dependencies": [f"{rng.choice(NAMES)}<2"],
        "override-dependencies": indexes.requirements(rng, 1, 1),
        "no-binary-package": [rng.choice(NAMES)],
        "no-build-package": [rng.choice(NAMES)],
    }
    root.settings |= {key: value for key, value in choices.items() if rng.random() < 0.12}


def add_torch_by_marker(rng: random.Random, indexes: Indexes, root: Package, main: Package) -> None:
    _add_torch_indexes(indexes, root)
    main.dependencies.append(TORCH)
    markers = zip(("cpu", "gpu"), rng.choice(_TORCH_MARKERS), strict=True)
    root.sources[TORCH] = [{"index": index, "marker": marker} for index, marker in markers][
        : rng.randint(1, 2)
    ]


def _add_torch(rng: random.Random, indexes: Indexes, root: Package, main: Package) -> None:
    way = rng.choice(("none", "none", "marker", "marker", "extra", "group"))
    if way == "marker":
        add_torch_by_marker(rng, indexes, root, main)
    elif way != "none":
        _add_torch_indexes(indexes, root)
        for name in ("cpu", "gpu"):
            if way == "extra":
                main.extras[name] = [TORCH]
            else:
                main.groups[name] = [TORCH]
        if rng.random() < 0.4:
            main.dependencies.append(TORCH)
        only_x86 = {"marker": "platform_machine == 'x86_64'"} if rng.random() < 0.5 else {}
        main.sources[TORCH] = [{"index": "cpu", way: "cpu"}, {"index": "gpu", way: "gpu", **only_x86}]
        _declare_conflict(root, main, (way, "cpu"), (way, "gpu"))


def _add_torch_indexes(indexes: Indexes, root: Package) -> None:
    root.indexes[:0] = [{"name": name, "url": indexes.url(name), "explicit": True} for name in ("cpu", "gpu")]


def _add_conflict(rng: random.Random, indexes: Indexes, root: Package, main: Package) -> None:
    """An extra and an extra or group, which want different releases of one package."""
    releases = indexes.releases["main"]
    versions = {name: [r.version for r in releases if r.name == name and not r.yanked] for name in NAMES}
    name = max(NAMES, key=lambda name: len(versions[name]))
    main.extras["old"] = [f"{name}=={versions[name][0]}"]
    kind, newer = rng.choice(("extra", "group")), f"{name}[fast]>={versions[name][1]}"
    if kind == "extra":
        main.extras["new"] = [newer]
    else:
        main.groups["new"] = [newer]
    _declare_conflict(root, main, ("extra", "old"), (kind, "new"))


def _declare_conflict(root: Package, owner: Package, *items: tuple[str, str]) -> None:
    package = {} if owner is root else {"package": owner.name}
    conflicts = root.settings.setdefault("conflicts", [])
    assert isinstance(conflicts, list)
    conflicts.append([{**package, kind: name} for kind, name in items])


def _package(rng: random.Random, indexes: Indexes, name: str) -> Package:
    package = Package(name, indexes.requirements(rng, 1, 3))
    package.extras["web"] = indexes.requirements(rng, 1, 2)
    if rng.random() < 0.4:
        package.extras["All_In"] = [f"{name}[web]", *indexes.requirements(rng, 0, 1)]
    package.groups["lint"] = [*indexes.requirements(rng, 1, 1)]
    if rng.random() < 0.5:
        package.groups["docs"] = [{"include-group": "lint"}, *indexes.requirements(rng, 1, 1)]
    if rng.random() < 0.8:
        package.groups["dev"] = [*indexes.requirements(rng, 1, 2)]
    else:
        package.settings["dev-dependencies"] = indexes.requirements(rng, 1, 1)
    if rng.random() < 0.45:
        package.settings["default-groups"] = rng.choice((["dev", "lint"], ["lint"], ["lint"], "all"))
    return package


def _members(rng: random.Random, indexes: Indexes, root: Package) -> dict[str, Package]:
    members = {name: _package(rng, indexes, name) for name in ("api", "core", "worker")}
    root.settings["workspace"] = {"members": ["packages/*"]}
    root.sources |= {name: {"workspace": True} for name in members}
    root.dependencies.append(rng.choice(("api", "api[web]", "core")))
    members["api"].dependencies.append(
        rng.choice(("core", "core[web]", "core; platform_machine == 'x86_64'"))
    )
    members["worker"].extras["web"].append("core[web]")
    return {f"packages/{name}": member for name, member in members.items()}


def _files(place: str, package: Package, python: str, packaged: bool) -> dict[str, str]:
    head = {"name": package.name, "version": "1.0", "requires-python": python}
    pyproject = folders.toml(
        {
            "project": {**head, "dependencies": package.dependencies},
            "project.optional-dependencies": package.extras,
            "dependency-groups": package.groups,
            "build-system": _BUILD_SYSTEM if packaged else {},
            **package.uv_tables(),
        }
    )
    return {f"{place}/pyproject.toml": pyproject, f"{place}/src/{package.name}/__init__.py": ""}


def _selection(rng: random.Random, package: Package, within: str) -> Selection:
    """It may name two that conflict, or one that does not exist."""
    extras = [name for name in package.extras if rng.random() < 0.4]
    groups = [name for name in package.groups if name != "dev" and rng.random() < 0.3]
    return Selection([*extras, *["absent"] * (rng.random() < 0.02)], groups, within)
