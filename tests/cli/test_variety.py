"""Files as other tools and people write them read like the clean one."""

import io
import zipfile

import pytest

from workshop import SUFFIX, TAG


@pytest.fixture
def wheel(shop):
    shop.library("libgone.so")
    return shop.package(
        shop.module("native", "", "-lgone"), {"pkg/empty": ""}, metadata=["Requires-Python: >=3"]
    )


def answer(shop, *arguments):
    result = shop.check(*arguments)
    assert result["verdict"] == "fails"
    return result["findings"]


class Pipe(io.BytesIO):
    """zipfile writes data descriptors where it cannot seek."""

    def seek(self, *_):
        raise OSError


def repack(wheel, method=zipfile.ZIP_DEFLATED, buffer=io.BytesIO, zip64=False, comment=b"", edit=None):
    output = buffer()
    with zipfile.ZipFile(wheel) as old, zipfile.ZipFile(output, "w", method) as new:
        new.comment = comment
        for name in old.namelist():
            with new.open(name, "w", force_zip64=zip64) as member:
                is_text = edit and not name.endswith(SUFFIX)
                member.write(edit(old.read(name)) if is_text else old.read(name))
    wheel.write_bytes(output.getvalue())


_FORMS = {
    "stored": {"method": zipfile.ZIP_STORED},
    "bzip2": {"method": zipfile.ZIP_BZIP2},
    "lzma": {"method": zipfile.ZIP_LZMA},
    "descriptors": {"buffer": Pipe},
    "zip64": {"zip64": True, "buffer": Pipe},
    "comment": {"comment": b"built by PK\5 tools" * 500},
    "crlf": {"edit": lambda text: text.replace(b"\n", b"\r\n")},
    "bom": {"edit": lambda text: b"\xef\xbb\xbf" + text},
}


@pytest.mark.parametrize("form", _FORMS)
def test_archive_forms(shop, wheel, form):
    clean = answer(shop, wheel)
    repack(wheel, **_FORMS[form])
    assert answer(shop, wheel) == clean


@pytest.mark.parametrize(
    "name",
    [
        f"pkg-1.0-{TAG} (1).whl",
        f"pkg-1.0-{TAG}-cu128.whl",
        f"pkg-1.0-7-{TAG}.whl",
        f"été 2/pkg-1.0-{TAG}.whl",
        "download",
    ],
)
def test_file_names(shop, wheel, name):
    clean = answer(shop, wheel)
    (shop.folder / name).parent.mkdir(exist_ok=True)
    assert answer(shop, wheel.rename(shop.folder / name)) == clean


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("utf-8", "é"), ("latin-1", "é"), ("cp1252", "€"), ("shift_jis", "表"), ("gbk", "乗"), ("euc_kr", "한")],
)
def test_declared_encodings(shop, encoding, name):
    # In Shift JIS and GBK, these characters end with the byte of a backslash.
    source = f"#!/usr/bin/python\n# -*- coding: {encoding} -*-\nimport ctypes\nctypes.CDLL('lib{name}')\n"
    wheel = shop.wheel({"pkg.py": source.encode(encoding)})
    shop.unpack(wheel)
    assert shop.check(wheel)["loader_message"] == shop.really("import pkg", env={"LC_ALL": "C.UTF-8"})


def test_names_in_any_letter_case(shop, wheel):
    options = ["--target", "ubuntu:jammy", "--cpu", "x86-64-v3", "--gpu", "rtx 4090", "--gpu", "sm_90"]
    shouted = [word if word.startswith("--") else word.upper() for word in options]
    assert shop.check(wheel, *shouted) == shop.check(wheel, *options)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_policy_as_windows_saves_it(shop, wheel, encoding):
    policy = shop.folder / "hostfit.toml"
    policy.write_text('# é\ntargets = ["ubuntu:22.04"]\n')
    clean = shop.report("gate", wheel)
    policy.write_text(policy.read_text(), encoding=encoding, newline="\r\n")
    assert shop.report("gate", wheel) == clean
