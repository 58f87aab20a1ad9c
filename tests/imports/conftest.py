"""Packages made of Python text and a few native files, held against really importing them."""

import textwrap

import pytest

from workshop import SUFFIX, Workshop


@pytest.fixture(scope="session")
def parts(tmp_path_factory):
    """`good` loads and `_bad` does not, for want of libgone.so. So with libgood.so and libbad.so."""
    shop = Workshop(tmp_path_factory.mktemp("parts"), None)
    gone = shop.library("libgone.so")
    files = [
        shop.module("good"),
        shop.module("_bad", "", "-lgone"),
        shop.library("libgood.so", "int answer(void) { return 42; }"),
        shop.library("libbad.so", "", "-lgone"),
    ]
    gone.unlink()
    return {file.name.removesuffix(SUFFIX): file for file in files}


@pytest.fixture
def package(shop, parts):
    """Makes and unpacks the wheel of `pkg`, from its __init__.py, some parts and other files."""

    def make(init, holds=("good", "_bad", "libgood.so", "libbad.so"), files=None, **options):
        members = {"pkg/__init__.py": init, **(files or {})}
        members = {
            name: textwrap.dedent(data) if isinstance(data, str) else data for name, data in members.items()
        }
        members |= {f"pkg/{parts[part].name}": parts[part] for part in holds}
        wheel = shop.wheel(members, **options)
        shop.unpack(wheel)
        return wheel

    return make
