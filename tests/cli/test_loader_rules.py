"""Each loader rule fires on a file that really fails in that way, and stays silent on its twin."""

import re
import struct
import subprocess
import sys

import pytest

from workshop import SUFFIX, finding, rules

CALLS_ABSENT = "void absent(void); void f(void) { absent(); }"


def patched(path, old, new):
    data = path.read_bytes()
    assert old in data
    path.write_bytes(data.replace(old, new, 1))
    return path


def tls(shop, size):
    return shop.library(
        "libx.so",
        f"__thread char block[{size}]; char* f(void) {{ return block; }}",
        "-ftls-model=initial-exec",
    )


def relocated(shop, kind):
    library = shop.library("libx.so", "extern int environ; void* use = &environ;", "-nostdlib")
    # r_info: type 1 (R_X86_64_64) against symbol 1.
    return patched(library, b"\1\0\0\0\1\0\0\0" + bytes(8), bytes([kind]) + b"\0\0\0\1\0\0\0" + bytes(8))


def machine(shop, number):
    return patched(shop.library("libx.so"), b"\3\0\x3e\0", bytes([3, 0, number, 0]))


def packed(shop, marker):
    library = shop.library("libx.so", "int puts(); void* use = puts;", "-Wl,-z,pack-relative-relocs")
    # A weak need under another name stands in for a linker that leaves the marker out.
    if not marker:
        patched(library, b"\x42\x0e\xfd\0\0\0", b"\x42\x0e\xfd\0\2\0")
        patched(library, b"GLIBC_ABI_DT_RELR", b"GLIBC_ABI_DT_NONE")
    return library


def provider(shop, versioned):
    shop.library("libdep.so", "int f;", "-nostdlib", versions="V1{f;};")
    user = shop.library("libx.so", "extern int f; void* use = &f;", "-ldep", "-Wl,-rpath,$ORIGIN")
    if not versioned:
        shop.library("libdep.so", "int f;", "-nostdlib")
    return user


LIBRARIES = {
    "static-tls": (lambda shop: tls(shop, 4096), lambda shop: tls(shop, 64)),
    "relocation-unsupported": (lambda shop: relocated(shop, 99), lambda shop: relocated(shop, 1)),
    "wrong-architecture": (lambda shop: machine(shop, 183), lambda shop: machine(shop, 62)),
    "relr-unsupported": (lambda shop: packed(shop, False), lambda shop: packed(shop, True)),
}


def really_opens(library):
    code = f"import ctypes; ctypes.CDLL({str(library)!r})"
    return subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


@pytest.mark.parametrize("rule", LIBRARIES)
def test_a_library(shop, rule):
    for make, expected in zip(LIBRARIES[rule], ([rule], []), strict=True):
        library = make(shop)
        assert really_opens(library) == (not expected)
        assert rules(shop.check(library)) == expected


@pytest.mark.parametrize("size", [4096, 0xFF << 56])
def test_more_static_tls_is_advised_only_where_it_helps(shop, monkeypatch, size):
    # PT_TLS ends with p_filesz and p_memsz, then p_align.
    library = patched(tls(shop, 4096), struct.pack("<3Q", 0, 4096, 16), struct.pack("<3Q", 0, size, 16))
    setting = "glibc.rtld.optional_static_tls=8192"
    monkeypatch.setenv("GLIBC_TUNABLES", setting)
    advice = re.findall(r"glibc\.rtld\.\w+=\d+", str(finding(shop.check(library), "static-tls")))
    assert set(advice) == ({setting} if really_opens(library) else set())


@pytest.mark.parametrize("versioned", [False, True])
def test_a_provider_without_versions(shop, versioned):
    library = provider(shop, versioned)
    # glibc 2.41 binds where older ones die, so the real loader says what to expect.
    assert rules(shop.check(library)) == ([] if really_opens(library) else ["loader-crash"])


def program(shop, source, *flags):
    path = shop.folder / "program"
    subprocess.run(
        ["gcc", "-x", "c", "-", "-x", "none", "-o", path, *flags], input=source, text=True, check=True
    )
    return path


def test_a_program(shop):
    main = "int main(void) {}"
    healthy = program(shop, main)
    assert rules(shop.check(healthy)) == []
    assert rules(shop.check(healthy, "--env", "LD_PRELOAD=libm.so.6")) == []
    assert rules(shop.check(healthy, "--env", "LD_PRELOAD=libabsent.so")) == ["preload-ignored"]

    homeless = program(shop, main, "-Wl,--dynamic-linker=/absent/ld.so")
    with pytest.raises(FileNotFoundError):
        subprocess.run(homeless)
    assert rules(shop.check(homeless)) == ["interpreter-missing"]


def test_a_lazy_symbol(shop):
    library = shop.library("libx.so", CALLS_ABSENT, "-Wl,-z,lazy")
    lazy = program(
        shop, "int main(void) {}", "-Wl,--no-as-needed,--allow-shlib-undefined,-rpath,$ORIGIN", library
    )
    assert subprocess.run(lazy).returncode == 0
    result = shop.check(lazy)
    assert (result["verdict"], rules(result)) == ("loads", ["symbol-missing-lazy"])


def test_an_isa_note(shop):
    library = shop.library("libx.so", "", "-Wl,-z,x86-64-v3")
    assert "isa-level" in rules(shop.check(library, "--cpu", "nehalem"))
    assert rules(shop.check(library, "--cpu", "haswell")) == []


def test_an_init_function(shop):
    module = shop.module("native")
    assert rules(shop.check(module)) == []
    renamed = module.rename(shop.folder / f"other{SUFFIX}")
    result = shop.check(renamed)
    assert (rules(result), result["loader_message"]) == (
        ["init-missing"],
        shop.really("import other", site="."),
    )
