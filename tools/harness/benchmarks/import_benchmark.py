"""`tools/bench imports`: `check --import` of an installed environment, against really importing it."""

import statistics
from collections.abc import Sequence
from pathlib import Path

from harness import cache, markdown
from harness.benchmarks.timing import Contender, race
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


def run(hostfit: Path, runs: int, names: Sequence[str]) -> bool:
    rows, ratios = [], []
    for package in map(catalog.build, names):
        cache.progress(f"timing {package.name}")
        contenders = contenders_for(hostfit, package)
        race(contenders, 1)  # fills the page cache and writes the bytecode
        checking, importing = race(contenders, runs).values()
        ratios.append(checking / importing)
        title = " ".join(package.own_wheel.split("-")[:2])
        rows.append([title, f"{checking * 1000:,.0f} ms", f"{importing * 1000:,.0f} ms", f"{ratios[-1]:.2f}"])
    print(markdown.table(["Environment", "hostfit", "Real import", "Ratio"], rows))
    mean = statistics.geometric_mean(ratios)
    print(f"Geometric mean {mean:.2f}, greatest {max(ratios):.2f}. Goal: {MEAN_GOAL:.2f}, and none over 1.")
    return mean <= MEAN_GOAL and max(ratios) <= 1
