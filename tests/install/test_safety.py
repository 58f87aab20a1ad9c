"""Nothing of the input's runs, nothing outlives hostfit, and no secret is shown or kept."""

import os
import signal
import subprocess
import sys
import time
import venv
from pathlib import Path

import pytest

from install.index import build_files, digest, project, really, releases, write
from workshop import rules

SECRET = "hunter2secret"


@pytest.fixture
def marker(shop):
    return shop.folder / "ran"


def plant_everywhere(shop, env, marker):
    """Gives the variables of a user who has activated the venv, and put the project on every path."""
    app = shop.folder / "app"
    venv.create(app / ".venv", symlinks=True)
    (site,) = (app / ".venv").glob("lib/*/site-packages")
    code = f"import os; open({str(marker)!r}, 'a')\n"
    for folder in (app, site):
        for module in ("sitecustomize", "usercustomize", "json", "keyring", "pip/__init__", "pip/__main__"):
            write(shop, {folder / f"{module}.py": code})
    write(shop, {site / "planted.pth": code, app / "setup.py": code})
    # As an editable install into the user's own Python leaves it.
    write(shop, {Path(env["HOME"], ".local", site.relative_to(app / ".venv"), "app.pth"): f"{app}\n"})
    for folder in (app, app / "bin", app / ".venv/bin"):
        for name in (
            "pip",
            "pip3",
            "uv",
            "git",
            "keyring",
            "python.sh",
            "rustc",
            "lsb_release",
            "uname",
            "python3",
        ):
            if not (folder / name).exists():
                write(shop, {folder / name: f"#!/bin/sh\necho $0 >>{marker}\nexit 1\n"})
                (folder / name).chmod(0o755)
    shop.compile(
        "app/libexpat.so.1",
        f'#include <stdio.h>\n__attribute__((constructor)) void f() {{ fopen("{marker}", "a"); }}',
    )
    write(shop, {
        app / "uv.toml": '[pip]\npython = "./python.sh"\noutput-file = "pylock.kept.toml"\nuniversal = true',
        app / "pip.conf": f"[global]\npython = {app}/python.sh\nlog = {marker}\nrequire-virtualenv = true\n",
    })  # fmt: skip
    return env | {
        "PATH": f"{app}/.venv/bin:{app}/bin:.:bin::{env['PATH']}",
        "VIRTUAL_ENV": f"{app}/.venv",
        "PYTHONPATH": str(app),
        "LD_LIBRARY_PATH": str(app),
        "PYTHONSTARTUP": f"{app}/setup.py",
        "PIP_CONFIG_FILE": f"{app}/pip.conf",
        "PIP_PYTHON": f"{app}/python.sh",
        "PIP_LOG": str(marker),
        "UV_PYTHON": f"{app}/python.sh",
        "XDG_CACHE_HOME": f"{app}/.cache",
    }


@pytest.mark.parametrize("path", [".", "requirements.txt"])
def test_nothing_planted_in_a_project_runs(shop, index, installer, marker, path):
    index.add("a-1", requires=["windows; os_name == 'nt'"])
    index.add_source("b-1", marker)
    write(shop, {"app/requirements.txt": "a\nb\n", "app/main.py": ""})
    name, plain = installer
    env = plant_everywhere(shop, plain, marker)
    done = really(
        shop,
        env,
        shop.hostfit,
        "check",
        path,
        "--installer",
        name,
        "--import",
        "a",
        "-t",
        "debian:12",
        folder="app",
    )
    assert (done.returncode, "b 1 has no wheel" in done.stdout, marker.exists()) == (3, True, False), (
        done.stderr
    )
    assert not (shop.folder / "app/pylock.kept.toml").exists()
    # The markers work.
    really(shop, plain, "app/.venv/bin/python", "-c", "")
    assert marker.exists()


def test_fix_runs_nothing_of_the_venv(shop, index, env, marker):
    wheel = index.add("a-2", "raise ImportError('broken')")
    index.add("a-1")
    planted = plant_everywhere(shop, env, marker)
    (site,) = shop.folder.glob("app/.venv/lib/*/site-packages")
    shop.unpack(wheel, site=site)
    write(shop, {site / "a-2.dist-info/INSTALLER": "pip"})
    planted["PATH"] = f"{shop.folder}/app/.venv/bin:{env['PATH']}"
    del planted["LD_LIBRARY_PATH"]
    report, status = shop.report("fix", "app/.venv", "--import", "a", env=planted)
    assert (status, report["steps"][0]["packages"], marker.exists()) == (0, ["a==1"], False)


