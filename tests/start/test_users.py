"""Owners and modes, writes, and venvs that have lost their interpreter."""

import subprocess
import sys

import pytest

from workshop import MINOR, finding

MAIN = ["python3", "main.py"]


@pytest.mark.parametrize(
    ("path", "mode"),
    [
        ("app/main.py", 0o600),
        ("app/pkg/part.py", 0o600),
        ("app/pkg", 0o700),
        ("app/pkg", 0o711),
        ("opt", 0o700),
        ("opt/libgone.so.1", 0o600),
    ],
)
def test_the_user_is_shut_out(machine, path, mode):
    library = machine.shop.library("libgone.so.1", "int f(void) { return 0; }")
    module = machine.shop.module("native", "int f(void);", library, "-Wl,-rpath,/opt", init="f();")
    machine.put({"opt/libgone.so.1": library, f"app/{module.name}": module, "app/main.py": "import pkg.part"})
    machine.put({"app/pkg/__init__.py": "", "app/pkg/part.py": "import native"})
    machine.agree(MAIN, "loads", user=1000)
    (machine.root / path).chmod(mode)
    assert f"/{path} has mode" in machine.agree(MAIN, "fails", "permission-denied", user=1000)["cause"]
    machine.agree(MAIN, "loads")
    assert machine.shop.check("image", "--user", "1000")["verdict"] == "fails"


@pytest.mark.parametrize(
    ("path", "mode", "verdict"),
    [("opt/libgone.so.1", 0o600, "fails"), ("opt", 0o700, "fails"), ("opt/libgone.so.1", 0o640, "unknown")],
)
def test_a_profile_keeps_modes(machine, path, mode, verdict):
    shop = machine.shop
    machine.put({"opt/libgone.so.1": shop.library("libgone.so.1")})
    user = shop.library("libuser.so", "", "-l:libgone.so.1", "-Wl,-rpath,/opt")
    command = ["env", "LD_PRELOAD=/app/libuser.so", "id", "-u"]
    machine.put({"app/libuser.so": user})
    for name in "open", "closed":
        assert shop.run("profile", machine.root, "--include=/opt", "-o", name).returncode == 0
        assert (machine.really(command, user=1000) is None) == (name == "open")
        (machine.root / path).chmod(mode)
    report, _ = shop.report("check", user, "-t", "open", "-t", "closed", "--user=1000", "--jobs=1")
    assert [each["verdict"] for each in report["results"]] == ["loads", verdict]
    assert f"/{path} has mode" in finding(report["results"][1], "permission-denied")["cause"]
    assert shop.check(user, "-t", "closed")["verdict"] == "loads"


@pytest.mark.parametrize(
    "code",
    [
        "import os\nos.makedirs(os.path.expanduser('~/.cache/app'), exist_ok=True)",
        "import pathlib\n(pathlib.Path.home() / '.app').mkdir(exist_ok=True)",
        "open('state', 'w')",
        "import logging\nlogging.basicConfig(filename='/app/log')",
        "import sqlite3\nsqlite3.connect('app.db')",
    ],
)
def test_a_write_is_forbidden(machine, code):
    machine.put({"app/main.py": code})
    env = {"HOME": "/app"}
    machine.agree(MAIN, "fails", "write-forbidden", env=env, user=1000)
    machine.agree(MAIN, "fails", "write-forbidden", env=env, read_only=True)
    (machine.root / "app").chmod(0o777)
    machine.agree(MAIN, "loads", env=env, user=1000)


@pytest.mark.parametrize(
    "code",
    [
        "try: open('state', 'w')\nexcept OSError: pass",
        "import os\nos.makedirs('/app', exist_ok=True)",
        "import os\nos.makedirs('/tmp/a/b')\nopen('/tmp/a/b/c', 'w')",
        "import sqlite3\nsqlite3.connect(':memory:')\nsqlite3.connect('main.py')",
        "import sqlite3\ntry: sqlite3.connect('app.db')\nexcept sqlite3.Error: pass",
        "import os\nif os.access('/app', os.W_OK): open('state', 'w')",
    ],
)
def test_a_write_that_is_allowed_or_guarded_is_silent(machine, code):
    machine.put({"app/main.py": code})
    machine.agree(MAIN, "loads", user=1000)


def test_a_volume_may_be_written(machine):
    machine.put({"app/main.py": "open('/app/state', 'w')"})
    assert machine.shop.check(machine.image(MAIN, User="1000", Volumes={"/app": {}}))["verdict"] == "loads"


def test_a_script_writes_where_it_may_not(machine):
    machine.agree(["sh", "-ec", "mkdir -p /data; id"], "fails", "write-forbidden", user=1000)
    machine.agree(["sh", "-ec", "id >/app/id; id"], "fails", "write-forbidden", user=1000)
    machine.agree(["sh", "-ec", "mkdir -p /tmp/data; id >/tmp/data/id"], "loads", user=1000)


