"""A server that is given its application by name. `tools/accuracy start` has the other servers."""

import importlib.util
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from workshop import CLEAN_ENVIRONMENT


@pytest.fixture
def site(shop):
    package = Path(importlib.util.find_spec("gunicorn").origin).parent
    for folder in package.parent.glob("gunicorn*"):
        shutil.copytree(folder, shop.folder / "site" / folder.name)
    # Its older releases use the one, and its newer ones the other.
    for name in "pkg_resources", "packaging":
        if spec := importlib.util.find_spec(name):
            shutil.copytree(Path(spec.origin).parent, shop.folder / "site" / name)
    (shop.folder / "src").mkdir()
    files = {
        "web.py": "def application(environ, start): pass\ndef make(): return application",
        "src/inner.py": "from web import application",
        "broken.py": "import absent",
        "good.conf.py": "wsgi_app = 'web:make()'",
        "bad.conf.py": "wsgi_app = 'broken'",
    }
    for name, text in files.items():
        (shop.folder / name).write_text(text)
    return "site"


@pytest.mark.parametrize(
    ("arguments", "starts"),
    [
        ("-w 2 --bind=unix:socket --preload web", True),
        ("web:make() --timeout 5", True),
        ("--chdir src inner", True),
        ("-c good.conf.py", True),
        ("inner", False),
        ("web:absent", False),
        ("broken:app", False),
        ("-c bad.conf.py", False),
        ("-c absent.conf.py web", False),
        ("web --workers", False),
    ],
)
def test_gunicorn(shop, site, arguments, starts):
    command = ["-m", "gunicorn", "--check-config", *arguments.split()]
    done = subprocess.run(
        [sys.executable, *command], cwd=shop.folder, env=CLEAN_ENVIRONMENT, capture_output=True
    )
    result = shop.check(site, "--run", shlex.join(["python3", *command]))
    assert (done.returncode == 0, result["verdict"]) == (starts, "loads" if starts else "fails"), result[
        "findings"
    ]


def test_an_option_whose_variable_the_deployment_may_give_is_unknown(shop, site):
    asked = (site, "--run", "python3 -m gunicorn web --workers $COUNT")
    assert shop.check(*asked)["verdict"] == "unknown"
    assert shop.check(*asked, "--env", "COUNT=2")["verdict"] == "loads"


def test_a_port_is_not_expanded_without_a_shell(shop, site):
    command = ["-m", "gunicorn", "web", "-b", ":$PORT"]
    done = subprocess.run(
        [sys.executable, *command], cwd=shop.folder, capture_output=True, text=True, timeout=60
    )
    result = shop.check(site, "--run", shlex.join(["python3", *command]))
    assert result["verdict"] == "fails" and result["loader_message"] in done.stderr
    assert (
        shop.check(site, "--run", shlex.join(["python3", *command, "--check-config"]))["verdict"] == "loads"
    )


def serves(shop, script):
    """What gunicorn says as it gives up, or None once it is ready. It stops itself then."""
    ready = "def when_ready(server): server.halt('ready', 0)\n"
    with (shop.folder / "gunicorn.conf.py").open("a") as config:
        config.write(ready)
    environment = CLEAN_ENVIRONMENT | {"PATH": f"{Path(sys.executable).parent}:/usr/bin"}
    done = subprocess.run(
        ["sh", "-c", script], cwd=shop.folder, env=environment, capture_output=True, text=True, timeout=60
    )
    return done.stderr if done.returncode != 0 else None


@pytest.mark.parametrize(
    ("before", "arguments", "config", "verdict"),
    [
        ("", "--bogus", "", "fails"),
        ("", "-Z", "", "fails"),
        ("", "--worker 2", "", "fails"),
        ("", "--workers 2 --reload", "", "loads"),
        ("GUNICORN_CMD_ARGS=--bogus", "", "", "fails"),
        ("", "--access-logfile logs/a", "", "fails"),
        ("", "", "errorlog = 'logs/e'\n", "fails"),
        ("", "-p logs/pid", "", "fails"),
        ("", "--graceful 5 --log-file src/e --access-logfile - -p pid", "", "loads"),
        ("", "--check-config --log-file logs/e", "", "loads"),
        ("mkdir logs;", "--log-file logs/e", "", "loads"),
        ("", "--log-file logs/e", "import os\nos.makedirs('logs')\n", "loads"),
        ("python3 -c 'import os; os.mkdir(\"logs\")';", "--log-file logs/e", "", "loads"),
        ("", "--log-file logs/e", "import os\nos.system('mkdir logs')\n", "unknown"),
        ("python3 -c 'import os; os.system(\"mkdir logs\")';", "--log-file logs/e", "", "unknown"),
    ],
)
def test_gunicorns_options_and_files(shop, site, before, arguments, config, verdict):
    (shop.folder / "gunicorn.conf.py").write_text(config)
    script = f"{before} python3 -m gunicorn web -b unix:socket {arguments}"
    result = shop.check(site, "--run", script)
    assert result["verdict"] == verdict, result["findings"]
    error = serves(shop, script)
    assert result["loader_message"] in error if verdict == "fails" else error is None
