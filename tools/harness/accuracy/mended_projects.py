"""Projects that really fail on this machine. The steps of `fix` are really taken, by their own tools."""

import json
import os
import shlex
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness import cache
from harness.userlands import pythons
from harness.userlands.real_import import HOST_PYTHON


@dataclass(frozen=True)
class Outcome:
    steps: str
    is_verified: bool
    then: str  # "imports", or the error

    @property
    def works(self) -> bool:
        return self.then == "imports"

    def __str__(self) -> str:
        return f"{self.steps} ({'' if self.is_verified else 'not '}verified): {self.then[:200]}"


@dataclass(frozen=True)
class Project:
    files: Mapping[str, str]
    install: str  # a script, run in the project's folder with the environment active
    module: str
    arguments: Sequence[str]
    by_patch: bool = False  # or else by the commands
    again: str = ""  # what installs it after that, if anything must


def _requirements(lines: str, module: str, *, by_patch: bool = False) -> Project:
    install = f"uv venv -q -p {HOST_PYTHON} --seed $VIRTUAL_ENV && pip install -q -r requirements.txt"
    again = "pip install -q -r requirements.txt" if by_patch else ""
    arguments = ["requirements.txt", "--import", module]
    return Project({"requirements.txt": lines}, install, module, arguments, by_patch, again)


def _uv(needs: Sequence[str], code: str, rest: str = "", *, by_patch: bool = False) -> Project:
    head = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\n'
    files = {
        "pyproject.toml": f"{head}dependencies = {json.dumps(needs)}\n{rest}\n[tool.uv]\n",
        "app.py": code,
    }
    install = f"uv sync -q --no-dev -p {HOST_PYTHON}"
    return Project(files, install, "app", [".", "--import", "app"], by_patch, install)


def _poetry(needs: str, code: str, *, by_patch: bool = False) -> Project:
    head = '[tool.poetry]\npackage-mode = false\n[tool.poetry.dependencies]\npython = "^3.11"\n'
    install = "poetry lock -q && poetry install -q"
    files = {"pyproject.toml": f"{head}{needs}\n", "app.py": code}
    arguments = [".", "--import", "app"]
    return Project(
        files, f"uv venv -q -p {HOST_PYTHON} $VIRTUAL_ENV && {install}", "app", arguments, by_patch, install
    )


def _conda(specs: str, module: str) -> Project:
    text = f"channels: [conda-forge, nodefaults]\ndependencies: [python=3.11, {specs}]\n"
    install = "micromamba create -qy -p $VIRTUAL_ENV -f environment.yml"
    return Project({"environment.yml": text}, install, module, ["environment.yml", "--import", module])


def _own_wheel(library: str, module: str, build: str) -> Project:
    """`build` compiles library.c and module.c into the folder own, which becomes a wheel."""
    init = '\nstatic PyModuleDef d = {PyModuleDef_HEAD_INIT, "_n", 0, -1};\n'
    init += "PyMODINIT_FUNC PyInit__n(void) { return PyModule_Create(&d); }\n"
    tag = "cp311-cp311-linux_x86_64"
    files = {
        "library.c": library,
        "module.c": f"#include <Python.h>\n{module}{init}",
        "tree/own/__init__.py": "from . import _n",
        "tree/own-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: own\nVersion: 1\n",
        "tree/own-1.dist-info/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n",
    }
    wheel = f"own-1-{tag}.whl"
    install = f"""cc() {{ gcc -w -shared -fPIC -I/usr/include/python3.11 "$@"; }}; cd tree; {build}
        find own own-1.dist-info -type f | sed 's/$/,,/' >../RECORD; mv ../RECORD own-1.dist-info
        {HOST_PYTHON} -m zipfile -c ../{wheel} own own-1.dist-info; cd ..; rm -r tree
        uv venv -q -p {HOST_PYTHON} $VIRTUAL_ENV && uv pip install -q {wheel}"""
    return Project(files, install, "own", [wheel, "--import", "own"])


_USES_F = "int f(void); int g(void) { return f(); }"
_APART = _own_wheel(
    "int f(void) { return 1; }",
    _USES_F,
    "mkdir 'own/my libs'; cc ../library.c -Wl,-soname,libf.so -o 'own/my libs/libf.so'; "
    "cc ../module.c own/my*/libf.so -o own/_n.so",
)

