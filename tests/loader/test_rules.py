"""Every rule case, on this machine's glibc and musl, and on three other architectures under qemu-user."""

import pytest

from harness.differential import cases
from harness.differential.judge import compare

TOPICS = sorted({name.partition("/")[0] for name in cases.NATIVE})
TRIALS = [
    *((topic, loader) for topic in TOPICS for loader in ("glibc", "musl")),
    *(("foreign", loader) for loader in ("aarch64", "i686", "s390x")),
]


@pytest.mark.parametrize(("topic", "loader_name"), TRIALS)
def test_rules(hostfit, loader_named, tmp_path, topic, loader_name):
    """To run one case: tools/accuracy loader --case NAME --loader LOADER"""
    loader = loader_named(loader_name)
    chosen = {name: case for name, case in cases.for_loader(loader).items() if name.startswith(f"{topic}/")}
    faults = []
    for name, case in chosen.items():
        comparison = compare(hostfit, loader, case.scene_for(loader), tmp_path / name)
        if missed_point := case.missed_point(loader, comparison.real):
            faults.append(f"{name}: {missed_point}")
        elif not comparison.agrees:
            faults.append(f"{name}\n{comparison}\n{comparison.command}")
    assert chosen
    assert not faults, "\n".join(faults)