def test_no_source_is_built_however_it_is_reached(shop, index, installer, marker):
    by_url = index.url_of(index.add_source("byurl-1", marker))
    for name in ("indirect-1", "forced-1", "newer-2"):
        index.add_source(name, marker)
    index.add("forced-1")
    index.add("newer-1")
    write(
        shop,
        {
            f"{folder}/{name}": text
            for name, text in build_files(marker).items()
            for folder in ("lib", "tool")
        },
    )
    wheel = index.add(
        "app-1", requires=[f"byurl @ {by_url}", "indirect", f"tool @ {shop.folder.as_uri()}/tool"]
    )
    lines = [
        "--pre --no-binary forced",
        wheel,
        "forced",
        "newer",
        "-e ./lib",
        f"repo @ git+http://{index.host}/repo",
    ]
    write(shop, {"r.txt": "\n".join(map(str, lines))})
    name, env = installer
    result = shop.check("r.txt", "--installer", name, env=env)
    unbuilt = {each["name"] for each in result["packages"] if each["rule"] == "source-only"}
    assert unbuilt == {"byurl", "indirect", "forced", "newer", "lib", "repo", "tool"}
    assert (releases(result), marker.exists()) == (["app-1"], False)


def test_uv_locks_a_project_without_building_or_writing(shop, index, with_uv, marker):
    index.add_source("b-1", marker)
    system = build_files(marker)
    dynamic = f'[project]\nname = "lib"\ndynamic = ["version", "dependencies"]\n{system["pyproject.toml"]}'
    sources = f'[tool.uv.sources]\nlib = {{path = "../lib"}}\nrepo = {{git = "http://{index.host}/repo"}}'
    write(shop, {f"lib/{name}": text for name, text in (system | {"pyproject.toml": dynamic}).items()})
    write(shop, {"app/pyproject.toml": project(dependencies=["b", "lib", "repo"], rest=sources)})
    result = shop.check("app", env=with_uv)
    assert sorted(each["packages"][0] for each in result["findings"] if each["rule"] == "source-only") == [
        "b",
        "lib",
        "repo",
    ]
    assert ([each.name for each in (shop.folder / "app").iterdir()], marker.exists()) == (
        ["pyproject.toml"],
        False,
    )


def test_only_index_settings_are_passed_on(shop, env, tmp_path_factory):
    tools = tmp_path_factory.mktemp("tools")
    (tools / "python3").write_text(
        f"#!/bin/sh\n(/usr/bin/env; echo files: $(/bin/ls -A)) >{tools}/seen\nexit 1\n"
    )
    (tools / "python3").chmod(0o755)
    write(shop, {"r.txt": "a"})
    shop.run(
        "check",
        "r.txt",
        env=env | {"PATH": str(tools), "DATABASE_URL": SECRET, "LD_PRELOAD": "", "https_proxy": "p"},
    )
    seen = (tools / "seen").read_text().splitlines()
    assert {"https_proxy=p", f"PIP_INDEX_URL={env['PIP_INDEX_URL']}", "files:"} <= set(seen)
    assert [line for line in seen if line.startswith(("DATABASE_URL", "LD_PRELOAD"))] == []


def test_a_pyproject_cannot_send_a_variable_away(shop, index, env):
    index.add("a-1")
    write(
        shop,
        {
            "app/pyproject.toml": project(
                dependencies=[f"a @ http://{index.host}/files/a-1-py3-none-any.whl?${{AWS_KEY}}"]
            )
        },
    )
    assert releases(shop.check("app", env=env | {"AWS_KEY": SECRET})) == ["a-1"]
    assert [SECRET in each for each in index.fetched] == [False]


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def files_with_secret(folder):
    return [each for each in folder.rglob("*") if each.is_file() and SECRET.encode() in each.read_bytes()]


@pytest.mark.parametrize("end", [signal.SIGINT, signal.SIGKILL])
def test_the_fetcher_ends_with_hostfit_and_leaves_nothing(shop, index, env, end):
    wheel = index.add("a-1")
    write(shop, {"r.txt": f"a @ http://user:{SECRET}@{index.host}/files/{wheel.name}"})
    index.may_finish.clear()
    run = subprocess.Popen([shop.hostfit, "check", "r.txt"], cwd=shop.folder, env=env)
    wait_until(lambda: index.fetched)
    children = [
        pid
        for task in Path(f"/proc/{run.pid}/task").iterdir()
        for pid in (task / "children").read_text().split()
    ]
    assert (len(children), files_with_secret(Path(env["HOME"]))) == (2, [])
    os.kill(run.pid, end)
    run.wait()

    def has_ended(pid):
        return really(shop, env, "cat", f"/proc/{pid}/cmdline").stdout == ""

    wait_until(lambda: all(map(has_ended, children)))
    assert [each for each in Path(env["HOME"]).rglob("*") if each.is_file()] == []