CASES = {
    "numpy-abi": _requirements("pandas==2.0.3\nnumpy==2.2.6\n", "pandas"),
    "numpy-abi-of-a-dependency": _requirements("pyarrow==12.0.1\r\n", "pyarrow", by_patch=True),
    "werkzeug-3": _requirements("Flask==2.2.2  # web\n", "flask", by_patch=True),
    "markupsafe-2.1": _requirements("jinja2==2.11.3\nmarkupsafe==2.1.5", "jinja2"),
    "older-than-its-python": _requirements("urllib3==1.22\n", "urllib3", by_patch=True),
    "an-extra-of-a-dependency": _requirements("psycopg==3.2.3\n", "psycopg_pool"),
    "uv-yaml": _uv(["click"], "import yaml"),
    "uv-pkg-resources": _uv([], "import pkg_resources", by_patch=True),
    "uv-only-in-a-group": _uv([], "import dotenv", '[dependency-groups]\ndev = ["python-dotenv"]'),
    "uv-only-in-an-extra": _uv(
        ["six"], "import bs4", '[project.optional-dependencies]\nhtml = ["beautifulsoup4"]', by_patch=True
    ),
    "uv-later-release": _uv(["requests==2.9.1"], "import requests"),
    "uv-protobuf-4": _uv(
        ["opencensus-proto==0.1.0", "protobuf>=4"], "import opencensus.proto.trace.v1.trace_pb2"
    ),
    "poetry-pillow": _poetry('six = "*"', "from PIL import Image"),
    "poetry-later-release": _poetry('pyparsing = "*"\njinja2 = "2.10"', "import jinja2", by_patch=True),
    "conda-later-release": _conda("parsimonious=0.8.0", "parsimonious"),
    "search-path-in-a-wheel": _APART,
    "search-path-in-a-venv": replace(_APART, arguments=["../venv", "--import", "own"]),
    "preload-for-static-tls": _own_wheel(
        '__thread char b[40000] __attribute__((tls_model("initial-exec"))); int f(void) { return b[1]; }',
        _USES_F,
        "cc ../library.c -Wl,-soname,libf.so -o own/libf.so; "
        "cc ../module.c own/libf.so -Wl,-rpath,'$ORIGIN' -o own/_n.so",
    ),
    "preload-for-under-linking": _own_wheel(
        "",
        "int omp_get_max_threads(void); int g(void) { return omp_get_max_threads(); }",
        "cc ../module.c -o own/_n.so",
    ),
}


def _tools() -> Path:
    def make(folder: Path) -> None:
        folder.mkdir()
        for name, command in commands.items():
            (folder / name).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
            (folder / name).chmod(0o755)

    # Started as a module, uv would install into its own venv.
    uv = Path(pythons.tool("uv")[0]).with_name("uv")
    commands = {"uv": [str(uv)], "poetry": pythons.tool("poetry"), "conda": ["micromamba"]}
    return cache.entry(f"tools/mending-{cache.digest(commands)}", make)


def mend(project: Project, plan_in: Callable[[Path, Sequence[str]], dict[str, Any]]) -> Outcome | None:
    """None when it really imports as it is."""
    with tempfile.TemporaryDirectory(dir=cache.directory()) as scratch:
        folder, venv = Path(scratch, "app"), f"{scratch}/venv"
        for name, text in project.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(text.encode())
        env = {**os.environ, "PATH": f"{venv}/bin:{_tools()}:{os.environ['PATH']}"}
        env |= dict.fromkeys(["VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "CONDA_PREFIX"], venv)
        env |= {"PIP_NO_COMPILE": "0", "POETRY_CACHE_DIR": f"{scratch}/poetry"}

        def import_after(script: str, given: str = "") -> str:
            command = ["sh", "-ec", f"{script}\n{venv}/bin/python -B -c 'import {project.module}'"]
            done = subprocess.run(command, cwd=folder, env=env, input=given, capture_output=True, text=True)
            return "imports" if done.returncode == 0 else f"fails: {done.stderr.strip()[-180:]}"

        if subprocess.run(["sh", "-ec", project.install], cwd=folder, env=env).returncode != 0:
            raise cache.HarnessError(f"a case cannot be installed: {project.install}")
        if import_after("") == "imports":
            return None
        plan = plan_in(folder, project.arguments)
        commands = [step["command"] or f": {shlex.quote(step['description'])}" for step in plan["steps"]]
        # Each on a line of its own, so that any failure ends the script.
        taken = "git apply --whitespace=nowarn" if project.by_patch else "\n".join(commands)
        then = import_after(f"{taken}\n{project.again}".replace(" && ", "\n"), plan["patch"])
        steps = ("the patch for " if project.by_patch else "") + "; ".join(commands)
        return Outcome(steps, any(step["verified"] for step in plan["steps"]), then)
