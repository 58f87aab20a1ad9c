"""An index and a conda channel on loopback, and the real installers."""

import shutil

import pytest

from install.channel import served_channel
from install.index import Index
from workshop import TOP


@pytest.fixture
def index(shop):
    """The user's default one."""
    with Index(shop, "index") as served:
        yield served


@pytest.fixture
def other_index(shop):
    with Index(shop, "other") as served:
        yield served


@pytest.fixture
def env(shop, index):
    """With Debian's pip, and no uv."""
    home = shop.folder / "home"
    home.mkdir()
    return {"HOME": str(home), "PATH": "/usr/bin:/bin", "PIP_INDEX_URL": index.url, "PIP_RETRIES": "0"}


@pytest.fixture
def with_uv(env, index):
    folder = TOP / "build/installers/bin"
    if not (folder / "uv").exists():
        pytest.skip("tools/test installs uv")
    settings = {"UV_DEFAULT_INDEX": index.url, "UV_HTTP_RETRIES": "0", "UV_PYTHON_DOWNLOADS": "never"}
    return env | settings | {"PATH": f"{folder}:{env['PATH']}"}


@pytest.fixture(params=["pip", "uv"])
def installer(request):
    """Its name, and the variables with which it is found."""
    return request.param, request.getfixturevalue("with_uv" if request.param == "uv" else "env")


@pytest.fixture
def channel(shop):
    with served_channel(shop) as served:
        yield served


@pytest.fixture(params=["micromamba", "conda"])
def solver(request, channel):
    if not shutil.which(request.param):
        pytest.skip(f"{request.param} is not installed")
    channel.use(request.param)
