import pytest

from workshop import MACHINE

# The machine that this one is not.
_OTHER_MACHINE = {"x86_64": 183, "aarch64": 62}[MACHINE]


@pytest.fixture
def foreign():
    """Gives the bytes of a file as if it were built for another processor."""

    def convert(path):
        data = path.read_bytes()
        return data[:18] + _OTHER_MACHINE.to_bytes(2, "little") + data[20:]

    return convert
