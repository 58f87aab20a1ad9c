"""A small GPU machine and two releases of a wheel, all built from the sources here and for x86-64."""

from gpu.fatbin_writer import as_c, container, cubin

_LOADER = r"""
char _rtld_global;
const char folders[] = "/lib64/\0/usr/lib64/";
const char banner[] = "ld.so stable release version 2.34.";
const char marks[] = "glibc-hwcaps CPU ISA level is lower";
"""
_PYTHON = r"""
const char suffix[] = ".cpython-311-x86_64-linux-gnu.so";
void Py_Initialize(void) {}
void _start(void) {}
"""
# The symbol versions of each library: the first is what release 1.0 needs, and the second what 2.0 does.
_RUNTIME = {
    "libc.so.6": {"c_old": "GLIBC_2.17", "c_new": "GLIBC_2.34"},
    "libstdc++.so.6": {
        "cxx_old": "GLIBCXX_3.4.19",
        "cxx_new": "GLIBCXX_3.4.29",
        "abi_old": "CXXABI_1.3.7",
        "abi_new": "CXXABI_1.3.13",
    },
}
_TEXT_FILES = {
    "etc/os-release": 'ID=rocky\nVERSION_ID="9.4"\nPRETTY_NAME="Stand-in 9.4"\n',
    "usr/bin/gcc": "",
    "usr/lib/gcc/x86_64-linux/11.4.1/include/omp.h": "",
    "usr/bin/clang": "",
    "usr/lib/clang/17.0.6/README": "",
    "usr/bin/cmake": "",
    "usr/share/cmake-3.26/README": "",
    "usr/bin/ld": "\0(GNU Binutils) 2.35\0",
    "usr/include/acme.h": "",
    "usr/local/cuda-12.2/version.json": '{"cuda": {"name": "CUDA SDK", "version": "12.2.1"}}',
    "opt/unscanned/libunseen.so": "",
}


def library(shop, path, source="", *flags, **options):
    """With nothing of this machine's C library in it."""
    return shop.library(path, source, "-nostdlib", "-fno-ident", *flags, **options)


def using(*symbols):
    return "".join(f"extern int {name}; void* use_{name} = &{name};\n" for name in symbols)


def machine(shop):
    """Builds the folder `root`."""
    root = shop.folder / "root"
    library(shop, "root/lib64/ld-linux-x86-64.so.2", _LOADER, "-fno-toplevel-reorder")
    for name, symbols in _RUNTIME.items():
        script = "".join(f"{version} {{ {symbol}; }};" for symbol, version in symbols.items())
        library(shop, f"root/usr/lib64/{name}", f"int {', '.join(symbols)};", versions=script)
    interpreter = 'const char loader[] __attribute__((section(".interp"))) = "/lib64/ld-linux-x86-64.so.2";'
    library(shop, "root/usr/bin/python3.11", _PYTHON + interpreter, "-Wl,-e,_start")

    library(shop, "root/opt/deep/libdeep.so", "int deep;")
    flags = (root / "opt/deep/libdeep.so", "-Wl,-rpath,$ORIGIN/../deep")
    library(shop, "root/opt/lib/libdep.so.1", "int dep;" + using("deep"), *flags, versions="DEP_1 { dep; };")
    library(shop, "root/opt/extra/below/libextra.so.1", "int extra;")
    library(shop, "root/usr/lib64/libcudnn_graph.so.9", "const char cudnn_graph_version[4] = {0, 19, 9};")
    library(shop, "root/usr/lib64/libcudnn.so.9", 'const char* part = "libcudnn_graph.so";')
    nccl = 'const char* banner = "NCCL version 2.21.5+cuda12.2";' + as_c(container(cubin("90", "12.2")))
    library(shop, "root/usr/lib64/libnccl.so.2", nccl)
    for path, text in _TEXT_FILES.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    return root


def old_release(shop):
    """acme 1.0. Needs the `machine`, to link against."""
    kernels = container(cubin("70", "11.8"), cubin("80", "11.8"))
    return _release(shop, "1.0", using("c_old", "cxx_old", "abi_old", "dep") + as_c(kernels))


def new_release(shop):
    """acme 2.0, which needs more of everything: newer symbols, AVX2, CUDA 13, sm_80 and another library."""
    source = using("c_new", "cxx_new", "abi_new", "dep", "extra") + as_c(container(cubin("80", "13.0")))
    source += '__attribute__((constructor)) static void start(void) { asm("vpaddd %ymm0, %ymm0, %ymm0"); }'
    return _release(shop, "2.0", source, shop.folder / "root/opt/extra/below/libextra.so.1")


def _release(shop, version, source, *flags):
    needed = ("usr/lib64/libc.so.6", "usr/lib64/libstdc++.so.6", "opt/lib/libdep.so.1")
    source += "static char module[256]; void* PyInit_native(void) { return module; }"
    module = library(
        shop, "native.abi3.so", source, *(shop.folder / "root" / each for each in needed), *flags
    )
    files = {"acme/__init__.py": "from . import native", "acme/native.abi3.so": module}
    return shop.wheel(files, f"acme-{version}", "cp311-abi3-manylinux_2_17_x86_64")
