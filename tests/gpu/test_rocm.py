"""AMD's GPUs: bundles, which code fits, ROCm's libraries, and hosts."""

import pytest

from gpu import bundle_writer
from gpu.bundle_writer import bundle, compressed
from gpu.fatbin_writer import container, cubin
from gpu.lab import errors
from workshop import finding, rules


@pytest.fixture
def runtime(lab):
    def install(version="6.4.1"):
        for old in lab.root.glob("usr/lib/libamdhip64.*"):
            old.unlink()
        source = "void __hipRegisterFatBinary(void) {}"
        return lab.install(f"usr/lib/libamdhip64.so.{version}", source, soname="libamdhip64.so.6")

    return install


@pytest.fixture
def built(shop, runtime):
    return lambda *bundles: shop.library("libhip.so", bundle_writer.source(*bundles), runtime())


def _node(lab, number, version, simds=1216):
    text = f"simd_count {simds}\ngfx_target_version {version}\ncapability {0x04000000}\n"
    lab.write(f"sys/class/kfd/kfd/topology/nodes/{number}/properties", text)


@pytest.mark.parametrize("packing", [None, (1, "zstd"), (2, "zlib"), (3, "zstd")])
def test_inspect_lists_targets_features_and_versions(shop, built, packing):
    bundles = [bundle("gfx90a:xnack-", "gfx1100", version=6), bundle("gfx90a:xnack-", "gfx1100", version=6)]
    report, status = shop.report(
        "inspect", built(*(compressed(each, *packing) if packing else each for each in bundles))
    )
    rocm = report["inspections"][0]["rocm"]
    assert (status, sorted(rocm["targets"])) == (0, ["gfx1100", "gfx90a:xnack-"])
    entries = {
        (each["xnack"], each["version"], each["compressed"], each["count"])
        for each in rocm["files"][0]["entries"]
    }
    assert entries == {(xnack, 6, packing is not None, 2) for xnack in ("off", None)}
    assert [(each["name"], each["release"]) for each in rocm["libraries"]] == [("libamdhip64.so.6", "6")]


@pytest.mark.parametrize(
    ("target", "fitting", "unfitting"),
    [
        ("gfx942", "MI300X", "gfx950"),
        ("gfx1030", "RX 6800 XT", "gfx1031"),
        ("gfx9-generic", "gfx906", "gfx908"),
        ("gfx11-generic", "gfx1151", "gfx1201"),
        ("gfx90a:xnack-", "mi250x", "gfx90a:xnack+"),
        ("gfx90a:sramecc+", "gfx90a:sramecc+", "gfx90a:sramecc-"),
    ],
)
def test_which_code_fits(lab, built, target, fitting, unfitting):
    library = built(bundle(target))
    assert lab.check(library, "--gpu", fitting)["findings"] == []
    missing = finding(lab.check(library, "--gpu", unfitting), "kernel-missing")
    assert (missing["severity"], missing["stage"]) == ("error", "first-gpu-use")


def test_xnack_follows_its_variable(lab, built):
    library = built(bundle("gfx90a:xnack+"))
    assert finding(lab.check(library, "--gpu", "MI210"), "kernel-missing")["fixes"][0] == "set HSA_XNACK=1"
    assert lab.check(library, "--gpu", "MI210", "--env", "HSA_XNACK=1")["findings"] == []


def test_what_only_warns_or_is_not_known(lab, built):
    assert rules(lab.check(built(bundle("gfx942", "amdgcnspirv")), "--gpu", "gfx1100")) == ["spirv-jit"]
    assert rules(lab.check(built(bundle("gfx942"), bundle("gfx90a")), "--gpu", "gfx942")) == [
        "kernel-partial"
    ]
    assert lab.check(built(bundle("gfx90a:sramecc+")), "--gpu", "gfx90a")["verdict"] == "unknown"
    assert rules(lab.check(built(bundle("gfx942")))) == ["gpu-not-checked"]


@pytest.mark.parametrize(
    ("value", "expected"),
    [("10.3.0", ["gfx-overridden"]), ("10.3.1", ["kernel-missing"]), ("gfx1030", ["gfx-override-invalid"])],
)
def test_an_overridden_target(lab, built, value, expected):
    options = ("--gpu", "gfx1031", "--env", f"HSA_OVERRIDE_GFX_VERSION={value}")
    assert rules(lab.check(built(bundle("gfx1030")), *options)) == expected


@pytest.mark.parametrize(
    "code", [bundle("gfx942", version=6), compressed(bundle("gfx942"))], ids=["6", "packed"]
)
def test_new_formats_need_a_new_runtime(lab, built, runtime, code):
    library = built(code)
    runtime("6.2.41134")
    assert lab.check(library, "--gpu", "gfx942")["findings"] == []
    runtime("6.1.40093")
    assert errors(lab.check(library, "--gpu", "gfx942")) == ["rocm-too-old"]


_SOUND = bundle("gfx90a", "gfx942")
_DAMAGED = {
    "cut": _SOUND[:-20],
    "signature": b"x" + _SOUND[1:],
    "count": _SOUND[:24] + b"\xff" * 8 + _SOUND[32:],
    "offset": _SOUND[:32] + b"\xff" * 8 + _SOUND[40:],
    "code": _SOUND.replace(b"ELF", b"elf"),
    "zeros": bytes(len(_SOUND)),
    "hash": compressed(_SOUND)[:24] + bytes(8) + compressed(_SOUND)[32:],
    "frame": compressed(_SOUND)[:-4],
    "bomb": compressed(_SOUND)[:16] + b"\xff" * 8 + compressed(_SOUND)[24:],
    "second": _SOUND.ljust(4096, b"\0") + _SOUND[:60],
}


