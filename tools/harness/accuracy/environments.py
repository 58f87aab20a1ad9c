"""What the measures on one well-equipped host share."""

import functools
from collections.abc import Sequence
from concurrent.futures import Executor
from pathlib import Path

from harness import cache
from harness.accuracy import prediction
from harness.accuracy.prediction import Prediction
from harness.userlands import catalog, pythons, real_import, roots, wheels
from harness.userlands.catalog import Package
from harness.userlands.roots import Userland


@functools.cache
def userland() -> Userland:
    return pythons.userland_with_python(roots.EQUIPPED)


def sound_packages(names: Sequence[str], pool: Executor) -> list[Package]:
    """Those of the packages that really import there. The others are named."""
    packages = [each for each in catalog.packages() if each.name in names and each.libc == userland().libc]
    wheels.download(wheel for package in packages for wheel in package.wheels)
    truths = dict(
        zip(packages, pool.map(lambda each: real_import.in_userland(each, userland()), packages), strict=True)
    )
    for package, truth in truths.items():
        if truth.outcome != "loads":
            cache.progress(f"{package.name} is not sound here: {truth}")
    return [package for package, truth in truths.items() if truth.outcome == "loads"]


def ask(hostfit: Path, environment: Path, modules: Sequence[str], *options: str) -> Prediction:
    imports = [word for module in modules for word in ("--import", module)]
    arguments = [str(environment), *imports, *options, "--ignore-tags", *pythons.target_options(userland())]
    return prediction.ask_hostfit(hostfit, [*arguments, "--cpu=host"])  # where the real import ran
