"""The modules with which a script for node begins, against the real node."""

import subprocess

import pytest

from workshop import CLEAN_ENVIRONMENT

PACKAGES = {
    "node_modules/there/index.js": "",
    "node_modules/@a/there/part.js": "",
    "node_modules/hook.js": "require('module').prototype.require = () => ({})",
    "src/own.js": "// its own\nconst { a, b: c } = require('absent')",
    "src/data.json": "1",
}


@pytest.mark.parametrize(
    ("name", "code", "verdict"),
    [
        (
            "a.js",
            "#!/usr/bin/env node\n'use strict';\nconst fs = require('fs')\nrequire(\"absent\")",
            "fails",
        ),
        ("a.js", "/* ' */ let own = require('./own');", "fails"),
        ("a.js", "require('./absent')", "fails"),
        ("a.mjs", "import a from 'there'\nimport * as b from '@a/absent/part.js'", "fails"),
        ("a.mjs", "import './absent.js'", "fails"),
        ("a.mjs", "import './data'", "fails"),
        (
            "a.js",
            "require('there'); require('@a/there/part'); require('./data'); require('node:os')",
            "loads",
        ),
        ("a.js", "try { require('absent') } catch {}", "loads"),
        ("a.js", "const later = () => require('absent') // require('absent')", "loads"),
        ("a.mjs", "import('absent').catch(() => {})", "loads"),
        ("a.js", "require('hook'); require('absent')", "unknown"),
    ],
)
def test_a_module_is_absent(machine, name, code, verdict):
    files = PACKAGES | {f"src/{name}": code}
    # Any program will do in the image, and a small one is quick to pack.
    machine.put(
        {f"app/{path}": text for path, text in files.items()} | {"usr/bin/node": machine.root / "bin/id"}
    )
    result = machine.shop.check(machine.image(["node", f"src/{name}"]))
    done = subprocess.run(
        ["node", f"src/{name}"],
        cwd=machine.root / "app",
        env=CLEAN_ENVIRONMENT,
        capture_output=True,
        text=True,
    )
    assert (result["verdict"], done.returncode != 0) == (verdict, verdict == "fails"), result["findings"]
    if verdict == "fails":
        assert result["loader_message"] in done.stderr.replace(str(machine.root), "")
