"""Input that is too large is refused quickly, by a limit that can be raised."""

import gzip
import resource
import struct
import tarfile
import zipfile
import zlib

import pytest

from wheel_writer import write_wheel
from workshop import finding

MIB = 1 << 20


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (2048 * MIB, 2048 * MIB))


def zeros(mebibytes):
    """A deflate stream, made by repeating one block."""
    packer = zlib.compressobj(wbits=-15)
    block = packer.compress(bytes(MIB)) + packer.flush(zlib.Z_FULL_FLUSH)
    return block * mebibytes + packer.flush()


def write_zip(path, stream, size, names, overlap=False):
    """Members that all hold `stream`; with `overlap`, each lies inside the one before."""
    body, directory = b"", b""
    for number, name in enumerate(names):
        later = (len(names) - 1 - number) * (30 + len(name)) if overlap else 0
        common = struct.pack("<HHH4xIIIHH", 20, 0, 8, 0, len(stream) + later, size, len(name), 0)
        directory += b"PK\1\2\x14\0" + common + struct.pack("<10xI", len(body)) + name
        body += b"PK\3\4" + common + name + (b"" if later else stream)
    end = struct.pack("<4xHHIIH", len(names), len(names), len(directory), len(body), 0)
    path.write_bytes(body + directory + b"PK\5\6" + end)
    return path


def bomb(folder):
    return [write_zip(folder / "a.zip", zeros(3000), 3000 * MIB, [b"a.so", b"b.so"])]


def overlapping(folder):
    return [
        write_zip(folder / "a.zip", zeros(50), 50 * MIB, [b"%04d" % n for n in range(5000)], overlap=True)
    ]


def wheels_of_bombs(folder):
    inner = write_zip(folder / "inner", zeros(250), 250 * MIB, [b"a.so"])
    with zipfile.ZipFile(folder / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(200):
            archive.write(inner, f"{number}.whl")
    return [folder / "a.zip"]


def many_tags(folder):
    names = ".".join(map(str, range(50)))
    return [
        write_wheel(
            folder / "a-1-py3-none-any.whl", {"a-1.dist-info/WHEEL": f"Tag: {names}-{names}-{names}".encode()}
        )
    ]


def many_fields(folder):
    return [write_wheel(folder / "a-1-py3-none-any.whl", {}, ["Requires-Dist: b"] * 1_000_000)]


def deep_folders(folder):
    return [write_wheel(folder / "a-1-py3-none-any.whl", {f"{n}{'/a' * 2000}": b"" for n in range(600)})]


def layer_bomb(folder):
    header = tarfile.TarInfo("zeros")
    header.size = 4000 * MIB
    (folder / "root.tgz").write_bytes(gzip.compress(header.tobuf()) + gzip.compress(bytes(MIB)) * 4000)
    return ["/bin/sh", "--target", folder / "root.tgz"]


@pytest.mark.plain_build
@pytest.mark.parametrize(
    ("make", "says"),
    [
        (bomb, "ratio=N"),
        (overlapping, "overlap"),
        (wheels_of_bombs, "ratio=N"),
        (layer_bomb, "ratio=N"),
        (many_tags, "tags"),
        (many_fields, "fields"),
        (deep_folders, "too deep"),
    ],
)
def test_bombs_are_refused_under_a_memory_cap(shop, make, says):
    done = shop.run("check", *make(shop.folder), preexec_fn=capped, timeout=60)
    assert done.returncode == 2
    assert says in done.stderr


@pytest.mark.plain_build
@pytest.mark.parametrize("tag", [0x6FFFFEF5, 0x6FFFFFFE, 0x6FFFFFFC], ids=["gnu hash", "verneed", "verdef"])
@pytest.mark.parametrize("word", [b"\xff\xff\xff\xff", b"\xf0\xff\xff\xff", b"\1\0\0\x40"])
def test_huge_counts_and_cyclic_tables_end(shop, tag, word):
    library = shop.library("libv.so", "int puts(); int f(){return puts(0);}", versions="V1{f;};")
    data = bytearray(library.read_bytes())
    (table,) = struct.unpack_from("<Q", data, data.index(struct.pack("<Q", tag)) + 8)
    data[table : table + 32] = word * 8
    library.write_bytes(data)
    assert shop.run("check", library, preexec_fn=capped, timeout=60).returncode in (1, 3)


@pytest.mark.parametrize(("name", "low", "high"), [("size", "1K", "1M"), ("entries", "3", "4")])
def test_limits_on_archives(shop, name, low, high):
    wheel = shop.wheel({"pkg.py": "#" * 2000})
    refused = shop.run("check", wheel, "--limit", f"{name}={low}")
    assert refused.returncode == 2
    assert f"--limit {name}=N" in refused.stderr
    assert shop.check("--limit", f"{name}={high}", wheel)["verdict"] == "loads"


@pytest.mark.plain_build
def test_the_ratio_can_be_raised(shop):
    wheel = shop.wheel({"pkg.py": "", "zeros": bytes(300 * MIB)})
    assert "--limit ratio=N" in shop.run("check", wheel).stderr
    assert shop.check(wheel, "--limit", "ratio=2000")["verdict"] == "loads"


@pytest.mark.parametrize(
    ("name", "source", "low", "high"),
    [("nesting", "x = " + "(" * 50 + ")" * 50, 20, 600), ("work", "x = 1\n" * 500, 100, 100000)],
    ids=["nesting", "work"],
)
def test_limits_on_python_give_unknown(shop, name, source, low, high):
    wheel = shop.wheel({"pkg.py": source})
    result = shop.check(wheel, "--limit", f"{name}={low}")
    assert result["verdict"] == "unknown"
    assert f"--limit {name}=N" in str(finding(result, "import-undecided"))
    assert shop.check(wheel, "--limit", f"{name}={high}")["verdict"] == "loads"


def test_a_missing_temporary_folder_is_named(shop):
    wheel = shop.wheel({"pkg.py": "", "large.bin": bytes(240 * MIB)})
    done = shop.run("check", wheel, env={"TMPDIR": "/absent"})
    assert done.returncode == 2
    assert "temporary folder /absent: No such file or directory; set TMPDIR" in done.stderr
