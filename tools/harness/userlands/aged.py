"""Old releases with today's dependencies: what is imported (aged.toml), and from what (aged-wheels.tsv)."""

import tomllib
from collections.abc import Mapping
from pathlib import Path

from harness.userlands import catalog, pairs
from harness.userlands.installs import Install, Lock

LOCK = Lock(Path(__file__).with_name("aged-wheels.tsv"), "aged.toml")
_SETTINGS = tomllib.loads(Path(__file__).with_name("aged.toml").read_text())
AS_OF: str = _SETTINGS["as-of"]
IMPORTS: Mapping[str, list[str]] = _SETTINGS["imports"]
EXTRA_REQUIREMENTS: Mapping[str, list[str]] = _SETTINGS["extra-requirements"]


def installs() -> list[Install]:
    wheels = LOCK.require(IMPORTS)
    return [Install(name, name, tuple(modules), wheels[name]) for name, modules in IMPORTS.items()]


def held_out() -> set[str]:
    # hostfit was tuned on the old releases of the pairs.
    return catalog.quarter_of(IMPORTS, used=[pair.package_name for pair in pairs.listed()])
