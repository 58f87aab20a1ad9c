"""Fixtures that every test may use."""

import os
import shutil
from pathlib import Path

import pytest

from harness.userlands import host_root
from workshop import Workshop

FAILED = pytest.StashKey[bool]()


@pytest.fixture(scope="session")
def hostfit():
    """The program under test: $HOSTFIT, or build/hostfit."""
    path = Path(os.environ.get("HOSTFIT") or Path(__file__).parent.parent / "build/hostfit").resolve()
    if not path.is_file():
        pytest.fail(f"{path} does not exist: run tools/build, or set HOSTFIT")
    return path


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.failed:
        item.stash[FAILED] = True


@pytest.fixture
def tmp_path(tmp_path, request):
    """Removed unless the test fails. Kept, the roots and images of one run would take 5 GB."""
    yield tmp_path
    if FAILED not in request.node.stash:
        shutil.rmtree(tmp_path, ignore_errors=True)


@pytest.fixture
def shop(tmp_path, hostfit):
    return Workshop(tmp_path, hostfit)


@pytest.fixture
def root(shop):
    """This machine's loader, libc and libm, and nothing else."""
    return host_root.make(shop.folder / "root", like=shop.library("libprobe.so", "", "-lm"))
