from functools import cache

import pytest

from harness.differential import loaders


@pytest.fixture(scope="session")
def loader_named(tmp_path_factory):
    """Gives a real loader of this machine by its name."""
    if obstacle := loaders.obstacle():
        pytest.skip(obstacle)
    scratch = tmp_path_factory.mktemp("loaders")
    return cache(lambda name: loaders.prepare(name, scratch))
