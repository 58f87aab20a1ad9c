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
_MEAN_GOAL = 0.25


def run(hostfit: Path, runs: int, names: Sequence[str]) -> bool:
    userland = pythons.userland_with_python("debian-12")
    rows, ratios = [], []
    for package in map(catalog.build, names):
        cache.progress(f"timing {package.name}")
        check: list[str | Path] = [hostfit, "check", wheels.site_packages(package)]
        check += [*(f"--import={module}" for module in package.modules), *pythons.target_options(userland)]
        check.append("--cpu=host")  # where the real import runs
        # Leaving at once keeps the interpreter's shutdown out of the import's time.
        program = f"import os, {', '.join(package.modules)}; os._exit(0)"
        really = real_import.python_command(wheels.environment(package), userland, ["-c", program])
        contenders = {"hostfit": Contender(check), "import": Contender(really)}
        race(contenders, 1)  # fills the page cache and writes the bytecode
        checking, importing = race(contenders, runs).values()
        ratios.append(checking / importing)
        title = " ".join(package.own_wheel.split("-")[:2])
        rows.append([title, f"{checking * 1000:,.0f} ms", f"{importing * 1000:,.0f} ms", f"{ratios[-1]:.2f}"])
    print(markdown.table(["Environment", "hostfit", "Real import", "Ratio"], rows))
    mean = statistics.geometric_mean(ratios)
    print(f"Geometric mean {mean:.2f}, greatest {max(ratios):.2f}. Goal: {_MEAN_GOAL:.2f}, and none over 1.")
    return mean <= _MEAN_GOAL and max(ratios) <= 1
