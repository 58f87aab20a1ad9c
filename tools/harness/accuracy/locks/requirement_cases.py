"""Random requirements files, as uv and as pip install them."""

import random
from collections.abc import Iterator
from pathlib import Path

from harness.accuracy.locks import folders, indexes, installers, judges, stand_ins
from harness.accuracy.locks.case import PLATFORMS, Case
from harness.accuracy.locks.indexes import NAMES, PRIVATE, TORCH, Indexes

_FILE = "requirements.txt"


def by_uv(seed: int) -> Iterator[Case]:
    folder, variables = _folder(seed, "UV_DEFAULT_INDEX")
    install = [*installers.command("uv"), "pip", "install", "--target", ".venv", "-r", _FILE]
    for platform in PLATFORMS:
        arguments = [_FILE, "--installer", "uv", *platform.hostfit_options()]
        command = [*install, *platform.uv_options()]
        yield Case(str(platform), folder, arguments, command, judges.install, variables)


def by_pip(seed: int) -> Iterator[Case]:
    """On this machine alone, since pip evaluates markers for the Python that runs it."""
    folder, variables = _folder(seed, "PIP_INDEX_URL")
    arguments = [_FILE, "--target", "host", "--python", installers.host_python()]
    command = [*installers.command("pip"), "install", "--no-compile", "--target", ".venv", "-r", _FILE]
    yield Case("host", folder, arguments, command, judges.install, variables)


def _folder(seed: int, index_variable: str) -> tuple[Path, dict[str, str]]:
    """Both installers get the same files for a seed, so their rules can be told apart."""
    rng, available = random.Random(f"requirements {seed}"), indexes.of_seed(seed)
    files: dict[str, str | Path] = {}
    options, variables = _index_options(rng, available, index_variable)
    lines = available.requirements(rng, 2, 4)
    if any("second" in option for option in options):
        lines.append(PRIVATE)
    if rng.random() < 0.25:
        options.append(f"--extra-index-url {available.url('cpu')}")
        lines.append(rng.choice((TORCH, f"{TORCH}==2.0", f"{TORCH}==2.0+cpu")))
    if rng.random() < 0.2:
        return _compiled(seed, [*options, *lines], variables, available), variables

    choices = ("--pre", "--prefer-binary", f"--no-binary {rng.choice(NAMES)}")
    options += [option for option in choices if rng.random() < 0.15]
    if rng.random() < 0.2:
        options.append(rng.choice(("--only-binary :all:", f"--only-binary={rng.choice(NAMES)}")))
    if rng.random() < 0.3:
        files["more/base.txt"] = _text(rng, [*available.requirements(rng, 1, 2), "-c limits.txt"])
        files["more/limits.txt"] = _text(rng, [f"{name}<2" for name in rng.sample(NAMES, 3)])
        lines.append(rng.choice(("-r more/base.txt", "--requirement=more/base.txt")))
    if rng.random() < 0.15:
        lines.append(f"by-url @ {available.url(available.loose_wheel('by-url'))}")
    if rng.random() < 0.25:
        wheel = available.folder / available.loose_wheel("by-path")
        files[f"vendor/{wheel.name}"] = wheel
        lines += rng.choice(([f"./vendor/{wheel.name}"], ["--find-links vendor", "by-path"]))
    if rng.random() < 0.15:
        files |= _local_package(available.requirements(rng, 1, 2))
        lines.append("./helper")
    files[_FILE] = _text(rng, [*options, *lines])
    return folders.written(f"requirements-{seed}", files), variables


def _index_options(rng: random.Random, available: Indexes, variable: str) -> tuple[list[str], dict[str, str]]:
    main = available.url("main")
    ways: list[tuple[list[str], dict[str, str]]] = [
        ([], {variable: main}),
        ([f"--index-url {main}"], {}),
        ([f"-i {main}/"], {}),
        (["--index-url=${MAIN_INDEX}"], {"MAIN_INDEX": main}),
    ]
    options, variables = rng.choice(ways)
    if rng.random() < 0.4:
        options.append(f"--extra-index-url {available.url('second')}")
    return options, variables


def _compiled(seed: int, lines: list[str], variables: dict[str, str], available: Indexes) -> Path:
    """Pins with markers and hashes. Where there is no solution, the requirements themselves."""
    source = folders.written(f"requirements-{seed}", {_FILE: "\n".join([*lines, ""])})
    command = [*installers.command("uv"), "pip", "compile", _FILE, "--output-file", "pins.txt", "--universal"]
    options = ["--generate-hashes", "--emit-index-url", "--no-header", *PLATFORMS[-1].uv_options()[-2:]]
    compiled = folders.after(
        source, [*command, *options], variables | {"UV_DEFAULT_INDEX": available.url("main")}
    )
    return folders.written(f"requirements-{seed}", {_FILE: compiled / "pins.txt"}) if compiled else source


def _local_package(requirements: list[str]) -> dict[str, str]:
    project = folders.toml({"project": {"name": "helper", "version": "1.0", "dependencies": requirements}})
    return {
        "helper/pyproject.toml": f"{project}\n{stand_ins.BUILD_SYSTEM}",
        "helper/backend.py": stand_ins.backend("helper-1.0", [f"Requires-Dist: {r}" for r in requirements]),
        "helper/helper/__init__.py": "",
    }


def _text(rng: random.Random, lines: list[str]) -> str:
    def dressed(line: str) -> str:
        return rng.choice((line, line, line, f"{line}  # why", f"\n# a note\n{line}"))

    return "".join(f"{dressed(line)}\n" for line in lines)
