"""Each rule of `hostfit audit`, on a wheel that breaks it and on its twin that does not."""

import zipfile

import pytest

from workshop import MACHINE, MINOR, SUFFIX, finding, rules

USES_EXP = "#include <math.h>\ndouble f(double x) { return exp(x); }"
PYTHON = f"cp3{MINOR}-cp3{MINOR}"


def manylinux(release, python=PYTHON):
    return f"{python}-manylinux_{release}_{MACHINE}"


def audit(shop, *arguments):
    report, status = shop.report("audit", *arguments)
    (result,) = report["results"]
    assert status == {"loads": 0, "fails": 1, "unknown": 3}[result["verdict"]]
    return result


def uses(symbol):
    return f'void used(void) __asm__("{symbol}"); void* use = used;'


def abi3(shop, symbol, python="cp38"):
    return shop.wheel(
        {"native.abi3.so": shop.module("native", uses(symbol))}, tag=manylinux("2_17", f"{python}-abi3")
    )


def linked(shop, *flags, code="", extra=None, tag=None):
    return shop.package(shop.module("native", code, *flags), extra, tag=tag or manylinux("2_17"))


def with_library(shop, bundled):
    library = shop.library("libdep.so")
    return linked(
        shop, "-ldep", "-Wl,-rpath,$ORIGIN", extra={f"{'pkg' if bundled else 'elsewhere'}/libdep.so": library}
    )


def renamed(shop, name):
    return linked(shop).rename(shop.folder / name)


def with_stray_member(shop):
    wheel = linked(shop)
    with zipfile.ZipFile(wheel, "a") as archive:
        archive.writestr("pkg/late.py", "")
    return wheel


def with_header(shop, text, *others):
    files = {"mx/include/mkldnn/mkldnn.h": text} | {f"mx/include/mkldnn/{name}": "" for name in others}
    return shop.wheel(files, tag="py3-none-any")


GUARDED = '/* intro */\n#ifndef MKLDNN_H\n#define MKLDNN_H\n#include "mkldnn_version.h"\n#endif\n'

# rule: the wheel that breaks it, and its twin
CASES = {
    "tag-version": (
        lambda shop: linked(shop, "-lm", code=USES_EXP, tag=manylinux("2_28")),
        lambda shop: linked(shop, "-lm", code=USES_EXP, tag=manylinux("2_29")),
    ),
    "tag-library": (lambda shop: with_library(shop, False), lambda shop: with_library(shop, True)),
    "tag-symbol": (
        lambda shop: linked(shop, shop.library("libz.so.1"), code=uses("uncompress2")),
        lambda shop: linked(shop, shop.library("libz.so.1"), code=uses("uncompress2"), tag=manylinux("2_34")),
    ),
    "tag-architecture": (
        lambda shop: shop.wheel(
            {"libx.so": shop.library("libx.so")}, tag=f"py3-none-musllinux_1_2_{MACHINE}"
        ),
        lambda shop: shop.wheel({"libx.so": shop.library("libx.so")}, tag=manylinux("2_17", "py3-none")),
    ),
    "tag-plain-linux": (lambda shop: linked(shop, tag=f"{PYTHON}-linux_{MACHINE}"), linked),
    "tag-not-linux": (
        lambda shop: shop.wheel({"x.so": b"\xcf\xfa\xed\xfe"}, tag="py3-none-macosx_11_0_arm64"),
        linked,
    ),
    "wheel-metadata": (
        lambda shop: renamed(shop, f"pkg-1.0-{manylinux('2_28')}.whl"),
        lambda shop: renamed(shop, f"Pkg-1.0-{manylinux('2_17')} (1).whl"),
    ),
    "wheel-record": (with_stray_member, linked),
    "native-in-pure": (
        lambda shop: linked(shop, tag="py3-none-any"),
        lambda shop: shop.wheel({"x.py": ""}, tag="py3-none-any"),
    ),
    "suffix-claim": (lambda shop: linked(shop, tag=manylinux("2_17", f"cp3{MINOR}-abi3")), linked),
    "abi3-version": (
        lambda shop: abi3(shop, "PyModule_AddObjectRef"),
        lambda shop: abi3(shop, "PyModule_AddObjectRef", "cp310"),
    ),
    "abi3-unstable": (lambda shop: abi3(shop, "PyFunction_GetCode"), lambda shop: abi3(shop, "PyList_New")),
    "links-libpython": (
        lambda shop: linked(shop, shop.library("libpython3.so"), tag=f"{PYTHON}-linux_{MACHINE}"),
        linked,
    ),
    "build-rpath": (
        lambda shop: linked(shop, "-Wl,-rpath,$ORIGIN:/build/lib"),
        lambda shop: linked(shop, "-Wl,-rpath,$ORIGIN/lib"),
    ),
    "executable-stack": (lambda shop: linked(shop, "-Wl,-z,execstack"), linked),
    "library-invalid": (
        lambda shop: linked(shop, extra={f"pkg/other{SUFFIX}": "version https://git-lfs"}),
        linked,
    ),
    "header-missing": (
        lambda shop: with_header(shop, GUARDED),
        lambda shop: with_header(shop, GUARDED, "mkldnn_version.h"),
    ),
}
HARMLESS = {"tag-plain-linux", "tag-not-linux", "build-rpath", "header-missing"}


