"""A user's program builds against the installed library, and runs."""

import subprocess
from pathlib import Path

import pytest

from workshop import CLEAN_ENVIRONMENT

pytestmark = pytest.mark.plain_build


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.usefixtures("root")
def test_a_program_for_the_released_headers_builds_and_runs(shop):
    prefix, build = shop.folder / "prefix", shop.folder / "build"
    run("cmake", "--install", shop.hostfit.parent, "--prefix", prefix, "--component", "library")
    source = Path(__file__).with_name("program")
    run("cmake", "-G", "Ninja", "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", build)

    wheels = []
    for release, flags in {"pkg-1.0": [], "pkg-2.0": [shop.library("libgone.so")]}.items():
        module = shop.module("native", "", *flags)
        files = {"pkg/__init__.py": "from . import native", f"pkg/{module.name}": module}
        wheels.append(shop.wheel(files, release))
    assert run(build / "program", *wheels, cwd=shop.folder, env=CLEAN_ENVIRONMENT) == "as documented\n"
