"""A project, a Dockerfile and an image, through the GitHub Action and through the real pre-commit."""

import json
import shutil
import subprocess

import pytest

from workshop import CLEAN_ENVIRONMENT, TOP

DOCKERFILE = 'ARG V=3.10\nFROM python:$V-slim\nCOPY main.py /\nCMD ["python", "/main.py"]\n'


@pytest.fixture
def app(shop):
    """Needs Python 3.11."""
    folder = shop.folder / "my app"
    folder.mkdir()
    (folder / "main.py").write_text("from typing import Self\n")
    (folder / "requirements.txt").touch()
    (folder / "Dockerfile").write_text(DOCKERFILE)
    return folder


def action(shop, **inputs):
    settings = {f"HOSTFIT_{name.upper()}": value for name, value in inputs.items()}
    return shop.action(settings | {"HOSTFIT": str(shop.hostfit)})


@pytest.mark.parametrize(
    ("inputs", "status"),
    [
        ({"check": "my app"}, 1),
        ({"check": "my app/Dockerfile\n"}, 1),
        ({"check": "my app/Dockerfile", "options": " --build-arg V=3.12\n--offline\n"}, 0),
        ({"check": "my app", "options": "--build-arg=V=3.12\n--run python /absent.py"}, 1),
        ({"check": "my app", "targets": "python:3.12-slim\n"}, 0),
        ({"check": "my app", "targets": "python:3.12-slim\r\n python:3.10-slim"}, 1),
    ],
)
def test_the_action_checks_a_project_or_a_dockerfile(shop, app, inputs, status):
    assert action(shop, sarif="out.sarif", **inputs).returncode == status
    results = json.loads((shop.folder / "out.sarif").read_text())["runs"][0]["results"]
    errors = [each["ruleId"] for each in results if each["level"] == "error"]
    assert len(errors) == status
    assert all(rule in (shop.folder / "summary.md").read_text() for rule in errors)


def test_the_action_checks_an_image(shop):
    (shop.folder / "start").write_text("#!/bin/absent\n")
    (shop.folder / "start").chmod(0o755)
    config = {"os": "linux", "architecture": "amd64", "config": {"Cmd": ["/start"]}}
    (shop.folder / "config").write_text(json.dumps(config))
    (shop.folder / "manifest.json").write_text('[{"Config": "config", "Layers": ["layer"]}]')
    shop.library("lib/libc.so.6", "int x;", versions="GLIBC_2.17 { global: x; };")
    for members in (["layer", "start", "lib"], ["app.tar", "manifest.json", "config", "layer"]):
        subprocess.run(["tar", "-cf", *members], cwd=shop.folder, check=True)
    assert action(shop, check="*.tar").returncode == 1
    assert "/bin/absent" in (shop.folder / "summary.md").read_text()


def test_the_action_gates_dist_by_default(shop):
    (shop.folder / "hostfit.toml").write_text('targets = "python:3.10-slim"')
    wheel = shop.wheel({"pkg/__init__.py": "from typing import Self"}, tag="py3-none-any")
    (shop.folder / "dist").mkdir()
    wheel.rename(shop.folder / "dist" / wheel.name)
    assert action(shop, paths="", check="", targets="", options="").returncode == 1


@pytest.mark.parametrize(
    "inputs", [{"check": ".", "paths": "dist"}, {"check": ".", "policy": "a.toml"}, {"targets": "host"}]
)
def test_the_action_passes_over_no_input_in_silence(shop, inputs):
    done = action(shop, **inputs)
    assert (done.returncode, "check" in done.stderr) == (2, True)


def test_the_hooks_stop_a_commit_that_will_not_start(shop, app):
    hooks = shop.folder / "hooks"
    hooks.mkdir()
    shutil.copy(TOP / ".pre-commit-hooks.yaml", hooks)
    (shop.folder / "bin").mkdir()
    (shop.folder / "bin/hostfit").symlink_to(shop.hostfit)
    environment = {"PATH": f"{shop.folder}/bin:{CLEAN_ENVIRONMENT['PATH']}", "HOME": str(shop.folder)}

    def run(folder, *command):
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)

    def commit(folder):
        run(folder, "git", "add", ".")
        return run(folder, "git", "-c", "user.name=a", "-c", "user.email=a@a.test", "commit", "-m", "a")

    for folder in (hooks, app):
        run(folder, "git", "init")
    commit(hooks)
    revision = run(hooks, "git", "rev-parse", "HEAD").stdout.strip()
    wanted = {"repo": str(hooks), "rev": revision, "hooks": [{"id": "hostfit-check"}, {"id": "hostfit-gate"}]}
    (app / ".pre-commit-config.yaml").write_text(json.dumps({"repos": [wanted]}))
    (app / "hostfit.toml").write_text('targets = "python:3.10-slim"')
    assert run(app, "pre-commit", "install").returncode == 0

    refused = commit(app)
    assert (refused.returncode, refused.stderr.count("error[import-raises]")) == (1, 2)
    (app / "main.py").write_text("from typing import Any\n")
    accepted = commit(app)
    assert (accepted.returncode, accepted.stderr.count("Passed")) == (0, 2)
    (app / "README.md").write_text("An application.\n")
    assert commit(app).stderr.count("Skipped") == 2
