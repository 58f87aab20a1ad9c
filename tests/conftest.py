"""Fixtures that every test may use."""

import os
from pathlib import Path

import pytest

from harness.userlands import host_root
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
    return host_root.make(shop.folder / "root", like=shop.library("libprobe.so", "", "-lm"))