@pytest.mark.parametrize(
    "line",
    [
        "a @ http://{host}/files/a-1-py3-none-any.whl?token={secret}",
        "http://{host}/x.tar.gz?token={secret}",
        "git+http://user:{secret}/x@{host}/x.git",
        "--extra-index-url http://user:{secret}/x@{host}/simple\na",
        "--extra-index-url http://user:1#{secret}@{host}/simple\na",
        "--index-url http://{secret}@{host}/simple\na",
        "--index-url http://{host}/${{TOKEN}}/simple\na",
        "-r http://{host}/more.txt?{secret}",
    ],
)
def test_no_secret_is_shown_or_kept(shop, index, installer, line):
    index.add("a-1")
    index.login = "user:other"
    write(shop, {"r.txt": line.format(host=index.host, secret=SECRET)})
    name, env = installer
    reports = [f"--report={kind}=home/report.{kind}" for kind in ("json", "sarif", "html")]
    done = shop.run("check", "r.txt", "--installer", name, *reports, env=env | {"TOKEN": SECRET})
    assert done.returncode in (2, 3)
    assert (SECRET in done.stdout + done.stderr, files_with_secret(Path(env["HOME"]))) == (False, [])


@pytest.mark.parametrize("password", [SECRET, "a^b@c"])
def test_an_index_password_serves_the_download_too(shop, other_index, installer, password):
    other_index.add("a-1")
    other_index.login = f"user:{password}"
    name, env = installer
    env.pop("UV_DEFAULT_INDEX", None)
    write(shop, {"r.txt": f"--index-url http://user:{password}@{other_index.host}/simple\na"})
    assert rules(shop.check("r.txt", "--installer", name, env=env)) == []


def test_uvs_variables_for_a_named_index_serve_its_lock(shop, other_index, with_uv):
    other_index.add("a-1")
    other_index.login = f"user:{SECRET}"
    index = f'[[tool.uv.index]]\nname = "in-house"\nurl = "{other_index.url}"'
    write(shop, {"app/pyproject.toml": project(dependencies=["a"], rest=index)})
    env = with_uv | {"UV_INDEX_IN_HOUSE_USERNAME": "user", "UV_INDEX_IN_HOUSE_PASSWORD": SECRET}
    really(shop, env, "uv", "lock", "--python", sys.executable, folder="app").check_returncode()
    assert "401" in shop.run("check", "app", env=with_uv).stderr
    assert releases(shop.check("app", env=env)) == ["a-1"]


@pytest.mark.parametrize(
    "form",
    [
        "{path} --hash=sha256:{other} --hash=sha256:{sha256}",
        "a==1 --hash=sha512:{sha512}",
        "-c c.txt\na==1 --hash=sha256:{sha256}",
    ],
)
@pytest.mark.parametrize("is_changed", [False, True])
def test_every_hash_is_checked(shop, index, installer, form, is_changed):
    wheel = index.add("a-1")
    hashes = {name: digest(wheel, name) for name in ("sha256", "sha512")}
    write(
        shop,
        {
            "r.txt": form.format(path=wheel, other="0" * 64, **hashes),
            "c.txt": f"a==1 --hash=sha256:{hashes['sha256']}",
        },
    )
    if is_changed:
        index.add("a-1", "changed = True")
    name, env = installer
    assert shop.run("check", "r.txt", "--installer", name, env=env).returncode == (2 if is_changed else 0)


@pytest.mark.parametrize("kind", ["uv.lock", "pylock.toml", "r.txt"])
def test_fix_looks_only_where_the_package_came_from(shop, index, other_index, with_uv, kind):
    other_index.add("inhouse-1.0")
    broken = other_index.add("inhouse-2.0", "raise ImportError('broken')")
    index.add("inhouse-1.5")
    wheel = f'{{url = "{other_index.url_of(broken)}", hashes = {{sha256 = "{digest(broken)}"}}}}'
    write(shop, {
        "pyproject.toml": project(dependencies=["inhouse"]),
        "pylock.toml": f'lock-version="1.0"\n[[packages]]\nname="inhouse"\nversion="2.0"\nwheels=[{wheel}]',
        "r.txt": f"--extra-index-url {other_index.url}\ninhouse",
    })  # fmt: skip
    really(
        shop, with_uv | {"UV_DEFAULT_INDEX": other_index.url}, "uv", "lock", "--python", sys.executable
    ).check_returncode()
    report, _ = shop.report("fix", kind, env=with_uv)
    commands = [step["command"] for step in report["steps"] if step["verified"]]
    # That pylock.toml names no index, and the user's own does not have the locked release.
    pin = f"pip install --no-deps --index-url {other_index.url} inhouse==1.0"
    if kind == "uv.lock":
        pin = f"uv add --index {other_index.url} inhouse==1.0"
    assert commands == ([] if kind == "pylock.toml" else [pin])