@pytest.mark.parametrize("rule", CASES)
def test_rule(shop, rule):
    breaks, keeps = CASES[rule]
    result = audit(shop, breaks(shop))
    assert set(rules(result)) - {"tag-plain-linux"} == {rule} - {"tag-plain-linux"}
    assert finding(result, rule)
    assert (result["verdict"] == "loads") == (rule in HARMLESS)
    assert rules(audit(shop, keeps(shop))) == []


def test_the_deserved_tag_and_what_blocks_the_next(shop):
    tags = audit(shop, linked(shop, "-lm", code=USES_EXP, tag=manylinux("2_34")))["tags"]
    assert (tags["deserved"], tags["next"]) == (f"manylinux_2_31_{MACHINE}", f"manylinux_2_28_{MACHINE}")
    (blocker,) = tags["blockers"]
    assert (blocker["files"], blocker["symbols"][0]["name"]) == ([f"pkg/native{SUFFIX}"], "exp")


def test_a_bundled_library_counts_towards_the_tag(shop):
    library = shop.library("libdep.so", USES_EXP, "-lm")
    wheel = linked(shop, "-ldep", "-Wl,-rpath,$ORIGIN", extra={"pkg/libdep.so": library})
    assert finding(audit(shop, wheel), "tag-version")["files"] == ["pkg/libdep.so"]


def test_exclude_takes_patterns(shop):
    wheel = linked(shop, shop.library("libcuda.so.1"))
    assert rules(audit(shop, wheel, "--exclude", "libcu*.so.2")) == ["tag-library"]
    assert rules(audit(shop, wheel, "--exclude", "libcu*.so.?")) == []


def test_a_changed_member(shop):
    record = "pkg.py,sha256=47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU,0\ngone.py,sha256=x,1\n"
    result = audit(
        shop, shop.wheel({"pkg.py": "changed", "pkg-1.0.dist-info/RECORD": record}, tag="py3-none-any")
    )
    assert [each["files"][0] for each in result["findings"]] == [
        "pkg.py",
        "pkg-1.0.dist-info/METADATA",
        "gone.py",
    ]


@pytest.mark.parametrize(("page", "expected"), [(4096, ["page-alignment"]), (65536, [])])
def test_aarch64_segments_must_suit_64_kib_pages(shop, page, expected):
    library = shop.library("libx.so", "", "-nostdlib", f"-Wl,-z,max-page-size={page}")
    data = bytearray(library.read_bytes())
    data[18] = 183  # e_machine; the audit reads only the headers
    assert (
        rules(audit(shop, shop.wheel({"libx.so": bytes(data)}, tag="py3-none-manylinux2014_aarch64")))
        == expected
    )


@pytest.mark.parametrize(
    "text",
    [
        '#include <stdio.h>\n#include "Python.h"\n#include "cuda_runtime.h"\n#include <sys/types.h>',
        '#ifdef USE_X\n#include "mkldnn_version.h"\n#endif',
        '#ifndef HAVE_VERSION\n#include "mkldnn_version.h"\n#endif',
        '/*\n#include "mkldnn_version.h"\n*/\n// #include <mkldnn/old.h>',
    ],
)
def test_system_and_conditional_includes_are_left_alone(shop, text):
    assert rules(audit(shop, with_header(shop, text))) == []


def test_headers_of_an_installed_folder(shop):
    site = shop.unpack(with_header(shop, GUARDED + "#include <mkldnn/types.h>\n"))
    shop.library("site/mx/lib/libmx.so")
    missing = finding(audit(shop, site / "mx"), "header-missing")
    assert "mkldnn/types.h" in missing["message"]
    assert "mkldnn_version.h" in missing["cause"]


def test_the_tag_and_the_command_of_a_repair(shop):
    outside = (shop.library("libcore.so.1"), shop.library("libcuda.so.1"), "-lm")
    wheel = linked(shop, *outside, code=USES_EXP, tag=f"{PYTHON}-linux_{MACHINE}")
    (fix,) = finding(audit(shop, wheel.name), "tag-plain-linux")["fixes"]
    assert fix.startswith("bundle libcore.so.1,")
    command = f"auditwheel repair --plat manylinux_2_31_{MACHINE} --exclude libcuda.so.1 {wheel.name}"
    assert fix.endswith(command)
