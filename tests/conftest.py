"""Fixtures that every test may use."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from workshop import Workshop


@pytest.fixture(scope="session")
def hostfit():
    """The program under test: $HOSTFIT, or build/hostfit."""
    path = Path(os.environ.get("HOSTFIT") or Path(__file__).parent.parent / "build/hostfit").resolve()
    if not path.is_file():
        pytest.fail(f"{path} does not exist: run tools/build, or set HOSTFIT")
    return path


@pytest.fixture
def shop(tmp_path, hostfit):
    return Workshop(tmp_path, hostfit)


@pytest.fixture
def root(shop):
    """This machine's loader, libc and libm, and nothing else."""
    top = shop.folder / "root"
    listing = subprocess.run(
        ["ldd", shop.library("libprobe.so", "", "-lm")], capture_output=True, text=True, check=True
    )
    for word in listing.stdout.split():
        if word.startswith("/"):
            (top / word[1:]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(word, top / word[1:])
    (top / "usr/lib").mkdir(parents=True, exist_ok=True)
    return top
