"""Random projects, scripts and exported pylock.toml files, as uv installs them."""

import random
from collections.abc import Iterator
from pathlib import Path

from harness.accuracy.locks import folders, indexes, installers, judges, random_project
from harness.accuracy.locks.case import PLATFORMS, Case

_DRAWS = 10


def projects(seed: int) -> Iterator[Case]:
    # Every eighth is kept even if its requirements conflict.
    project, unlocked, locked = _draw(f"project-{seed}", seed, draws=1 if seed % 8 == 0 else _DRAWS)
    # --no-install-local would leave out a wheel given by its path too.
    sync = _uv("sync", "--no-dev", *(f"--no-install-package={name}" for name in project.own))
    for state, folder in _states(locked, unlocked):
        # hostfit follows pip where nothing in the folder speaks of uv.
        is_plain = state == "unlocked" and "[tool.uv" not in (folder / "pyproject.toml").read_text()
        check = [".", "--installer", "uv"] if is_plain else ["."]
        for selection in project.selections:
            for platform in PLATFORMS:
                yield Case(
                    f"{state}/{selection}/{platform}",
                    folder,
                    [*check, *platform.hostfit_options(), *selection.options()],
                    [*sync, *platform.uv_options(), *selection.options()],
                    judges.install,
                    project.variables,
                    selection.within,
                )


def scripts(seed: int) -> Iterator[Case]:
    rng, available = random.Random(f"script {seed}"), indexes.of_seed(seed)
    script = random_project.Package("script", available.requirements(rng, 0, 4))
    variables = random_project.add_indexes(rng, available, script, script)
    random_project.add_settings(rng, available, script)
    if rng.random() < 0.4:
        random_project.add_torch_by_marker(rng, available, script, script)
    head = {
        "requires-python": rng.choice(random_project.REQUIRES_PYTHON),
        "dependencies": script.dependencies,
    }
    lines = folders.toml({"": head, **script.uv_tables()}).splitlines()
    text = "".join(f"# {line}".rstrip() + "\n" for line in ["/// script", *lines, "///"])
    unlocked = folders.written(f"script-{seed}", {"job.py": f'{text}print("done")\n'})
    locked = folders.after(unlocked, _uv("lock", "--script", "job.py", *_any_python()), variables)
    # A script's environment is otherwise in uv's cache.
    sync = ["env", "VIRTUAL_ENV=.venv", *_uv("sync", "--script", "job.py", "--active")]
    for state, folder in _states(locked, unlocked):
        for platform in PLATFORMS:
            arguments, command = ["job.py", *platform.hostfit_options()], [*sync, *platform.uv_options()]
            yield Case(f"{state}/{platform}", folder, arguments, command, judges.install, variables)


def pylocks(seed: int) -> Iterator[Case]:
    project, _, locked = _draw(f"pylock-{seed}", seed, _DRAWS)
    options = [*(f"--no-emit-package={name}" for name in project.own), *_any_python()]
    export = _uv("export", "--output-file", "pylock.toml", "--no-header", *options)
    if not locked or not (exported := folders.after(locked, export, project.variables)):
        return
    # Alone, so that neither program reads the project's settings.
    kept = [exported / "pylock.toml", *exported.glob("vendor/*")]
    folder = folders.written(f"pylock-{seed}", {str(path.relative_to(exported)): path for path in kept})
    install = _uv("pip", "install", "--target", ".venv", "--requirements", "pylock.toml")
    for platform in PLATFORMS:
        arguments, command = ["pylock.toml", *platform.hostfit_options()], [*install, *platform.uv_options()]
        yield Case(str(platform), folder, arguments, command, judges.install)


def _draw(name: str, seed: int, draws: int) -> tuple[random_project.Project, Path, Path | None]:
    """The first project that uv can lock, else the last: itself, its folder, and that with the lock."""
    rng = random.Random(name)
    for _ in range(draws):
        project = random_project.project(rng, indexes.of_seed(seed))
        unlocked = folders.written(name, project.files)
        if locked := folders.after(unlocked, _uv("lock", *_any_python()), project.variables):
            break
    return project, unlocked, locked


def _uv(*words: str) -> list[str]:
    return [*installers.command("uv"), *words]


def _any_python() -> list[str]:
    """One that every generated project admits. A lock does not depend on which."""
    return PLATFORMS[0].uv_options()[-2:]


def _states(locked: Path | None, unlocked: Path) -> list[tuple[str, Path]]:
    return [*([("locked", locked)] if locked else []), ("unlocked", unlocked)]
