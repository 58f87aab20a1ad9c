"""Writes data/python-images.tsv from the history of a clone of docker-library/python."""

import json
import re
import subprocess

from harness.generators import DATA

HEAD = """\
# The release on which a Python image's tag was last built when the tag names none, from that patch level on.
# expat: the slim image links to Debian's libexpat.
# Written by tools/generate python-images from the history of docker-library/python since 2022.
from\tdebian\talpine\texpat
"""
# Its last build is older than that history.
OLDER: dict[tuple[int, ...], tuple[str, str, str]] = {(3, 6, 15): ("bullseye", "3.15", "yes")}


def git(clone: str, *arguments: str) -> str:
    return subprocess.run(["git", "-C", clone, *arguments], check=True, capture_output=True, text=True).stdout


def main(clone: str) -> None:
    last = dict(OLDER)
    files = ["versions.json", "Dockerfile-linux.template"]
    start = git(clone, "log", "--format=%H", "--first-parent", "--", files[1]).split()[-1]
    history = git(clone, "log", "--format=%H", "--reverse", "--first-parent", f"{start}..", "--", *files)
    for commit in history.split():
        versions, template = (git(clone, "show", f"{commit}:{name}") for name in files)
        for series in json.loads(versions).values():
            if series and re.fullmatch(r"3\.\d+\.\d+", series["version"]):
                alpine = next(each for each in series["variants"] if each.startswith("alpine"))
                last[tuple(map(int, series["version"].split(".")))] = (
                    series["variants"][0],
                    alpine.removeprefix("alpine"),
                    "yes" if "--with-system-expat" in template else "",
                )
    rows = []
    previous = None
    for version, built in sorted(last.items()):
        if (version[:2], built) != previous:
            rows.append("\t".join([".".join(map(str, version)), *built]).rstrip())
        previous = (version[:2], built)
    (DATA / "python-images.tsv").write_text(HEAD + "\n".join(rows) + "\n")
