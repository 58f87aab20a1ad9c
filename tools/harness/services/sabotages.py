"""Seeded ways to harm an image. Whether one stops the start is left to the real start."""

import itertools
import random
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import PurePosixPath

from harness import cache
from harness.accuracy import damage
from harness.services import edits, real_start
from harness.services.edits import Edit
from harness.services.image import DEFAULT_PATH, Image
from harness.services.recipes import Recipe
from harness.services.survey import Survey

# Edits by their names. A group is drawn before its member, or most trials would harm one large package.
# One that is listed twice is twice as likely.
_Group = Mapping[str, Edit]

_GLIBC = re.compile(r"lib(c|m|dl|rt|util|pthread|resolv)\.so")
_SEARCHES = re.compile(r"PATH$|_MODULE$|_APP$|_DIR$")
_STRAY_VARIABLES = {
    "PYTHONHOME": "/opt/python",
    "PYTHONPATH": "/opt/extra",
    "PYTHONSAFEPATH": "1",
    "PYTHONNOUSERSITE": "1",
    "HOME": "/nonexistent",
    "LD_LIBRARY_PATH": "/usr/local/cuda/lib64",
    "LD_PRELOAD": "/usr/lib/libjemalloc.so.2",
}
_FIRST_LINES: Mapping[str, Callable[[bytes], bytes]] = {
    "CRLF in": lambda data: data.replace(b"\n", b"\r\n"),
    "the builder's path in": lambda data: data.replace(b"#!", b"#!/build", 1),
    "a byte order mark in": lambda data: b"\xef\xbb\xbf" + data,
    "no #! line in": lambda data: data.partition(b"\n")[2],
}


def of(recipe: Recipe, image: Image, seed: int) -> dict[str, Image]:
    """By names that begin with the kind. The kinds take turns."""
    survey = Survey(recipe, image, real_start.trace(recipe, image))
    kinds = {
        "module": _modules(survey),
        "library": _libraries(survey),
        "mode": _modes(survey),
        "variable": _variables(survey),
        "#!": _first_lines(survey),
        "interpreter": _interpreters(survey),
    }
    return {
        name: edit(image) for name, edit in draw(kinds, recipe.sabotages, f"{seed} {recipe.name}").items()
    }


def draw(kinds: Mapping[str, Sequence[_Group]], count: int, seed: str) -> dict[str, Edit]:
    """A member is chosen by a hash of its name, so that one more file in a trace seldom changes it."""
    if count > sum(len({name for group in groups for name in group}) for groups in kinds.values()):
        raise cache.HarnessError(f"there are not {count} sabotages for {seed}")
    chance = random.Random(seed)
    chosen: dict[str, Edit] = {}
    # The first kind has the most victims, and two turns.
    turns = itertools.cycle([*kinds, next(iter(kinds))])
    while len(chosen) < count:
        kind = next(turns)
        named = [{f"{kind}: {name}": edit for name, edit in group.items()} for group in kinds[kind]]
        if groups := [group for group in named if group.keys() - chosen.keys()]:
            group = chance.choice(groups)
            name = min(group.keys() - chosen.keys(), key=lambda name: cache.digest(seed, name))
            chosen[name] = group[name]
    return chosen


def _removals(paths: Iterable[PurePosixPath]) -> _Group:
    return {f"remove {path}": edits.remove(path) for path in paths}


def _modules(survey: Survey) -> list[_Group]:
    listed = {info: damage.files_of(outside) for info, outside in survey.distributions.items()}
    tops = {
        info: {
            info.parent / name.partition("/")[0]
            for name in names
            if not name.startswith(("..", "__pycache__"))
        }
        for info, names in listed.items()
    }
    # A folder that two distributions share cannot go with one of them.
    whole = {
        f"uninstall {info.name.removesuffix('.dist-info')}": edits.remove(*sorted(paths))
        for info, paths in tops.items()
        if not info.name.startswith("pip-")
        and not any(paths & others for other, others in tops.items() if other != info)
    }
    installed = {info.parent / name for info, names in listed.items() for name in names}
    sources = [path for path in survey.used if path.suffix == ".py" and path in installed]
    own = _removals(survey.own_modules)
    return [own, own, whole, whole, _removals(sources), _removals(survey.extensions)]


def _libraries(survey: Survey) -> list[_Group]:
    glibc = [path for path in survey.libraries if _GLIBC.match(path.name)]
    others = [path for path in survey.libraries if path not in glibc]
    folders = sorted({path.parent for path in others})
    by_folder = [_removals(path for path in others if path.parent == folder) for folder in folders]
    return [*by_folder, *by_folder, _removals(glibc), _removals(survey.idle_libraries)]


def _interpreters(survey: Survey) -> list[_Group]:
    """Python, the shell, the wrappers and the dynamic loader. In an image with none, the program itself."""
    binaries = [path for path in survey.programs if not survey.is_script(path)]
    pythons = [path for path in binaries if path.name.startswith("python")]
    dangling = {
        f"dangle {link}": edits.link(link, f"/build/bin/{link.name}") for link in survey.links_to_programs
    }
    return [_removals(pythons), _removals(binaries), dangling, dangling, _removals(survey.elf_interpreter)]


def _modes(survey: Survey) -> list[_Group]:
    def group(mode: int, paths: Iterable[PurePosixPath]) -> _Group:
        return {f"root's, {mode:o}: {path}": edits.give_to_root(path, mode) for path in paths}

    unwritable = group(0o755, survey.users_folders)
    on_the_way = {folder for path in (*survey.own_modules, *survey.programs) for folder in path.parents[:-1]}
    return [
        group(0o644, survey.programs),
        group(0o744, survey.programs),
        group(0o600, survey.own_modules),
        group(0o600, [*survey.extensions, *survey.libraries]),
        group(0o700, on_the_way),
        unwritable,
        unwritable,
    ]


def _first_lines(survey: Survey) -> list[_Group]:
    scripts = [path for path in {*survey.programs, *survey.own_modules} if survey.is_script(path)]
    crlf, *others = (
        {f"{harm} {path}": edits.rewrite(path, change) for path in scripts}
        for harm, change in _FIRST_LINES.items()
    )
    return [crlf, crlf, *others]


def _variables(survey: Survey) -> list[_Group]:
    def group(values: Iterable[tuple[str, str | None]]) -> _Group:
        return {
            f"unset {name}" if value is None else f"{name}={value}": edits.set_variable(name, value)
            for name, value in values
        }

    def misspelt(name: str) -> str:
        """Its first entry, which is the one that a Dockerfile added. Nothing lies in /usr/local/sbin."""
        entries = env[name].split(":")
        first = next(each for each in entries if each != "/usr/local/sbin")
        return ":".join(f"{each}s" if each == first else each for each in entries)

    env = {"PATH": DEFAULT_PATH, **survey.image.env}
    searches = [name for name in env if _SEARCHES.search(name)]
    harmed = group((name, misspelt(name)) for name in searches)
    harmed = {**harmed, **group((name, None) for name in searches if name in survey.image.env)}
    others = group((name, None) for name in env if name not in searches)
    return [harmed, harmed, others, group(_STRAY_VARIABLES.items())]
