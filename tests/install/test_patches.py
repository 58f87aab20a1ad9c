"""`fix --format patch` gives what `git apply` takes, and a pin's command is that of the project's tool."""

import shutil
import subprocess

import pytest

from install.index import project, pure, really, write

BOM = "\ufeff"
POETRY = '[tool.poetry]\nname = "app"\nversion = "1"\n[tool.poetry.dependencies]\n'
LOCAL = ["--offline", "--find-links", "."]
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


@pytest.fixture
def releases(shop):
    """Only a 1 loads, and b takes any a."""
    pure(shop, "a-1")
    pure(shop, "a-2", "raise ImportError('broken')")
    pure(shop, "b-1", "import a", requires=["a"])


def patched(shop, env, files, *arguments):
    for name, text in files.items():
        (shop.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (shop.folder / name).write_bytes(text.encode())
    done = shop.run("fix", *arguments, *LOCAL, "--format", "patch", "-o", "fix.patch", env=env)
    assert done.returncode == 0, done.stderr
    assert {name: (shop.folder / name).read_bytes().decode() for name in files} == files
    subprocess.run(["git", "apply", "--whitespace=nowarn", "fix.patch"], cwd=shop.folder, check=True)
    return {name: (shop.folder / name).read_bytes().decode() for name in files}


@needs_git
@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("r.txt", f"{BOM}A >= 2  # why\r\nb\r\n", f"{BOM}A==1  # why\r\nb\r\n"),
        ("a b/é.txt", "# top\n\n\n\n\nb", "# top\n\n\n\n\nb\na==1\n"),
        ("r.txt", "a[x]==2; os_name == 'posix'", "a[x]==1; os_name == 'posix'\n"),
        ("app/pyproject.toml", project(dependencies=["b", "a>=2"]), project(dependencies=["b", "a==1"])),
        ("app/pyproject.toml", project(dependencies=["b"]), project(dependencies=["a==1", "b"])),
        (
            "app/pyproject.toml",
            f"{BOM}[project]\r\nname = 'app'\r\ndependencies = [ # é\r\n  'b',  # c\r\n]",
            f"{BOM}[project]\r\nname = 'app'\r\ndependencies = [ # é\r\n  \"a==1\",\r\n  'b',  # c\r\n]",
        ),
        ("app/pyproject.toml", POETRY + 'a = {version = "^2"}\n', POETRY + 'a = {version = "1"}\n'),
        ("app/pyproject.toml", POETRY + 'b = "*"\n', POETRY + 'a = "1"\nb = "*"\n'),
    ],
)
def test_only_the_pin_changes(shop, env, releases, name, old, new):
    assert patched(shop, env, {name: old}, name) == {name: new}


@needs_git
def test_a_pin_is_changed_where_it_is_included_and_passwords_stay_out(shop, env, releases):
    login = "# from https://me:hunter2@example.invalid/simple\n"
    files = {"r.txt": "-r base.txt\n-c limits.txt\n", "base.txt": login + "a\n", "limits.txt": "a==2\n"}
    assert patched(shop, env, files, "r.txt") == files | {
        "base.txt": login + "a==1\n",
        "limits.txt": "a==1\n",
    }
    assert shop.run("check", "r.txt", *LOCAL, env=env).returncode == 0
    assert "hunter2" not in (shop.folder / "fix.patch").read_text()


@needs_git
def test_a_missing_module_comes_from_the_project_that_metadata_names(shop, env):
    shop.wheel({"yaml/__init__.py": ""}, "PyYAML-6", tag="py3-none-any")
    pure(shop, "extra-1")
    pure(shop, "stranger-1")
    pure(shop, "lib-1", "import extra", requires=["extra; extra == 'more'"])
    files = {"app/pyproject.toml": '[project]\nname = "app"\n', "app/app.py": "import yaml"}
    assert '"pyyaml==6"' in patched(shop, env, files, "app")["app/pyproject.toml"]
    write(shop, {"r.txt": "lib", "other/requirements.txt": "", "other/main.py": "import stranger"})
    (step,) = shop.report("fix", "r.txt", *LOCAL, env=env)[0]["steps"]
    assert (step["packages"], step["verified"], "lib[more]" in step["description"]) == (
        ["extra==1"],
        True,
        True,
    )
    # Nothing says that a project of that name is the one meant.
    assert not shop.report("fix", "other", *LOCAL, env=env)[0]["passes"]


def test_a_later_release_goes_before_an_older(shop, env, releases):
    pure(shop, "a-3")
    write(shop, {"r.txt": "a==2"})
    assert shop.report("fix", "r.txt", *LOCAL, env=env)[0]["steps"][0]["packages"] == ["a==3"]


def test_the_command_for_a_uv_project_works(shop, index, with_uv):
    # uv brings what the pinned release needs, so that is no step.
    index.add("a-1", "import b", requires=["b"])
    index.add("b-1")
    index.add("a-2", "raise ImportError('broken')")
    # The project allows older Pythons, so uv would refuse to lock this one.
    index.add("a-3", metadata=["Requires-Python: >=3.10"])
    write(shop, {"my app/pyproject.toml": project(dependencies=["a==2"], rest="[tool.uv]")})
    (step,) = shop.report("fix", "my app", env=with_uv)[0]["steps"]
    assert (step["command"], step["verified"]) == ("uv add --project 'my app' a==1", True)
    script = step["command"] + " && 'my app/.venv/bin/python' -c 'import a'"
    assert really(shop, with_uv, "sh", "-c", script).returncode == 0


def test_poetry_is_asked_for_its_own_project(shop, env, releases):
    write(shop, {"app/pyproject.toml": POETRY + 'a = "2"\n'})
    assert shop.report("fix", "app", *LOCAL, env=env)[0]["steps"][0]["command"] == "poetry -C app add a==1"
