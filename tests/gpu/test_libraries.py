"""NVIDIA's libraries: missing, incomplete, mixed or hidden."""

import pytest

from gpu.fatbin_writer import container, cubin
from gpu.lab import errors, strings
from workshop import finding, rules

_GPU = ("--gpu", "A100", "--driver", "570")


def _cudnn_part(lab, folder, part, version, opens=()):
    major, minor, patch = version.split(".")
    symbol = {"graph": "cudnn_graph_version", "ops": "cudnn_ops_infer_version"}.get(
        part.removesuffix("_infer")
    )
    source = f"const char {symbol}[4] = {{{patch}, {minor}, {major}}};" if symbol else ""
    name = f"libcudnn{'_' if part else ''}{part}.so.{major}"
    return lab.install(f"{folder}/{name}", source + strings(*opens), "-Wl,-rpath,$ORIGIN")


@pytest.fixture
def cudnn_user(lab, shop):
    front = _cudnn_part(
        lab, "opt/cudnn", "", "9.1.0", ["libcudnn_ops.so", "libcudnn_graph.so", "libcudnn_ext.so"]
    )
    _cudnn_part(lab, "opt/cudnn", "graph", "9.1.0", ["libcudnn_heuristic.so"])
    _cudnn_part(lab, "opt/cudnn", "ops", "9.1.0")
    _cudnn_part(lab, "opt/cudnn", "heuristic", "9.1.0")
    return shop.library("libuser.so", "", front, "-Wl,-rpath,/opt/cudnn")


@pytest.mark.parametrize("part", ["ops", "heuristic"])
def test_a_missing_part_of_cudnn_fails_at_first_use(lab, cudnn_user, part):
    assert lab.check(cudnn_user, *_GPU)["findings"] == []
    (lab.root / f"opt/cudnn/libcudnn_{part}.so.9").unlink()
    missing = finding(lab.check(cudnn_user, *_GPU), "cudnn-part-missing")
    assert (missing["severity"], missing["stage"]) == ("error", "first-gpu-use")
    assert f"libcudnn_{part}.so.9 " in missing["message"]
    assert rules(lab.check(cudnn_user)) == ["gpu-not-checked"]


def test_cudnn_may_be_told_to_do_with_fewer_parts(lab, cudnn_user):
    (lab.root / "opt/cudnn/libcudnn_heuristic.so.9").unlink()
    only_graph = (*_GPU, "--env", "CUDNN_LIB_CONFIG=GRAPH_JIT_ONLY")
    assert lab.check(cudnn_user, *only_graph)["findings"] == []
    (lab.root / "opt/cudnn/libcudnn_graph.so.9").unlink()
    assert errors(lab.check(cudnn_user, *only_graph)) == ["cudnn-part-missing"]


def test_a_part_off_the_path_is_mended_by_the_path(lab, cudnn_user):
    (lab.root / "opt/cudnn/libcudnn_ops.so.9").unlink()
    _cudnn_part(lab, "usr/local/cuda/lib64", "ops", "9.1.0")
    (fix,) = finding(lab.check(cudnn_user, *_GPU), "cudnn-part-missing")["fixes"]
    assert "/usr/local/cuda/lib64" in fix
    assert lab.check(cudnn_user, *_GPU, "--env", "LD_LIBRARY_PATH=/usr/local/cuda/lib64")["findings"] == []


def test_cudnn_8_quotes_the_loader(lab, shop):
    front = _cudnn_part(lab, "usr/lib", "", "8.9.7", ["libcudnn_ops_infer.so.8", "libcudnn_cnn_infer.so.8"])
    _cudnn_part(lab, "usr/lib", "ops_infer", "8.9.7")
    assert lab.check(shop.library("libuser.so", "", front), *_GPU)["loader_message"] == (
        "Could not load library libcudnn_cnn_infer.so.8. Error: libcudnn_cnn_infer.so.8: "
        "cannot open shared object file: No such file or directory"
    )


def test_a_part_that_comes_from_another_release(lab, cudnn_user):
    (lab.root / "opt/cudnn/libcudnn_heuristic.so.9").unlink()
    _cudnn_part(lab, "usr/lib", "graph", "9.8.0")
    _cudnn_part(lab, "usr/lib", "heuristic", "9.8.0")
    mixed = finding(lab.check(cudnn_user, *_GPU), "cudnn-mixed")
    assert mixed["message"] == "mixes parts of cuDNN 9.1.0 and 9.8.0"
    assert mixed["loader_message"] == "CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH"


@pytest.mark.parametrize(
    ("sonames", "wheels"),
    [
        (["libcudart.so.11.0", "libcudnn.so.8"], ["nvidia-cuda-runtime-cu11,", "'nvidia-cudnn-cu11==8.*',"]),
        (["libcufft.so.12", "libnccl.so.2"], ["nvidia-cufft,", "nvidia-nccl-cu13,"]),
    ],
)
def test_the_fix_for_a_missing_library_names_its_wheel(lab, shop, sonames, wheels):
    result = lab.check(shop.library("libuser.so", "", *map(shop.library, sonames)))
    assert [each["fixes"][0].split()[2] for each in result["findings"]] == wheels


def _jit_link(*releases):
    return "".join(f"void __nvJitLinkCreate_12_{minor}(void) {{}}" for minor in releases)


