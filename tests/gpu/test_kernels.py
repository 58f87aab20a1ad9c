"""Which device code runs on which GPU. The expected answers are those of NVIDIA's documents."""

import pytest

from gpu.fatbin_writer import LTO, as_c, container, cubin, entry, ptx
from gpu.lab import errors, strings
from workshop import finding, rules


def test_ampere_and_hopper_cubins_run_on_a100_l4_and_h100_and_not_on_v100_or_t4(lab):
    library = lab.kernels(container(cubin("80"), cubin("86"), cubin("90")))
    for gpu in ("A100", "l4", "NVIDIA H100 80GB HBM3", "sm_86", "8.9"):
        assert lab.check(library, "--gpu", gpu, "--driver", "550")["findings"] == []
    for gpu, sm in (("V100", 70), ("T4", 75)):
        result = lab.check(library, "--gpu", gpu, "--driver", "550")
        assert result["loader_message"] == "no kernel image is available for execution on the device"
        missing = finding(result, "kernel-missing")
        assert (missing["severity"], missing["stage"]) == ("error", "first-gpu-use")
        assert f"-gencode arch=compute_{sm},code=sm_{sm}" in missing["fixes"][0]


@pytest.mark.parametrize(
    ("code", "native", "jit"),
    [
        (cubin("86"), [86, 89], []),
        (cubin("90a"), [90], []),
        (cubin("100f"), [100, 103, 107], []),
        (cubin("120"), [120, 121], []),
        (cubin("87"), [87], []),
        (cubin("101"), [110], []),
        (ptx("100a"), [], [100]),
        (ptx("103f"), [], [103, 107]),
        (ptx("103"), [], [103, 107, 110, 120, 121]),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else "-".join(map(str, value)),
)
def test_the_reach_of_one_entry(lab, code, native, jit):
    support = lab.support(lab.kernels(container(code)))
    assert [int(sm[3:]) for sm, how in support.items() if how == "native"] == native
    assert [int(sm[3:]) for sm, how in support.items() if how == "jit"] == jit


def test_ptx_warns_of_jit_and_needs_the_driver_of_its_own_release(lab):
    library = lab.kernels(container(cubin("80", "12.4"), ptx("80", "8.4")))
    assert rules(lab.check(library, "--gpu", "H100", "--driver", "550.54.14")) == ["ptx-jit"]
    result = lab.check(library, "--gpu", "H100", "--driver", "545.23.06")
    assert result["loader_message"] == "the provided PTX was compiled with an unsupported toolchain."
    assert "550.54.14" in finding(result, "ptx-too-new")["fixes"][0]
    # With a cubin that fits, nobody looks at the PTX.
    assert rules(lab.check(library, "--gpu", "A100", "--driver", "535")) == ["minor-version-compatibility"]
    assert errors(lab.check(library, "--gpu", "H100", "--env", "CUDA_DISABLE_PTX_JIT=1")) == [
        "ptx-jit-disabled"
    ]
    assert rules(lab.check(library, "--gpu", "A100", "--env", "CUDA_FORCE_PTX_JIT=1")) == ["ptx-jit"]


def test_ptx_beyond_the_table_is_unknown_only_on_the_newest_drivers(lab):
    library = lab.kernels(container(ptx("80", "12.0")))
    assert lab.check(library, "--gpu", "H100", "--driver", "900")["verdict"] == "unknown"
    assert errors(lab.check(library, "--gpu", "H100", "--driver", "580")) == ["ptx-too-new"]


def test_zstd_needs_driver_550_when_the_entry_that_runs_has_it(lab):
    library = lab.kernels(container(cubin("80", "12.8", codec="zstd"), cubin("90", "12.8", codec="lz4")))
    result = lab.check(library, "--gpu", "A100", "--driver", "535.104.05")
    assert (errors(result), result["loader_message"]) == (
        ["zstd-unsupported"],
        "device kernel image is invalid",
    )
    assert errors(lab.check(library, "--gpu", "A100", "--driver", "550")) == []
    assert errors(lab.check(library, "--gpu", "H100", "--driver", "535.104.05")) == []


def test_one_container_for_each_architecture_is_no_failure(lab):
    library = lab.kernels(*[container(cubin("75"))] * 5, container(cubin("80")), container(cubin("90a")))
    result = lab.check(library, "--gpu", "H100")
    assert result["verdict"] == "loads"
    assert "1 of its 7 containers" in finding(result, "kernel-partial")["message"]
    assert errors(lab.check(library, "--gpu", "B200")) == ["kernel-missing"]


def test_jit_for_one_container_does_not_hide_that_another_has_nothing(lab):
    result = lab.check(
        lab.kernels(container(cubin("80"), ptx("80")), container(cubin("90"))), "--gpu", "B200"
    )
    assert finding(result, "ptx-jit")
    assert "1 of its 2 containers" in finding(result, "kernel-partial")["message"]


def test_stray_ptx_does_not_pass_for_the_main_build(lab):
    library = lab.kernels(*[container(cubin("80"), cubin("90"))] * 3, container(cubin("52"), ptx("52")))
    missing = finding(lab.check(library, "--gpu", "RTX 5090"), "kernel-missing")
    assert "only 1 of its 4 containers" in missing["cause"]
    assert "CUDA 12.8 or newer" in missing["fixes"][0]


def test_code_that_may_be_made_at_run_time_is_unknown(lab, shop):
    chooses = as_c(container(cubin("80")) + container(entry(LTO, "75", b"bits")), ".rodata.kernels")
    result = lab.check(shop.library("libchooses.so", chooses + strings("libnvrtc.so.12")), "--gpu", "B200")
    assert (result["verdict"], rules(result)) == ("unknown", ["kernel-unseen"])
    # Nothing replaces a kernel that the host code launches by name.
    launches = lab.kernels(container(cubin("80")), source=strings("libnvrtc.so.12"))
    assert errors(lab.check(launches, "--gpu", "B200")) == ["kernel-missing"]


def test_a_library_of_nvidia_fails_alone_and_warns_as_a_dependency(lab, shop):
    sparse = lab.kernels(container(cubin("80")), name="libcusparseLt.so.0")
    assert errors(lab.check(sparse, "--gpu", "T4")) == ["kernel-missing"]
    user = lab.kernels(container(cubin("75")), flags=[sparse, "-Wl,-rpath,$ORIGIN"])
    missing = finding(lab.check(user, "--gpu", "T4"), "kernel-missing")
    assert (missing["severity"], missing["lost"]) == ("warning", "whatever calls cuSPARSELt")


def test_each_gpu_is_judged_and_none_gets_a_note(lab, shop):
    library = lab.kernels(container(cubin("80")))
    result = lab.check(library, "--gpu", "A100", "--gpu", "T4")
    assert "T4" in finding(result, "kernel-missing")["message"]
    assert result["assumptions"] == ["the driver is 525.60.13 or newer (--driver)"]
    assert "and fail at first GPU use" in " ".join(shop.run("check", library, "--gpu", "T4").stdout.split())
    result = lab.check(library)
    assert (result["verdict"], finding(result, "gpu-not-checked")["severity"]) == ("loads", "note")


@pytest.mark.parametrize(
    ("option", "value", "complaint"),
    [
        ("--gpu", "RTX 509", "did you mean rtx5090"),
        ("--gpu", "sm_9", "no GPU has"),
        ("--gpu", "sm_", "no GPU is called"),
        ("--driver", "latest", "such as 550.54.14"),
        ("--driver", "12.4", "CUDA 12.4 came with 550.54.14"),
    ],
)
def test_bad_names_are_refused(shop, option, value, complaint):
    done = shop.run("check", "anything", option, value)
    assert done.returncode == 2
    assert complaint in done.stderr