def test_only_root_changes_owners_and_users(machine):
    machine.agree(["sh", "-ec", "chown 1000 /app; id"], "fails", "permission-denied", user=1000)
    machine.agree(["setpriv", "--reuid=0", "id"], "fails", "permission-denied", user=1000)
    machine.agree(["sh", "-ec", '[ "$(id -u)" != 0 ] || chown 1000 /app'], "loads", user=1000)
    machine.put({"app/main.py": "open('state', 'w')"})
    step_down = "setpriv --reuid=1000 --regid=1000 --clear-groups python3 main.py"
    machine.agree(["sh", "-ec", step_down], "fails", "write-forbidden", user=0)
    machine.agree(["sh", "-ec", "chown 1000 /app; " + step_down], "loads", user=0)


def test_the_fix_for_a_home_works(machine):
    machine.put({"app/main.py": "import os\nos.makedirs(os.path.expanduser('~/.app'))"})
    plan, status = machine.shop.report("fix", machine.image(MAIN, User="1000"))
    assert (status, [step["command"] for step in plan["steps"]]) == (0, ["export HOME=/tmp"])
    (machine.shop.folder / "log").write_text(machine.really(MAIN, {"HOME": "/"}, user=1000))
    assert machine.really(MAIN, {"HOME": "/tmp"}, user=1000) is None
    assert finding(machine.shop.report("why", "log")[0]["results"][0], "write-forbidden")


def test_lambda_is_read_only(shop):
    for folder, verdict in ("~/.app", "fails"), ("/tmp/app", "loads"):
        code = f"import os\nos.makedirs(os.path.expanduser({folder!r}), exist_ok=True)"
        wheel = shop.wheel({"pkg.py": code}, tag="py3-none-any")
        assert shop.check(wheel, "-t", "lambda:python3.12")["verdict"] == verdict


@pytest.fixture
def venv(machine):
    """A real one, made at /venv."""
    made = machine.shop.folder / "made"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", made], check=True)
    made.rename(machine.root / "venv")
    activate = (machine.root / "venv/bin/activate").read_text().replace(str(made), "/venv")
    machine.put({"venv/bin/activate": activate, f"venv/lib/python3.{MINOR}/site-packages/lib.py": ""})
    machine.put({"venv/bin/tool": "#!/venv/bin/python\nimport lib\n"})
    return machine.root / "venv"


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_activate_is_followed(machine, venv, shell):
    machine.agree([shell, "-c", ". /venv/bin/activate && python3 -c 'import lib' && tool"], "loads")
    machine.agree([shell, "-c", "python3 -c 'import lib'"], "fails", "module-missing")


def test_the_link_dangles(machine, venv):
    assert machine.shop.check(venv, "--import", "lib")["verdict"] == "loads"
    (venv / "bin/python3").unlink()
    (venv / "bin/python3").symlink_to("/opt/gone/python3")
    machine.agree(["bash", "-c", "/venv/bin/tool"], "fails", "venv-broken")
    assert finding(machine.shop.check(machine.image([])), "venv-broken")
    assert finding(machine.shop.check(venv, "--import", "lib"), "venv-broken")
    assert machine.shop.check(venv, "--import", "lib", f"--python=3.{MINOR}")["verdict"] == "loads"


def test_the_link_leads_to_another_version(machine, venv):
    (venv / f"lib/python3.{MINOR}").rename(venv / "lib/python3.8")
    machine.agree(["/venv/bin/tool"], "fails", "venv-broken", same_line=False)
    assert "3.8" in finding(machine.shop.check(venv), "venv-broken")["message"]


def test_the_venv_was_moved(machine, venv):
    venv.rename(machine.root / "moved")
    machine.agree(["bash", "-c", "/moved/bin/tool"], "fails", "script-interpreter-missing")
    assert (
        machine.agree(["/moved/bin/python", "-c", "import lib"], "loads", "venv-broken")["severity"]
        == "warning"
    )
    assert machine.shop.check(machine.root / "moved")["verdict"] == "fails"


def test_the_interpreter_lies_under_root(machine, venv):
    machine.put({"root/bin/python3": machine.root / "usr/bin/python3"})
    (venv / "bin/python3").unlink()
    (venv / "bin/python3").symlink_to("/root/bin/python3")
    machine.agree(["sh", "-c", "/venv/bin/tool"], "loads", user=1000)
    (machine.root / "root").chmod(0o700)
    machine.agree(["sh", "-c", "/venv/bin/tool"], "fails", "permission-denied", user=1000)
    image = machine.image([], {"PATH": "/venv/bin"}, User="1000")
    assert finding(machine.shop.check(image, "--import", "lib"), "permission-denied")
