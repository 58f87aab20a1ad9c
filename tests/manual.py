"""Reads the manual's pages, and follows their examples.

A block whose fence has a name after its language is that file. In a `console` block, `$ ` starts a command,
and a line of `...` stands for any output.
"""

import re
import subprocess

from workshop import CLEAN_ENVIRONMENT, TOP

README = TOP / "README.md"
FENCED = re.compile(r"^```(\w*) ?(\S*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def examples_of(block):
    """Each command of a console block, with the output shown."""
    return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE)


def assert_shown(printed, shown):
    parts = re.split(r"^\.\.\.\n", shown, flags=re.MULTILINE)
    assert re.fullmatch("(?:.*\n)*".join(map(re.escape, parts)), printed), f"{shown}\nis not\n\n{printed}"


def follow(page, shop, folder, env=None, edit=lambda printed: printed):
    """Writes the page's files and runs its commands in `folder`, but for those that build the checkout."""
    programs = shop.folder / "bin"
    programs.mkdir()
    (programs / "hostfit").symlink_to(shop.hostfit)
    environment = (env or {}) | {"PATH": f"{programs}:{CLEAN_ENVIRONMENT['PATH']}"}
    folder.mkdir(exist_ok=True)
    compared = 0
    for language, name, block in FENCED.findall(page.read_text()):
        if name:
            (folder / name).write_text(block)
        elif language == "console" and not block.startswith("$ tools/"):
            for command, shown in examples_of(block):
                done = subprocess.run(
                    command, shell=True, cwd=folder, env=environment, capture_output=True, text=True
                )
                assert_shown(edit(done.stdout + done.stderr), shown)
                compared += 1
    assert compared