def test_an_older_nvjitlink_on_the_library_path(lab, shop):
    lab.install("usr/local/cuda/lib64/libnvJitLink.so.12", _jit_link(0, 1))
    own = shop.library("libnvJitLink.so.12", _jit_link(0, 1, 4))

    def check_caller_of(minor, *options):
        source = (
            f"void __nvJitLinkCreate_12_{minor}(void); void f(void) {{ __nvJitLinkCreate_12_{minor}(); }}"
        )
        user = shop.library("pkg/libuser.so", source, own, "-Wl,--enable-new-dtags,-rpath,$ORIGIN")
        (shop.folder / "pkg" / own.name).write_bytes(own.read_bytes())
        return lab.check(user.parent, *_GPU, *options)

    assert check_caller_of(4)["findings"] == []
    path = ("--env", "LD_LIBRARY_PATH=/usr/local/cuda/lib64")
    assert "LD_LIBRARY_PATH" in finding(check_caller_of(4, *path), "symbol-missing")["cause"]
    result = check_caller_of(0, *path)
    assert errors(result) == []
    assert finding(result, "cuda-library-shadowed")["message"] == (
        "gets nvJitLink 12.1 from /usr/local/cuda/lib64, and not the 12.4 that it brings"
    )


def test_an_older_cublas_hides_that_of_a_wheel(lab, shop):
    own = shop.library("libcublas.so.12")
    module = shop.module("blas", "", own, "-Wl,--enable-new-dtags,-rpath,$ORIGIN/../nvidia/cublas/lib")
    wheels = [
        shop.package(module),
        shop.wheel({"nvidia/cublas/lib/libcublas.so.12": own}, "nvidia_cublas_cu12-12.4.5.8"),
    ]
    for version, expected in (("12.1.3.1", ["cuda-library-shadowed"]), ("12.8.4.1", [])):
        lab.install(f"opt/{version}/libcublas.so.{version}", soname="libcublas.so.12")
        assert rules(lab.check(*wheels, *_GPU, "--env", f"LD_LIBRARY_PATH=/opt/{version}")) == expected


def test_two_cuda_majors_in_one_process_warn(lab, shop):
    def wheel_for(name, major):
        runtime = shop.library(f"libcudart.so.{major}")
        module = shop.module(name, "", runtime, "-Wl,-rpath,$ORIGIN")
        return shop.package(module, {f"{name}/{runtime.name}": runtime}, name)

    first = wheel_for("first", 12)
    assert rules(lab.check(first, wheel_for("same", 12), *_GPU)) == []
    mixed = finding(lab.check(first, wheel_for("other", 13)), "cuda-majors-mixed")
    assert (mixed["severity"], mixed["message"]) == ("warning", "has CUDA 12 and CUDA 13 in one process")


def test_a_library_that_a_dependency_would_bring_is_unknown(lab, shop):
    runtime = shop.library("libcudart.so.12")
    module = shop.module("user", "", runtime, "-Wl,-rpath,$ORIGIN/../nvidia/cuda_runtime/lib")
    wheel = shop.package(module, metadata=["Requires-Dist: nvidia-cuda-runtime-cu12"])
    assert lab.check(wheel, *_GPU)["verdict"] == "unknown"
    supplied = shop.wheel(
        {f"nvidia/cuda_runtime/lib/{runtime.name}": runtime}, "nvidia_cuda_runtime_cu12-12.4.127"
    )
    assert lab.check(wheel, supplied, *_GPU)["verdict"] == "loads"


def test_a_provider_that_loads_on_demand_is_only_unavailable(lab, shop):
    provider = lab.kernels(container(cubin("80")), name="libprovider_cuda.so")
    wheel = shop.package(shop.module("core"), {f"pkg/{provider.name}": provider})
    result = lab.check(wheel, "--gpu", "T4")
    assert (result["verdict"], finding(result, "kernel-missing")["stage"]) == ("loads", "feature-unavailable")


def test_a_provider_without_cudnn_names_it(lab, shop):
    linked = map(shop.library, ("libcudnn.so.9", "libcuda.so.1"))
    provider = {"pkg/libprovider.so": shop.library("libprovider.so", "", *linked)}
    result = lab.check(shop.package(shop.module("core"), provider, metadata=["Requires-Dist: numpy"]))
    missing = [each for each in result["findings"] if each["rule"] == "library-missing"]
    assert result["verdict"] == "loads"
    assert [(each["severity"], each["stage"], each["through"][-1]) for each in missing] == [
        ("warning", "feature-unavailable", "libcudnn.so.9"),
        ("note", "feature-unavailable", "libcuda.so.1"),
    ]


@pytest.mark.parametrize("opener", ["", "import ctypes; ctypes.CDLL(__path__[0] + '/libkernels.so')"])
def test_a_wheel_of_one_library_fails_without_a_kernel(lab, shop, opener):
    wheel = shop.wheel({"pkg/__init__.py": opener, "pkg/libkernels.so": lab.kernels(container(cubin("80")))})
    assert errors(lab.check(wheel, "--gpu", "T4")) == ["kernel-missing"]


def test_what_python_preloads_serves_cudnn(lab, shop):
    front = _cudnn_part(lab, "opt/front", "", "9.1.0", ["libcudnn_graph.so"])
    _cudnn_part(lab, "opt/parts", "graph", "9.1.0")
    module = shop.module("user", "", front, "-Wl,-rpath,/opt/front")
    assert errors(lab.check(shop.package(module), *_GPU)) == ["cudnn-part-missing"]
    preload = "import ctypes; ctypes.CDLL('/opt/parts/libcudnn_graph.so.9'); from . import user"
    assert errors(lab.check(shop.package(module, {"pkg/__init__.py": preload}), *_GPU)) == []
