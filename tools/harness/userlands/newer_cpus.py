"""Real releases for newer CPUs (newer-cpus.tsv), and their environments' wheels (newer-cpu-wheels.tsv)."""

from pathlib import Path

from packaging.requirements import Requirement

from harness.userlands.installs import Install, Lock, rows

LOCK = Lock(Path(__file__).with_name("newer-cpu-wheels.tsv"), "newer-cpus.tsv")


def listed() -> dict[str, tuple[str, list[str]]]:
    """By its first requirement: the module that is imported, and all the requirements."""
    table = rows(Path(__file__).with_name("newer-cpus.tsv"))
    return {wanted.split()[0]: (module, wanted.split()) for module, wanted in table}


def installs() -> list[Install]:
    wheels = LOCK.require(listed())
    return [
        Install(Requirement(name).name, name, (module,), wheels[name])
        for name, (module, _) in listed().items()
    ]
