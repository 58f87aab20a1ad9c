"""Stand-ins for CUDA's files, and root folders that look like GPU hosts."""

from functools import cached_property

from gpu.fatbin_writer import as_c
from harness.userlands import host_root

_OPEN_MODULE = (
    "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  {}  Release Build  (builder)  Mon 2025\n"
)


def strings(*texts):
    return "".join(f'const char *text_{index} = "{text}";\n' for index, text in enumerate(texts))


def runtime(release):
    """What marks a cudart: two strings, and the x86-64 code that returns its version."""
    major, minor = map(int, release.split("."))
    code = (
        f'asm(".text; .byte 0xc7, 0x07; .long {major * 1000 + minor * 10}; .byte 0x31, 0xc0, 0xc3, 0x90");\n'
    )
    return code + strings("libcuda.so.1", "cudaErrorInsufficientDriver")


def errors(result):
    return [each["rule"] for each in result["findings"] if each["severity"] == "error"]


class Lab:
    def __init__(self, shop):
        self.shop = shop

    def kernels(self, *containers, source="", flags=(), name="libkernels.so"):
        return self.shop.library(name, as_c(b"".join(containers)) + source, *flags)

    def needs(self, path):
        report, status = self.shop.report("inspect", path)
        assert status == 0
        return report["inspections"][0]["cuda"]

    def support(self, path):
        return {each["target"]: each["support"] for each in self.needs(path)["coverage"]}

    @cached_property
    def root(self):
        """This machine's loader and libc, with none of the CUDA libraries that it may have."""
        return host_root.make(self.shop.folder / "root")

    def check(self, *arguments):
        return self.shop.check(*arguments, "--target", self.root)

    def write(self, path, text=""):
        self._place(self.root / path).write_text(text)

    def install(self, path, source="", *flags, soname=None):
        """A library of the root, with a link named by its soname."""
        soname = soname or path.rpartition("/")[2]
        library = self.shop.compile(self.root / path, source, f"-Wl,-soname,{soname}", *flags)
        if library.name != soname:
            library.with_name(soname).symlink_to(library.name)
        return library

    def libcuda(self, version, folder="usr/lib", branches=None):
        source = "int cuInit(int flags) { return 0; }\n"
        if branches:
            note = f'{{"format":1,"CUDA version":"13.0","driver":[{branches}],"device":[1]}}'
            source += as_c(note.encode(), ".note.cuda.fwd_compatibility", "note")
        return self.install(f"{folder}/libcuda.so.{version}", source, "-Wa,-W", soname="libcuda.so.1")

    def card(self, model, minor=0):
        information = f"Model: \t\t {model}\nBus Location: \t 0000:0{minor}:00.0\nDevice Minor: \t {minor}\n"
        self.write(f"proc/driver/nvidia/gpus/0000:0{minor}:00.0/information", information)

    def gpu_host(self, model, kernel, libcuda=None):
        self.write(
            "proc/driver/nvidia/version", _OPEN_MODULE.format(kernel) + "GCC version:  gcc version 12.2.0\n"
        )
        self.card(model)
        self.libcuda(libcuda or kernel)

    @staticmethod
    def _place(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        return path
