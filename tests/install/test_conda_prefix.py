"""What conda's packages find once they lie in a prefix."""

import hashlib
import json
import shutil
import subprocess

import pytest

import package_writer
from install.channel import PLACEHOLDER, SITE, needs_micromamba, program
from workshop import MINOR, rules


@needs_micromamba
@pytest.mark.parametrize("listed_in", ["paths.json", "has_prefix", "nothing"])
def test_the_prefix_replaces_the_placeholder_in_a_binary(shop, channel, listed_in):
    old = "/opt/build" + "_placehold" * 24
    library = shop.library("libx.so.1")
    files = {
        "bin/app": program(shop, library, f"-Wl,-rpath,{old}/lib:{old}/private"),
        "private/libx.so.1": library.read_bytes(),
    }
    if listed_in == "paths.json":
        paths = [
            {
                "_path": name,
                "path_type": "hardlink",
                "size_in_bytes": len(data),
                "sha256": hashlib.sha256(data).hexdigest(),
            }
            for name, data in files.items()
        ]
        paths[0] |= {"prefix_placeholder": old, "file_mode": "binary"}
        files["info/paths.json"] = json.dumps({"paths_version": 1, "paths": paths}).encode()
    elif listed_in == "has_prefix":
        files["info/has_prefix"] = f"{old} binary bin/app\n".encode()
    package = channel.add("app", files)
    assert channel.create(channel.explicit(package.as_uri()))
    starts = subprocess.run(shop.folder / "real/bin/app", capture_output=True).returncode == 0
    assert starts == (listed_in != "nothing")
    assert shop.check(package)["verdict"] == ("loads" if starts else "fails")
    # The prefix may be one that is there already.
    package_writer.lay_out(shop.folder / "prefix", {"conda-meta/history": b"", f"{SITE}/a.py": b""})
    assert shop.check(package, "prefix")["verdict"] == ("loads" if starts else "fails")


@pytest.mark.parametrize("is_listed", [True, False])
def test_the_prefix_replaces_the_placeholder_in_a_text(shop, channel, is_listed):
    source = f"import ctypes\nctypes.CDLL('{PLACEHOLDER}/share/libx.so')".encode()
    files = {
        "site-packages/a b.py": source,
        "site-packages/a.py": source,
        "share/libx.so": shop.library("libx.so"),
    }
    files["info/has_prefix"] = b'"site-packages/a b.py"\n' + (b"site-packages/a.py\n" if is_listed else b"")
    result = shop.check(channel.add("a", files), "--import", "a")
    assert result["verdict"] == ("loads" if is_listed else "fails")


@pytest.mark.parametrize("is_there", [True, False])
def test_condas_python_finds_libraries_in_its_prefix(shop, channel, root, is_there):
    source = "import ctypes.util\nif not ctypes.util.find_library('x'):\n    raise OSError('no x')"
    shutil.copy(shop.library("libffi.so.8"), root / "usr/lib")
    packages = [
        channel.module("a", source),
        channel.add("x", {"lib/libx.so" if is_there else "lib/liby.so": shop.library("libx.so")}),
    ]
    assert shop.check(*packages, "-t", root, "--import", "a")["verdict"] == ("loads" if is_there else "fails")


def test_an_environment_is_closed_and_a_lone_package_is_not(shop, channel, root):
    needing = channel.add("app", {"bin/app": program(shop, shop.library("libx.so"))}, ["x"])
    importing = channel.module("a", "import b", ["b"])
    for package, rule in ((needing, "library-missing"), (importing, "module-missing")):
        assert shop.check(package, "-t", root)["verdict"] == "unknown"
        result = channel.check(channel.explicit(package), "-t", root)
        assert (result["verdict"], rules(result)) == ("fails", [rule])


def test_a_dependency_may_lack_a_library_but_not_be_too_new(shop, channel, root):
    lacking = {"bin/app": program(shop, shop.library("libx.so"))}
    newer = shop.library("new/libm.so.6", "int f(void) { return 0; }", versions="GLIBC_2.999 { f; };")
    too_new = {"lib/libnew.so": shop.library("libnew.so", "int f(void); int g(void) { return f(); }", newer)}
    top = channel.add("top", {"bin/top": program(shop)}, ["below"])
    for files, verdict, rule in (
        (lacking, "loads", "library-missing"),
        (too_new, "fails", "version-missing"),
    ):
        result = channel.check(channel.explicit(top, channel.add("below", files)), "-t", root)
        assert (result["verdict"], rules(result)) == (verdict, [rule])
    # What only the interpreter requires is judged when the standard library loads it.
    packages = [channel.module("a", depends=["python"]), channel.add("below", lacking)]
    file = channel.explicit(*packages, channel.add("python", depends=["below"], version=f"3.{MINOR}.2"))
    assert rules(channel.check(file, "-t", root)) == []
    assert channel.check(channel.explicit(top), "-t", root)["target"]["python"] is None
    if shutil.which("micromamba"):
        assert channel.check(channel.environment("top", "below"), "-t", root)["verdict"] == "fails"
