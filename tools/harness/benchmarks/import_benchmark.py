"""The benchmark environments, and the real import that `check --import` is timed against."""

from pathlib import Path

from harness.benchmarks.timing import Contender
from harness.userlands import catalog, pythons, real_import, wheels

NAMES = (
    "astropy", "cvxpy", "duckdb", "geopandas", "jax", "lightgbm", "matplotlib", "numba", "numpy",
    "onnxruntime", "opencv-python-headless", "pandas", "polars", "pyarrow", "scikit-learn", "scipy", "spacy",
    "tensorflow", "torch", "xgboost",
)  # fmt: skip
MEAN_GOAL = 0.25


def really_importing(package: catalog.Package) -> Contender:
    # Leaving at once keeps the interpreter's shutdown out of the import's time.
    program = f"import os, {', '.join(package.modules)}; os._exit(0)"
    userland = pythons.userland_with_python("debian-12")
    return Contender(real_import.python_command(wheels.environment(package), userland, ["-c", program]))


def check_of(hostfit: Path, package: catalog.Package) -> list[str | Path]:
    """Of the whole environment, on the root where the real import runs."""
    target = pythons.target_options(pythons.userland_with_python("debian-12"))
    return [hostfit, "check", wheels.site_packages(package), *target]


def contenders_for(hostfit: Path, package: catalog.Package) -> dict[str, Contender]:
    check = [*check_of(hostfit, package), f"--import={','.join(package.modules)}", "--cpu=host"]
    return {"check --import": Contender(check), "real import": really_importing(package)}
