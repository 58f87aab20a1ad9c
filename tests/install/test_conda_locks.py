"""The locks of conda-lock and pixi."""

import shutil

import pytest

import package_writer
from install.channel import SUBDIR, digest, versions
from workshop import MACHINE, finding, rules


def conda_lock(channel, categories, platform=SUBDIR):
    text = f"version: 1\nmetadata:\n  platforms: [{platform}, osx-arm64]\npackage:\n"
    for category, paths in categories.items():
        for path in paths:
            name, version = path.name.split("-")[:2]
            manager = "pip" if path.suffix == ".whl" else "conda"
            text += (
                f"- name: {name}\n  version: '{version}'\n  manager: {manager}\n"
                f"  platform: {platform}\n  dependencies: {{}}\n  url: {path.as_uri()}\n"
                f"  hash: {{sha256: '{digest(path)}'}}\n  category: {category}\n  optional: false\n"
            )
    return channel.write("conda-lock.yml", text)


def pixi_lock(channel, environments, platform=SUBDIR, version=6):
    text, records = f"version: {version}\nenvironments:\n", {}
    for environment, paths in environments.items():
        text += f"  {environment}:\n    packages:\n      {platform}:\n"
        for path in paths:
            kind = "pypi" if path.suffix == ".whl" else "conda"
            text += f"      - {kind}: {path.as_uri()}\n"
            name, release = path.name.split("-")[:2]
            depends = channel.records[SUBDIR].get(path.name, {}).get("depends", [])
            records[path] = f"- {kind}: " if version >= 6 else f"- kind: {kind}\n  url: "
            records[path] += f"{path.as_uri()}\n  name: {name}\n  version: '{release}'\n"
            records[path] += f"  sha256: {digest(path)}\n  depends: {depends}\n"
    return channel.write("pixi.lock", text + "packages:\n" + "".join(records.values()))


LOCKS = {
    "conda-lock": lambda channel, main, dev, **options: conda_lock(
        channel, {"main": main, "dev": dev}, **options
    ),
    "pixi 5": lambda channel, main, dev, **options: pixi_lock(
        channel, {"default": main, "dev": main + dev}, version=5, **options
    ),
    "pixi 6": lambda channel, main, dev, **options: pixi_lock(
        channel, {"default": main, "dev": main + dev}, **options
    ),
}


@pytest.mark.parametrize("kind", LOCKS)
def test_a_lock_gives_its_main_group_with_its_wheels(shop, channel, kind):
    main = [
        *channel.python(),
        channel.module("a", "import b"),
        shop.wheel({"b.py": ""}, "b-2", tag="py3-none-any"),
    ]
    file = LOCKS[kind](channel, main, [channel.module("tool", "import absent")])
    result = channel.check(file)
    assert (result["verdict"], versions(result)) == ("loads", {"a": "1", "b": "2"})
    assert "dev" in shop.run("check", file, env=channel.env).stdout
    assert rules(channel.check(file, "--group", "dev")) == ["module-missing"]
    assert "dev" in channel.error(file, "--group", "deb")

    path = shop.folder / file
    text = path.read_text().replace("\n", "\r\n")
    for encoding in ("utf-8-sig", "utf-16"):
        path.write_text(text, encoding, newline="")
        assert channel.check(file) == result
    main[2].write_bytes(main[2].read_bytes() + b"\0")
    assert "SHA-256" in channel.error(file)


@pytest.mark.parametrize("kind", [*LOCKS, "explicit"])
def test_a_lock_for_another_platform_fails_at_install(channel, kind):
    package = channel.module("a")
    if kind == "explicit":
        file = channel.explicit(channel.link(package).replace(SUBDIR, "osx-64"))
    else:
        file = LOCKS[kind](channel, [package], [], platform="osx-64")
    found = finding(channel.check(file), "install-refused")
    assert (found["stage"], channel.fetched) == ("install", [])
    assert "osx-64" in found["cause"]


def test_only_pixi_refuses_a_lock_for_its_glibc(channel):
    package = channel.module("a", depends=["__glibc >=2.28,<3.0.a0"])
    old, new = f"centos:7/{MACHINE}", f"rhel:8/{MACHINE}"
    file = pixi_lock(channel, {"default": [package]})
    assert finding(channel.check(file, "-t", old), "install-refused")["stage"] == "install"
    assert rules(channel.check(file, "-t", new)) == []
    file = channel.explicit(package.as_uri())
    result = channel.check(file, "-t", old)
    assert (result["verdict"], finding(result, "package-refused")["severity"]) == ("loads", "warning")
    if shutil.which("micromamba"):
        assert channel.create(file, CONDA_OVERRIDE_GLIBC="2.17") == {"a": "1"}


def test_pixi_takes_the_first_platform_that_the_target_meets(channel):
    gpu, cpu = channel.module("a", version="2"), channel.module("a", "import own", version="1")
    file = channel.write(
        "pixi.lock",
        f"version: 7\nplatforms:\n- {{name: gpu, subdir: {SUBDIR}, virtual-packages: [__cuda=12]}}\n"
        f"- name: {SUBDIR}\nenvironments:\n  default:\n    packages:\n      gpu: [conda: {gpu}]\n"
        f"      {SUBDIR}: [conda: {cpu}, conda_source: 'own[0a] @ .']\n"
        f"packages: [conda: {gpu}, conda: {cpu}]\n",
    )
    result = channel.check(file, "-t", f"rhel:8/{MACHINE},driver=535")
    assert (versions(result), rules(result)) == ({"a": "2"}, [])
    result = channel.check(file, "-t", f"rhel:8/{MACHINE},driver=470")
    # What is yet to be built may bring the module.
    assert (versions(result)["a"], result["verdict"]) == ("1", "unknown")
    assert "source-only" in rules(result)


def test_a_project_in_a_pixi_lock_is_never_built(shop, channel):
    package = channel.module("a")
    package_writer.lay_out(
        shop.folder / "project/own", {"setup.py": f"open('{shop.folder}/marker', 'w')".encode()}
    )
    file = channel.write(
        "pixi.lock",
        "version: 6\n"
        f"environments: {{default: {{packages: {{{SUBDIR}: [conda: {package}, pypi: ./own]}}}}}}\n"
        f"packages: [conda: {package}, {{pypi: ./own, name: own}}]\n",
    )
    result = channel.check(file)
    assert (result["verdict"], rules(result)) == ("unknown", ["source-only"])
    assert not (shop.folder / "marker").exists()
