"""Writes docs/rules.md from `build/hostfit explain`."""

from pathlib import Path

from harness import cache, programs

PAGE = programs.TOP / "docs/rules.md"
_PREAMBLE = """\
# Rules

Each finding names its rule. `hostfit explain RULE` gives its cause and cure, and
`hostfit explain --format markdown` those of all. This is what `hostfit explain` prints:
"""


def text(hostfit: Path) -> str:
    # Without the caller's settings for width and colour.
    return f"{_PREAMBLE}\n```text\n{cache.run(['env', '-i', hostfit, 'explain'])}```\n"


def main() -> None:
    programs.require(programs.DEFAULT)
    PAGE.write_text(text(programs.DEFAULT))
