"""A slice of the random graphs. `tools/accuracy loader` runs 2,000, on more loaders."""

from harness.differential import graphs
from harness.differential.judge import compare, outcome_kind

SEEDS = range(60)


def test_random_graphs(hostfit, loader_named, tmp_path):
    disagreements, kinds = [], set()
    for seed in SEEDS:
        for name in ("glibc", "musl"):
            comparison = compare(
                hostfit, loader_named(name), graphs.generate(seed), tmp_path / f"{seed}-{name}"
            )
            kinds.add(outcome_kind(comparison.real))
            if not comparison.agrees:
                disagreements.append(f"seed {seed} on {name}\n{comparison}\n{comparison.command}")
    assert not disagreements, "\n".join(disagreements)
    # A generator that only made graphs that load, or only broken ones, would prove little.
    assert kinds >= {
        "loads",
        "library missing",
        "library refused",
        "version missing",
        "symbol missing",
        "static TLS",
    }
