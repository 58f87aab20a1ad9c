"""Extension modules, really imported by Debian's CPython on this machine."""

import importlib.machinery
import subprocess
import sys
from dataclasses import replace

import pytest

from harness.differential.builder import Elf, build
from harness.differential.cases.case import LOADS, NOT_FOUND, TELLTALE
from harness.differential.cases.tls import FULL, claims
from harness.differential.judge import predict

SUFFIX = importlib.machinery.EXTENSION_SUFFIXES[0]
NO_INIT = "dynamic module does not define module export function"
IMPORT = """
import importlib, sys
sys.path.insert(0, sys.argv[1])
try:
    importlib.import_module(sys.argv[2])
except ImportError as error:
    print(error)
"""


def module(elf=None, init="PyInit_m"):
    """Adds an init function that returns the smallest PyModuleDef."""
    code = f"""
        .globl {init}; .type {init}, @function
        {init}: lea definition(%rip), %rdi; jmp PyModuleDef_Init@PLT
        .data; .balign 8; definition: .quad 1, 0, 0, 0, 0, name; .zero 56; name: .asciz "m"
    """
    return replace(elf or Elf(), code=code, runpath="$ORIGIN")


# The first file is the one imported.
CASES = {
    "own-suffix": ({f"m{SUFFIX}": module()}, LOADS),
    "abi3-suffix": ({"m.abi3.so": module()}, LOADS),
    "bare-suffix": ({"m.so": module()}, LOADS),
    "suffix-of-another-python": ({"m.cpython-39-x86_64-linux-gnu.so": module()}, "No module named 'm'"),
    "suffix-of-musl": ({f"m{SUFFIX.replace('gnu', 'musl')}": module()}, "No module named 'm'"),
    "init-of-another-name": ({f"m{SUFFIX}": module(init="PyInit_other")}, f"{NO_INIT} (PyInit_m)"),
    "init-in-a-dependency": ({f"m{SUFFIX}": Elf("liba.so", runpath="$ORIGIN"), "liba.so": module()}, LOADS),
    "dash-in-the-name": ({f"a-b{SUFFIX}": module(init="PyInit_a_b")}, LOADS),
    "non-ascii-name": ({f"café{SUFFIX}": module(init="PyInitU_caf_dma")}, LOADS),
    "non-ascii-name-without-its-init": ({f"café{SUFFIX}": module()}, f"{NO_INIT} (PyInitU_caf_dma)"),
    "load-error-before-init": ({f"m{SUFFIX}": module(TELLTALE, "PyInit_other")}, "symbol: telltale"),
    "interpreter-exports": ({"m.so": module(Elf(calls="PyList_New", reads="PyList_Type"))}, LOADS),
    "removed-api": ({"m.so": module(Elf(calls="PyString_FromString"))}, "symbol: PyString_FromString"),
    "start-up-libraries-are-global": ({"m.so": module(Elf(calls="cos inflate"))}, LOADS),
    "start-up-library-beats-a-bundled-one": (
        {"m.so": module(Elf("libz.so.1")), "libz.so.1": TELLTALE},
        LOADS,
    ),
    "versions-come-from-the-start-up-library": (
        {"m.so": module(Elf("libz.so.1", calls="f@ZLIB_9")), "libz.so.1": Elf(defines="f@@ZLIB_9")},
        "libz.so.1: version `ZLIB_9' not found",
    ),
    "libpython-must-be-found": ({"m.so": module(Elf("libpython3.99.so.1.0"))}, NOT_FOUND),
    "static-tls-fits": ({"m.so": module(claims(1600))}, LOADS),
    "static-tls-overflows": ({"m.so": module(claims(1800))}, FULL),
}


@pytest.mark.parametrize("name", CASES)
def test_import(hostfit, tmp_path, name):
    files, shows = CASES[name]
    for file, elf in files.items():
        (tmp_path / file).write_bytes(build(elf))
    subject = next(iter(files))
    command = [sys.executable, "-ISXutf8", "-c", IMPORT, tmp_path, subject.partition(".")[0]]
    real = subprocess.run(command, env={}, capture_output=True, text=True, check=True).stdout.strip() or None
    assert real is None if shows == LOADS else shows in real
    comparison = predict(hostfit, [str(tmp_path / subject), "--python", sys.executable], real)
    assert comparison.agrees, f"\n{comparison}\n{comparison.command}"
