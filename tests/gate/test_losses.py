"""What a release has lost, in `diff` and against a baseline."""

import json
import shutil

import pytest

from workshop import MACHINE

X86, ARM = "manylinux_2_17_x86_64", "manylinux_2_17_aarch64"


def release(shop, folder, files, *tags):
    shutil.rmtree(shop.folder / folder, ignore_errors=True)
    (shop.folder / folder).mkdir()
    for tag in tags or [f"py3-none-linux_{MACHINE}"]:
        wheel = shop.wheel({"p/__init__.py": ""} | files, "p-1.0", tag)
        wheel.rename(shop.folder / folder / wheel.name)


def worse(shop):
    report, status = shop.report("diff", "old", "new", "--exit-code")
    found = [each for pair in report["comparisons"] for each in pair["differences"] if each["worse"]]
    assert status == bool(found)
    return found


def against(shop, baseline):
    (shop.folder / "hostfit.toml").write_text(f'targets = "debian:12"\nbaseline = "{baseline}"')
    found = [each for result in shop.report("gate", "new")[0]["results"] for each in result["findings"]]
    return [each for each in found if each["rule"].startswith("baseline-") and each["severity"] != "note"]


@pytest.mark.parametrize(
    ("old", "new", "lost"),
    [
        ([f"cp311-cp311-{X86}", f"cp311-cp311-{ARM}"], [f"cp311-cp311-{X86}"], "cp311-linux_aarch64"),
        ([f"cp310-abi3-{X86}"], [f"cp311-abi3-{X86}"], "cp310-linux_x86_64"),
        ([f"cp313-cp313t-{X86}"], [f"cp311-abi3-{X86}"], "cp313t-linux_x86_64"),
        (["py3-none-musllinux_1_2_x86_64"], [f"py3-none-{X86}"], "py3-musllinux_x86_64"),
        (["py3-none-macosx_11_0_universal2"], ["py3-none-macosx_11_0_arm64"], "py3-macosx_x86_64"),
        (["py3-none-any"], [f"cp311-cp311-{X86}"], "py3-any"),
        ([f"cp311-cp311-{X86}"], [f"cp311-cp311-{X86}", f"cp312-cp312-{X86}", f"cp311-cp311-{ARM}"], None),
        ([f"cp310-cp310-{X86}", f"cp311-cp311-{X86}"], [f"cp310-abi3-{X86}"], None),
        ([f"py3-none-{X86}"], [f"py3-none-{X86}", "py3-none-manylinux_2_34_x86_64", "py3-none-any"], None),
    ],
)
def test_builds(shop, old, new, lost):
    release(shop, "old", {}, *old)
    release(shop, "new", {}, *new)
    expected = [lost] if lost else []
    assert [each["first"] for each in worse(shop) if each["section"] == "wheels" or not lost] == expected
    found = [(each["rule"], *each["files"]) for each in against(shop, "old")]
    assert found == [("baseline-build-lost", tag) for tag in expected]


def test_contents(shop):
    def library(name, source, *flags):
        return shop.library(name, source, *flags).read_bytes()

    module = shop.module("_fast")
    kept = {
        "p/io/__init__.py": "",
        "p/io/deep.py": "",
        f"p/{module.name}": module,
        "p/libplugin.so": library("libplugin.so", ""),
        "p-1.0.dist-info/entry_points.txt": "[console_scripts]\np = p:main\n",
    }
    private = {
        "p/_old.py": "",
        "p/tests/helper.py": "",
        "p.libs/libz-0123abcd.so": library("libz-0123abcd.so", ""),
    }
    api = library("libapi.so.1", "int stays, moves, goes; __attribute__((weak)) int inlined;")
    release(shop, "old", kept | private | {"p/libapi.so.1": api})
    assert shop.report("inspect", *(shop.folder / "old").iterdir())[1] == 0
    shop.run("inspect", "old", "--format=json", "-o", "baseline.json")

    moved = {"p/libbase.so": library("libbase.so", "int moves;")}
    linked = ("-lbase", "-Wl,-rpath,$ORIGIN")
    release(
        shop, "new", kept | moved | {"p/libapi.so.1": library("libapi.so.1", "int stays, goes;", *linked)}
    )
    assert [each for each in worse(shop) if each["change"] == "missing"] == []
    assert against(shop, "baseline.json") == []

    release(shop, "new", moved | {"p/libapi.so.1": library("libapi.so.1", "int stays;", *linked)})
    site = shop.unpack(*(shop.folder / "new").iterdir())
    opened = f"import ctypes; ctypes.CDLL('{site}/p/libapi.so.1')"
    assert (shop.really(opened + ".moves"), bool(shop.really(opened + ".goes"))) == (None, True)
    assert [(each["section"], each["name"]) for each in worse(shop)] == [
        ("modules", "p.io"),
        ("extensions", "p._fast"),
        ("entry points", "console_scripts: p"),
        ("own libraries", "libplugin.so"),
        ("symbols", "goes"),
    ]
    assert "has lost part of" in shop.run("diff", "old", "new").stdout
    assert [each["rule"] for each in against(shop, "old")] == ["baseline-lost"] * 5
    assert against(shop, "baseline.json") == against(shop, "old")

    saved = json.loads((shop.folder / "baseline.json").read_text())
    del saved["inspections"][0]["provides"]
    (shop.folder / "baseline.json").write_text(json.dumps(saved))
    assert against(shop, "baseline.json") == []
