"""Builds small wheels and libraries, runs hostfit on them, and really installs and imports them."""

import json
import platform
import subprocess
import sys
import sysconfig
import zipfile
from functools import cache
from pathlib import Path

import jsonschema

from wheel_writer import write_wheel

TOP = Path(__file__).parent.parent
MACHINE = platform.machine()
MINOR = sys.version_info.minor
TAG = f"cp3{MINOR}-cp3{MINOR}-linux_{MACHINE}"
SUFFIX = sysconfig.get_config_var("EXT_SUFFIX")
# Only Debian's own Python is on this PATH, whatever the developer has installed.
CLEAN_ENVIRONMENT = {"PATH": "/usr/bin:/bin"}
# hostfit follows the first call of a function with this body, and skips the next.
SLOW = " total = 0\n for i in range(200): total += i\n"

_MODULE = """
#include <Python.h>
%(code)s
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "%(name)s", NULL, -1};
PyMODINIT_FUNC PyInit_%(name)s(void) { %(init)s return PyModule_Create(&definition); }
"""


@cache
def _validator(command):
    name = "check" if command in ("audit", "gate", "why") else command
    schema = json.loads((TOP / f"docs/schemas/{name}.json").read_text())
    return jsonschema.Draft202012Validator(schema)


class Workshop:
    def __init__(self, folder, hostfit):
        self.folder = folder
        self.hostfit = hostfit

    def compile(self, output, source, *flags, language="c"):
        """Compiles a shared object. Libraries in the workshop's folder can be linked with -l."""
        path = self.folder / output
        path.parent.mkdir(parents=True, exist_ok=True)
        compiler = "g++" if language == "c++" else "gcc"
        command = [
            compiler,
            "-shared",
            "-fPIC",
            "-x",
            language,
            "-",
            "-x",
            "none",
            "-o",
            path,
            "-L",
            self.folder,
        ]
        subprocess.run([*command, "-Wl,--no-as-needed", *flags], input=source, text=True, check=True)
        return path

    def library(self, output, source="", *flags, versions=None, language="c"):
        if versions:
            script = self.folder / "versions.map"
            script.write_text(versions)
            flags = (*flags, f"-Wl,--version-script={script}")
        return self.compile(output, source, f"-Wl,-soname,{Path(output).name}", *flags, language=language)

    def module(self, name, code="", *flags, init="", language="c"):
        source = _MODULE % {"name": name, "code": code, "init": init}
        return self.compile(
            name + SUFFIX, source, "-I", sysconfig.get_path("include"), *flags, language=language
        )

    def wheel(self, files, name="pkg-1.0", tag=TAG, **options):
        """The values of `files` are paths, text or bytes."""
        contents = {
            member: data.read_bytes()
            if isinstance(data, Path)
            else data.encode()
            if isinstance(data, str)
            else data
            for member, data in files.items()
        }
        return write_wheel(self.folder / f"{name}-{tag}.whl", contents, **options)

    def package(self, module, extra=None, name="pkg", **options):
        """A wheel of one package that imports the extension module."""
        files = {
            f"{name}/__init__.py": f"from . import {module.name.split('.')[0]}",
            f"{name}/{module.name}": module,
        }
        return self.wheel(files | (extra or {}), f"{name}-1.0", **options)

    def run(self, *arguments, env=None, **options):
        command = [self.hostfit, *map(str, arguments)]
        environment = CLEAN_ENVIRONMENT | (env or {})
        return subprocess.run(
            command, capture_output=True, text=True, env=environment, cwd=self.folder, **options
        )

    def action(self, settings):
        """Runs the GitHub Action's script, with the variables that action.yml makes of its inputs."""
        environment = CLEAN_ENVIRONMENT | settings | {"GITHUB_STEP_SUMMARY": "summary.md"}
        return subprocess.run(
            TOP / "tools/github-action", env=environment, cwd=self.folder, capture_output=True, text=True
        )

    def report(self, command, *arguments, **options):
        """The JSON report, held against its schema, and the exit status."""
        done = self.run(command, *arguments, "--format", "json", **options)
        report = json.loads(done.stdout)
        _validator(command).validate(report)
        return report, done.returncode

    def check(self, *arguments, **options):
        """The one result of `hostfit check`."""
        report, status = self.report("check", *arguments, **options)
        assert report["errors"] == []
        (result,) = report["results"]
        assert status == {"loads": 0, "fails": 1, "unknown": 3}[result["verdict"]]
        return result

    def unpack(self, *wheels, site="site"):
        for wheel in wheels:
            with zipfile.ZipFile(wheel) as archive:
                archive.extractall(self.folder / site)
        return self.folder / site

    def pip_install(self, wheel, *options):
        command = [
            sys.executable,
            "-m",
            "pip",
            "install",
            "-q",
            "--no-index",
            "--no-deps",
            "--no-compile",
            wheel,
        ]
        where = options or ("--target", self.folder / "site")
        return subprocess.run([*command, *where], capture_output=True, text=True, env=CLEAN_ENVIRONMENT)

    def really(self, code, site="site", env=None, python=sys.executable):
        """Runs Python on what was unpacked. Gives the error's text as hostfit spells it, or None."""
        folder = self.folder / site
        environment = CLEAN_ENVIRONMENT | {"PYTHONPATH": str(folder)} | (env or {})
        done = subprocess.run([python, "-B", "-c", code], capture_output=True, text=True, env=environment)
        if done.returncode == 0:
            return None
        return done.stderr.strip().splitlines()[-1].split(": ", 1)[-1].replace(f"{folder}/", "")


def finding(result, rule):
    """The one finding of a rule."""
    (found,) = [each for each in result["findings"] if each["rule"] == rule]
    return found


def rules(result):
    return [each["rule"] for each in result["findings"]]
