"""Fetching conda's packages: the cache, hashes and secrets."""

import json
import shutil

import pytest

import package_writer
from install.channel import PASSWORD, SITE, TOKEN, digest, needs_micromamba, versions
from workshop import rules


@pytest.mark.parametrize("form", ["environment", "explicit"])
def test_nothing_is_linked_and_no_script_runs(shop, channel, solver, form):
    script = f"touch {shop.folder}/marker\n".encode()
    names = (
        "bin/.a-pre-link.sh",
        "bin/.a-post-link.sh",
        "etc/conda/activate.d/a.sh",
        "bin/python",
        "bin/pip",
    )
    package = channel.add("a", dict.fromkeys(names, script) | {f"{SITE}/a.py": b""}, form="tar.bz2")
    file = channel.environment("a") if form == "environment" else channel.explicit(channel.link(package))
    # A project may bring programs of these names, too.
    planted = package_writer.lay_out(
        shop.folder / "project/bin", dict.fromkeys(("micromamba", "conda"), b"#!/bin/sh\n" + script)
    )
    assert channel.check(file, PATH=f"{planted}:{channel.env['PATH']}")["verdict"] == "loads"
    assert channel.fetched == [package.name]
    assert not (shop.folder / "marker").exists()
    assert not list((shop.folder / "home").rglob("conda-meta"))
    if shutil.which("micromamba"):
        channel.create(file)
        assert (shop.folder / "marker").exists()


def test_packages_are_cached_and_offline_needs_no_channel(channel, solver):
    channel.module("a", "import b", ["b"])
    channel.module("b", version="1!2", form="tar.bz2")
    file = channel.environment("a")
    assert "--offline" in channel.error(file, "--offline")
    online = channel.check(file)
    assert (online["verdict"], len(channel.fetched)) == ("loads", 2)
    assert channel.check(file) == online
    shutil.rmtree(channel.folder)
    assert channel.check(file, "--offline") == online
    assert len(channel.fetched) == 2


@needs_micromamba
def test_find_links_stands_in_for_the_channels(channel):
    first = channel.module("a", "import b", ["b"])
    second = channel.module("b", form="tar.bz2")
    options = ["--offline", "--find-links", first.parent]
    assert versions(channel.check(channel.environment("conda-forge::a"), *options)) == {"a": "1", "b": "1"}
    file = channel.explicit(*(f"{channel.link(each)}#{digest(each)}" for each in (first, second)))
    assert channel.check(file, *options)["verdict"] == "loads"
    assert first.name in channel.error(file, "--offline")
    assert channel.fetched == []


@pytest.mark.parametrize(("algorithm", "mark"), [("md5", ""), ("sha256", ""), ("sha256", "sha256:")])
@pytest.mark.parametrize("place", ["beside", pytest.param("remote", marks=needs_micromamba)])
def test_the_hashes_of_a_lock_are_verified(shop, channel, algorithm, mark, place):
    package = channel.module("a")
    if place == "beside":
        shutil.copy(package, shop.folder / "project")
    right = digest(package, algorithm)
    assert package.name in channel.error(channel.explicit(f"{channel.link(package)}#{mark}{right[::-1]}"))
    assert channel.check(channel.explicit(f"{channel.link(package)}#{mark}{right}"))["verdict"] == "loads"
    assert bool(channel.fetched) == (place == "remote")


@needs_micromamba
def test_the_hashes_of_a_channel_are_verified(channel):
    package = channel.module("a")
    package.write_bytes(package.read_bytes().replace(b'format_version": 2', b'format_version":2 '))
    assert package.name in channel.error(channel.environment("a"))


@pytest.mark.parametrize("form", ["environment", "explicit"])
def test_no_secret_is_shown_or_kept(shop, channel, solver, form):
    package = channel.module("a", "import absent")
    channel.url = channel.url.replace("//", f"//user:{PASSWORD}@").replace(
        "/channel", "/private/t/$TOKEN/channel"
    )
    file = channel.environment("a") if form == "environment" else channel.explicit(channel.link(package))
    said = json.dumps(result := channel.check(file, TOKEN=TOKEN))
    assert rules(result) == ["module-missing"]
    channel.url = channel.url.replace("$TOKEN", TOKEN) + "-absent"
    file = channel.environment("a") if form == "environment" else channel.explicit(channel.link(package))
    said += channel.error(file)
    kept = [path for path in (shop.folder / "home").rglob("*") if not path.is_symlink()]
    said += "".join(str(path) + (path.read_text("latin-1") if path.is_file() else "") for path in kept)
    assert TOKEN not in said
    assert PASSWORD not in said
