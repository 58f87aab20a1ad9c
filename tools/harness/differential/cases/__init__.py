"""One small case for each rule of the loaders, grouped by topic."""

from harness.differential.architectures import X86_64
from harness.differential.cases import (
    cache,
    candidates,
    foreign,
    relocations,
    search,
    startup,
    symbols,
    tls,
    versions,
)
from harness.differential.cases.case import Case
from harness.differential.loaders import Loader

NATIVE = {
    f"{topic.__name__.rpartition('.')[2]}/{case.name}": case
    for topic in (search, cache, candidates, versions, symbols, relocations, tls, startup)
    for case in topic.CASES
}
FOREIGN = {f"foreign/{case.name}": case for case in foreign.CASES}


def for_loader(loader: Loader) -> dict[str, Case]:
    cases = NATIVE if loader.architecture == X86_64 else FOREIGN
    return {name: case for name, case in cases.items() if case.only_where(loader)}
