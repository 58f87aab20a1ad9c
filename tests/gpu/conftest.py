import pytest

from gpu.lab import Lab


@pytest.fixture
def lab(shop):
    return Lab(shop)
