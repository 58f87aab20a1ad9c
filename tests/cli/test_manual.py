"""The manual's links lead somewhere, and the guides show what hostfit prints."""

import re
import shlex
import shutil
import subprocess

import pytest

from workshop import CLEAN_ENVIRONMENT, TOP

README = TOP / "README.md"
PAGES = [README, *sorted(TOP.glob("docs/**/*.md"))]
# That one needs an index, and is followed in tests/install.
GUIDES = sorted(set(TOP.glob("docs/guides/*.md")) - {TOP / "docs/guides/check-a-project.md"})
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def prose_of(page):
    return FENCED.sub("", page.read_text())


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


@pytest.mark.parametrize("guide", GUIDES, ids=lambda guide: guide.stem)
def test_a_guide_shows_what_hostfit_prints(guide, hostfit, tmp_path):
    """Runs the examples that need only the demo wheel. Each TOML block is the policy from there on."""
    shutil.copytree(TOP / "build/demo", tmp_path / "dist")
    compared = 0
    for language, block in FENCED.findall(guide.read_text()):
        command, _, shown = block.partition("\n")
        if language == "toml":
            (tmp_path / "hostfit.toml").write_text(block)
        elif language == "console" and re.search(r" dist/| explain ", command):
            # A shell, for the wildcards.
            line = shlex.quote(str(hostfit)) + command.removeprefix("$ hostfit")
            done = subprocess.run(
                ["sh", "-c", line], cwd=tmp_path, env=CLEAN_ENVIRONMENT, capture_output=True, text=True
            )
            parts = re.split(r"^\.\.\.\n", shown, flags=re.MULTILINE)
            printed = done.stdout + done.stderr
            assert re.fullmatch(".*".join(map(re.escape, parts)), printed, re.DOTALL), f"{command}\n{printed}"
            compared += 1
    assert compared
