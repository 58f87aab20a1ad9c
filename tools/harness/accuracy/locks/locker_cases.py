"""Random projects that Poetry, PDM and Pipenv lock and install. They can do so for this machine alone."""

import random
from collections.abc import Iterator, Mapping, Sequence

from packaging.requirements import Requirement

from harness.accuracy.locks import folders, indexes, installers, judges
from harness.accuracy.locks.case import Case, Selection
from harness.accuracy.locks.indexes import PRIVATE, Indexes

_DRAWS = 4
_DEFAULT, _EXTRA, _GROUP = Selection(), Selection(extras=["web"]), Selection(groups=["docs"])


def cases(locker: str, seed: int) -> Iterator[Case]:
    """Those of the first project drawn that the tool can lock."""
    name, draw = f"{locker}-{seed}", {"poetry": _poetry, "pdm": _pdm, "pipenv": _pipenv}[locker]
    rng = random.Random(name)
    for _ in range(_DRAWS):
        if drawn := draw(name, rng, indexes.of_seed(seed)):
            yield from drawn
            return


def _poetry(name: str, rng: random.Random, available: Indexes) -> list[Case]:
    sources = [
        {"name": "main", "url": available.url("main"), "priority": "primary"},
        {"name": "second", "url": available.url("second"), "priority": "explicit"},
    ]
    tables: dict[str, Mapping[str, object]] = {
        **_project(rng, available),
        "tool.poetry": {"package-mode": False, "source": sources},
        "tool.poetry.dependencies": {PRIVATE: {"source": "second"}},
        "tool.poetry.group.dev.dependencies": _as_table(available.requirements(rng, 1, 2)),
        "tool.poetry.group.docs": {"optional": True},
        "tool.poetry.group.docs.dependencies": {rng.choice(indexes.NAMES): rng.choice(("^1.0", "*", "~1"))},
    }
    install = ["install", "--without", "dev"]
    return _cases(
        name,
        {"pyproject.toml": folders.toml(tables)},
        {"POETRY_KEYRING_ENABLED": "false"},
        ["lock"],
        [
            (_DEFAULT, install),
            (_EXTRA, [*install, "--extras", "web"]),
            (_GROUP, [*install, "--with", "docs"]),
        ],
    )


def _pdm(name: str, rng: random.Random, available: Indexes) -> list[Case]:
    # The source of this name replaces the default one.
    sources = [
        {"name": "pypi", "url": available.url("main")},
        {"name": "second", "url": available.url("second")},
    ]
    tables: dict[str, Mapping[str, object]] = {
        **_project(rng, available),
        "dependency-groups": {name: available.requirements(rng, 1, 2) for name in ("dev", "docs")},
        "tool.pdm": {"distribution": False, "source": sources},
    }
    return _cases(
        name,
        {"pyproject.toml": folders.toml(tables)},
        {"PDM_CHECK_UPDATE": "false"},
        ["lock", "--group", ":all", *(["--static-urls"] if rng.random() < 0.4 else [])],
        [
            (_DEFAULT, ["sync", "--prod"]),
            (_EXTRA, ["sync", "--prod", "--group", "web"]),
            (_GROUP, ["sync", "--group", "docs"]),
        ],
    )


def _pipenv(name: str, rng: random.Random, available: Indexes) -> list[Case]:
    sources = [{"name": name, "url": available.url(name), "verify_ssl": False} for name in ("main", "second")]
    private = {PRIVATE: {"version": "*", "index": "second"}}
    tables: dict[str, Mapping[str, object]] = {
        "": {"source": sources},
        "packages": _as_table(available.requirements(rng, 2, 4)) | private,
        "dev-packages": _as_table(available.requirements(rng, 1, 2)),
        "docs": _as_table(available.requirements(rng, 1, 2)),
    }
    return _cases(
        name,
        {"Pipfile": folders.toml(tables)},
        {"PIPENV_VENV_IN_PROJECT": "1"},
        ["lock"],
        [(_DEFAULT, ["sync"]), (_GROUP, ["sync", "--categories", "packages docs"])],
    )


def _cases(
    name: str,
    files: folders.Files,
    settings: Mapping[str, str],
    lock: Sequence[str],
    installs: Sequence[tuple[Selection, Sequence[str]]],
) -> list[Case]:
    assignments = [f"{variable}={value}" for variable, value in settings.items()]
    # Left to make the environment, each would search the machine for a Python of its own liking.
    in_venv = ["sh", "-c", '"$0" -m venv --without-pip .venv && exec env "$@"', installers.host_python()]
    locker = name.split("-")[0]
    # These two remember a release by its name and version, which the indexes of all seeds share.
    uncached = ["--no-cache"] if locker in ("poetry", "pdm") else []
    tool = [*in_venv, *assignments, *installers.command(locker), *uncached]
    if not (folder := folders.after(folders.written(name, files), [*tool, *lock], {})):
        return []
    arguments = [".", "--target", "host", "--python", installers.host_python()]
    return [
        Case(f"{selection}/host", folder, [*arguments, *selection.options()], [*tool, *words], judges.install)
        for selection, words in installs
    ]


def _project(rng: random.Random, available: Indexes) -> dict[str, Mapping[str, object]]:
    # Both tools want each release to admit all of this range, so a narrow one leaves more solutions.
    head = {"name": "app", "version": "1.0", "requires-python": rng.choice((">=3.10", ">=3.11,<3.14"))}
    return {
        "project": {**head, "dependencies": [*available.requirements(rng, 2, 4), PRIVATE]},
        "project.optional-dependencies": {"web": available.requirements(rng, 1, 2)},
    }


def _as_table(requirements: Sequence[str]) -> dict[str, object]:
    """The form that Poetry and Pipenv share."""
    table: dict[str, object] = {}
    for requirement in map(Requirement, requirements):
        table[f'"{requirement.name}"'] = {
            "version": ",".join(sorted(map(str, requirement.specifier))) or "*",
            **({"extras": sorted(requirement.extras)} if requirement.extras else {}),
            **({"markers": str(requirement.marker)} if requirement.marker else {}),
        }
    return table
