"""`tools/accuracy wheels`: hostfit without --import, on the reference wheels and on a module using exp."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import cache, markdown, programs
from harness.accuracy import prediction, rivals
from harness.accuracy.prediction import Prediction
from harness.userlands import catalog, pythons, real_import, wheels
from harness.userlands.real_import import Truth

# Built on glibc 2.29 or later, this binds to exp@GLIBC_2.29, as ONNX Runtime did.
_EXP_MODULE = """
#include <Python.h>
#include <math.h>

double grow(double x) { return exp(x); }

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "uses_exp"};
PyMODINIT_FUNC PyInit_uses_exp(void) { return PyModuleDef_Init(&definition); }
"""

Comparison = tuple[str, str, Truth, Prediction]  # the subject, the target, and the two answers


def compare(hostfit: Path) -> int:
    programs.require(hostfit)
    rows = []
    disagreements = []
    for subject, target, truth, predicted in (*_reference_wheels(hostfit), *_exp_module(hostfit)):
        if truth.outcome == "loads":
            agrees = predicted.verdict == "loads"
        else:
            agrees = predicted.verdict == "fails" and predicted.has_line(truth.loader_lines)
        rows.append([subject, target, predicted.verdict, "yes" if agrees else "NO", str(truth)])
        if not agrees:
            disagreements.append(prediction.disagreement(f"{subject} on {target}", str(truth), predicted))
    print(*disagreements, sep="", end="")
    print(markdown.table(["Subject", "Target", "hostfit", "Agrees", "Really"], rows), end="")
    return 1 if disagreements else 0


def _reference_wheels(hostfit: Path) -> Iterator[Comparison]:
    bare = pythons.userland_with_python("debian-11")
    for name in catalog.REFERENCE:
        package = catalog.build(name)
        paths = wheels.download(package.wheels)
        predicted = prediction.ask_hostfit(hostfit, [*paths, "--python", real_import.HOST_PYTHON])
        yield name, "host", real_import.on_host(package), predicted
        options = pythons.target_options(bare)
        if rivals.tag(package, bare).verdict == "fails":
            options.append("--ignore-tags")  # as the real import does
        predicted = prediction.ask_hostfit(hostfit, [*paths, *options])
        yield name, bare.name, real_import.in_userland(package, bare), predicted


def _exp_module(hostfit: Path) -> Iterator[Comparison]:
    userlands = [pythons.userland_with_python(name) for name in ("glibc-2.17", "glibc-2.28", "debian-11")]
    headers = userlands[0].root / pythons.PREFIX.lstrip("/") / "include/python3.11"

    def build(module: Path) -> None:
        with tempfile.NamedTemporaryFile("w", suffix=".c") as source:
            print(_EXP_MODULE, file=source, flush=True)
            cache.run(["cc", "-shared", "-fPIC", f"-I{headers}", source.name, "-o", module, "-lm"])

    module = cache.entry(f"modules/{cache.digest(_EXP_MODULE)}/uses_exp.so", build)
    program = "try: import uses_exp\nexcept ImportError as error: print(error)"
    for userland in userlands:
        binds, env = {module.parent: "/modules"}, {"PYTHONPATH": "/modules"}
        line = cache.run(userland.command([pythons.INTERPRETER, "-c", program], binds, env)).strip()
        line = line.replace("/modules/uses_exp.so", str(module))  # hostfit knows it by its path out here
        truth = Truth("loader", (line,), line) if line else Truth("loads")
        predicted = prediction.ask_hostfit(hostfit, [module, *pythons.target_options(userland)])
        yield "a module using exp", userland.name, truth, predicted
