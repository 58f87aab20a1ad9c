"""The manual's links lead somewhere, and its options and keys are those that hostfit has."""

import re

import pytest

from manual import FENCED, README, examples_of
from workshop import TOP

PAGES = [
    README,
    *sorted({*TOP.glob("*.md"), *TOP.glob("docs/**/*.md"), *TOP.glob("tools/**/README.md")} - {README}),
]


def prose_of(page):
    return FENCED.sub("", page.read_text())


def code_of(page):
    """The shell blocks, the commands of the console blocks, and the inline code."""
    blocks = FENCED.findall(page.read_text())
    lines = [block for language, _, block in blocks if language == "sh"]
    lines += [command for _, _, block in blocks for command, _ in examples_of(block)]
    return "\n".join([*lines, *re.findall("`(.*?)`", prose_of(page))])


def links_of(page):
    """Each relative link, as a path and an anchor."""
    for link in re.findall(r"\]\(([^)\s]+)\)", prose_of(page)):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            yield (page.parent / path if path else page).resolve(), anchor


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_resolves():
    broken = [
        f"{page.relative_to(TOP)}: {path}#{anchor}"
        for page in PAGES
        for path, anchor in links_of(page)
        if not path.exists() or (anchor and anchor not in anchors_of(path))
    ]
    assert not broken


def test_every_page_is_reachable_from_the_readme():
    unreached = {page.resolve() for page in PAGES[1:]}
    queue = [README]
    while queue:
        linked = {path for path, _ in links_of(queue.pop())} & unreached
        unreached -= linked
        queue += linked
    assert not unreached


def test_the_pages_that_the_sources_name_exist():
    missing = [
        f"{source.relative_to(TOP)}: {name}"
        for folder in ("src", "include", "data")
        for source in (TOP / folder).rglob("*")
        if source.is_file()
        for name in re.findall(r"(?<![\w/.])docs/[\w./-]*\w", source.read_text(errors="replace"))
        if not (TOP / name).exists()
    ]
    assert not missing


def test_the_files_that_contributors_are_sent_to_exist():
    named = re.findall(
        r"(?<![\w/])(?:src|data|tests|tools|docs)/[\w./-]*\w", code_of(TOP / "CONTRIBUTING.md")
    )
    assert named
    assert not [name for name in named if not (TOP / name).exists()]


def test_each_command_that_is_shown_has_its_options(shop):
    shown = {}
    for page in PAGES:
        for command, rest in re.findall(
            r"(?:^|[|&] )hostfit ([a-z]+) ([^|#\n]*)", code_of(page), re.MULTILINE
        ):
            shown.setdefault(command, set()).update(re.findall(r"(?<!\S)--?[a-z][a-z-]*", rest))
    assert "--target" in shown["check"]
    for command, options in shown.items():
        usage = shop.run(command, "--help").stdout
        assert f"Usage: hostfit {command} " in usage
        assert options <= set(re.findall(r"--?[a-z][a-z-]*", usage)), command


@pytest.mark.parametrize("table", ["", "[ceilings]", "[[waivers]]", "[host]", "[[targets]]"])
def test_every_key_of_a_policy_is_documented(shop, table):
    (shop.folder / "hostfit.toml").write_text(f"{table}\nbogus = 1\n")
    keys = re.search("the keys here are (.*)", shop.run("gate", "dist").stderr)[1].split(", ")
    assert set(keys) <= set(re.findall("`(.*?)`", prose_of(TOP / "docs/gate.md")))


def test_the_variables_that_a_profile_may_keep_are_documented():
    """tests/targets holds the other direction: each documented one is really kept."""
    function = (
        (TOP / "src/profile/sections.cc").read_text().split("Section kept_variables(")[1].split("\n}")[0]
    )
    kept = set(re.findall(r"[A-Z][A-Z_]+", " ".join(re.findall('"(.*?)"', function))))
    section = (TOP / "docs/profile-format.md").read_text().split("## Variables")[1].split("##")[0]
    assert kept == set(re.findall(r"`([A-Z_]+)\*?`", section))
