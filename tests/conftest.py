"""Fixtures that every test may use."""

import os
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
