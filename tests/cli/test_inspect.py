"""`hostfit inspect`, held against readelf."""

import re
import struct
import subprocess

from workshop import MACHINE, MINOR, SUFFIX

CODE = """
#include <cmath>
#include <string>
extern "C" int f();
double g(double x) { return std::exp(x) + std::string(99, 'x').size() + f(); }
"""


def inspect(shop, path):
    report, status = shop.report("inspect", path)
    assert status == 0
    (inspection,) = report["inspections"]
    return inspection


def versioned_symbols(inspection):
    return {
        (symbol["name"], version["name"])
        for family in inspection["version_families"]
        for version in family["versions"]
        for symbol in version["symbols"]
    }


def test_a_wheel(shop):
    library = shop.library("libdep.so", "int f() { return 0; }", versions="DEP_1{f;};")
    module = shop.module("native", CODE, "-ldep", language="c++")
    listing = subprocess.run(
        ["readelf", "-W", "--dyn-syms", module, library], capture_output=True, text=True
    ).stdout
    inspection = inspect(shop, shop.package(module, {"pkg/libdep.so": library}))

    assert versioned_symbols(inspection) == set(re.findall(r"UND (\S+)@(\S+)", listing)) - {("f", "DEP_1")}
    glibc = inspection["version_families"][0]
    assert (glibc["name"], glibc["versions"][0]["name"]) == ("GLIBC", "GLIBC_2.29")
    assert glibc["versions"][0]["files"] == [f"pkg/native{SUFFIX}"]
    assert [each["path"] for each in inspection["bundled_libraries"]] == ["pkg/libdep.so"]
    assert "libstdc++.so.6" in [each["name"] for each in inspection["outside_libraries"]]
    assert (inspection["architectures"], inspection["python_abis"]) == ([MACHINE], [f"cp3{MINOR}"])
    assert inspection["string_abis"] == ["cxx11"]
    assert inspection["compilers"][0].startswith("GCC: ")
    assert re.search(r"GLIBC_2.29 +libm.so.6: exp", shop.run("inspect", module).stdout)


def test_old_string_abi(shop):
    library = shop.library("libold.so", CODE, "-D_GLIBCXX_USE_CXX11_ABI=0", language="c++")
    assert inspect(shop, library)["string_abis"] == ["pre-cxx11"]


def test_section_headers_are_not_needed(shop):
    library = shop.library("libx.so", CODE, language="c++")
    before = versioned_symbols(inspect(shop, library))
    data = bytearray(library.read_bytes())
    struct.pack_into("<Q", data, 40, 0)
    struct.pack_into("<HH", data, 60, 0, 0)
    library.write_bytes(data)
    assert versioned_symbols(inspect(shop, library)) == before != set()