@pytest.mark.parametrize("damage", _DAMAGED)
def test_a_damaged_bundle_never_passes(lab, shop, built, damage):
    library = built(_DAMAGED[damage])
    result = lab.check(library, "--gpu", "gfx942")
    assert (result["verdict"], rules(result)) == ("unknown", ["device-code-unread"])
    assert shop.run("inspect", library).returncode == 2


def test_a_kpack_reference_is_followed(lab, shop, runtime):
    source = bundle_writer.kpack_source("lib/libk.so", "../.kpack/k_@GFXARCH@.kpack")
    files = {"pkg/lib/libk.so": shop.library("libk.so", source, runtime())}
    archive = bundle_writer.kpack_archive("lib/libk.so", "gfx1100")
    wheel = shop.wheel(files | {"pkg/.kpack/k_gfx1100.kpack": archive})
    assert lab.check(wheel, "--gpu", "gfx1100")["findings"] == []
    assert rules(lab.check(wheel, "--gpu", "gfx1201")) == ["kernel-unseen"]
    assert (
        lab.check(shop.unpack(wheel), "--gpu", "gfx1201")["loader_message"]
        == "device kernel image is invalid"
    )
    damaged = shop.wheel(files | {"pkg/.kpack/k_gfx1100.kpack": archive[:-3]})
    assert rules(lab.check(damaged, "--gpu", "gfx1100")) == ["device-code-unread"]


@pytest.mark.parametrize(("name", "severity"), [("rocblas", "error"), ("hipblaslt", "warning")])
def test_blas_needs_its_files_for_the_card(lab, shop, name, severity):
    user = shop.library("libuser.so", "", lab.install(f"usr/lib/lib{name}.so.4"))
    lab.write(f"usr/lib/{name}/library/TensileLibrary_lazy_gfx1100.dat")
    assert shop.run("profile", lab.root, "-o", "node").returncode == 0
    for target in (lab.root, "node"):
        assert shop.check(user, "-t", target, "--gpu", "gfx1100")["findings"] == []
        assert (
            finding(shop.check(user, "-t", target, "--gpu", "780M"), "gpu-data-missing")["severity"]
            == severity
        )


def test_an_integrated_gpu_breaks_a_host_whose_card_fits(lab, shop, built):
    library = built(bundle("gfx1100"))
    _node(lab, 0, 0, simds=0)
    _node(lab, 1, 110000)
    assert lab.check(library)["findings"] == []
    _node(lab, 2, 100306)
    assert shop.run("profile", lab.root, "-o", "node").returncode == 0
    for target in (lab.root, "node"):
        assert (
            finding(shop.check(library, "-t", target), "kernel-missing")["fixes"][0]
            == "set ROCR_VISIBLE_DEVICES=0"
        )
        assert shop.check(library, "-t", target, "--env", "ROCR_VISIBLE_DEVICES=0")["findings"] == []


def test_profiles_and_diff_tell_cards_and_releases(lab, shop):
    for name, version, release in (("new", 90402, "6.4.1-83"), ("old", 90010, "6.2.4-139")):
        _node(lab, 1, version)
        lab.write("opt/rocm/.info/version", release + "\n")
        assert shop.run("profile", lab.root, "-o", name).returncode == 0
    sections = shop.report("inspect", "old")[0]["targets"][0]["sections"]
    assert (list(sections["GPUs"]), sections["GPU stack"]["ROCm"]) == (["gfx90a"], "6.2.4")
    differences = shop.report("diff", "new", "old")[0]["comparisons"][0]["differences"]
    assert {each["name"] for each in differences if each["worse"]} >= {"gfx942", "ROCm"}


@pytest.mark.parametrize(("gpu", "status"), [("MI300X", 0), ("MI250X", 1), ("H100", 1)])
def test_the_gate_takes_amd_cards(lab, shop, built, gpu, status):
    wheel = shop.wheel({"pkg/libhip.so": built(bundle("gfx942"))})
    (shop.folder / "hostfit.toml").write_text(f'targets = ["{lab.root}"]\ngpus = ["{gpu}"]\n')
    assert shop.run("gate", wheel).returncode == status


def test_the_other_vendor_is_said_in_one_sentence(lab, built):
    cuda, hip = lab.kernels(container(cubin("80"))), built(bundle("gfx942"))
    result = lab.check(cuda, "--gpu", "MI300X")
    assert (result["verdict"], rules(result)) == ("fails", ["gpu-vendor-mismatch"])
    assert result["findings"][0]["message"].endswith("CUDA, and this target's GPU is AMD's MI300X (gfx942)")
    assert errors(lab.check(hip, "--gpu", "A100")) == ["gpu-vendor-mismatch"]
    assert lab.check(cuda, hip, "--gpu", "A100", "--gpu", "MI300X")["findings"] == []
    # A laptop's graphics say nothing of where CUDA code is meant to run.
    _node(lab, 1, 110003)
    assert lab.check(cuda)["verdict"] == "loads"
    (lab.root / "usr/lib/libamdhip64.so.6").unlink()
    assert "built for AMD's ROCm" in finding(lab.check(hip, "--gpu", "A100"), "library-missing")["message"]
