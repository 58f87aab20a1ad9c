"""The modules keep to the tiers of docs/architecture.md, whose table is the one list of them."""

import graphlib
import re
from collections import defaultdict

import pytest

from workshop import TOP


def tiers():
    rows = re.findall(r"^\| (\d+) \| ([^|]+) \|", (TOP / "docs/architecture.md").read_text(), re.MULTILINE)
    return {module: int(tier) for tier, cell in rows for module in re.findall(r"`(\w+)`", cell)}


def includes(folder):
    """For each file, the modules whose headers it includes."""
    return {
        path.relative_to(folder): set(re.findall(r'^#include "(\w+)/', path.read_text(), re.MULTILINE))
        for path in folder.rglob("*")
        if path.is_file()
    }


def violations(folder, tier_of):
    found = []
    graph = defaultdict(set)
    for path, others in includes(folder).items():
        module = path.parts[0]
        for other in others - {module, "hostfit"}:
            graph[module].add(other)
            if tier_of[other] > tier_of[module]:
                found.append(f"{path} includes {other}")
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        found.append("a cycle: " + ", ".join(sorted(set(error.args[1]))))
    return found


def test_every_module_has_a_tier():
    assert set(tiers()) == {path.name for path in (TOP / "src").iterdir()}


def test_a_module_includes_no_higher_tier_and_makes_no_cycle():
    assert violations(TOP / "src", tiers()) == []


@pytest.mark.parametrize(
    ("edges", "expected"),
    [
        ({"a": "low", "b": "a"}, []),
        ({"low": "a"}, ["low/part/x.cc includes a"]),
        ({"a": "b", "b": "a"}, ["a cycle: a, b"]),
    ],
)
def test_a_violation_is_seen(tmp_path, edges, expected):
    for module, other in edges.items():
        (tmp_path / module / "part").mkdir(parents=True)
        (tmp_path / module / "part/x.cc").write_text(f'#include "{other}/y.h"\n')
    assert violations(tmp_path, {"low": 0, "a": 1, "b": 1}) == expected


def test_the_public_headers_need_only_the_standard_library():
    for header in (TOP / "include/hostfit").iterdir():
        for name in re.findall(r"^#include (\S+)", header.read_text(), re.MULTILINE):
            assert re.fullmatch(r'<\w+>|"hostfit/\w+\.h"', name), f"{header.name} includes {name}"
