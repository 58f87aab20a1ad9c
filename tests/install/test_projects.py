"""A project's folder, pyproject.toml and scripts. Where uv installs them, `uv sync` is the judge."""

import sys

import pytest

from install.index import project, pure, really, really_synced, releases, write
from workshop import MINOR, finding, rules

PYTHON = ("--python", sys.executable)
BROKEN = "import ctypes; ctypes.CDLL('libgone.so.1')"
BUILD = '[build-system]\nrequires = ["{}"]\nbuild-backend = "any"'


@pytest.fixture(params=["locked", "unlocked"])
def agrees(request, shop, with_uv):
    """Holds hostfit against `uv sync`, with the lock and before there is one. Gives the releases."""

    def compare(*options, folder="app"):
        for lock in shop.folder.glob("app/uv.lock"):
            lock.unlink()
        if request.param == "locked":
            really(shop, with_uv, "uv", "lock", *PYTHON, folder=folder).check_returncode()
        report, status = shop.report("check", folder, *options, *PYTHON, env=with_uv)
        ours = releases(report["results"][0]) if status in (0, 3) else None
        assert ours == really_synced(shop, with_uv, *options, folder=folder)
        return ours

    return compare


def test_an_edges_source_decides(shop, index, other_index, agrees):
    index.add("torch-2", requires=["cuda"])
    index.add("cuda-1")
    other_index.add("torch-2")
    settings = f"""[tool.uv.sources]\ntorch = [{{index = "cpu", marker = "sys_platform == 'linux'"}}]
        [[tool.uv.index]]\nname = "cpu"\nurl = "{other_index.url}"\nexplicit = true"""
    write(shop, {"app/pyproject.toml": project(dependencies=["torch"], rest=settings)})
    assert agrees() == ["torch-2"]


def test_extras_groups_and_conflicts(shop, index, agrees):
    for name in ("t-1", "t-2", "served-1", "tool-1"):
        index.add(name)
    index.add("a-1", requires=["t"])
    settings = """[project.optional-dependencies]\ncpu = ["t==1"]\ngpu = ["t==2"]
        [dependency-groups]\ndev = ["tool"]\nprod = ["served"]\nslow = ["app[cpu]", {include-group = "dev"}]
        [tool.uv]\ndefault-groups = ["dev", "prod"]\nconflicts = [[{extra = "cpu"}, {extra = "gpu"}]]"""
    write(shop, {"app/pyproject.toml": project(dependencies=["a"], rest=settings)})
    assert agrees("--extra", "cpu") == ["a-1", "served-1", "t-1"]
    assert agrees("--extra", "GPU") == ["a-1", "served-1", "t-2"]
    assert agrees("--group", "slow") == ["a-1", "served-1", "t-1", "tool-1"]
    assert agrees("--extra", "cpu", "--extra", "gpu") is None


@pytest.mark.parametrize(
    ("root", "folder", "expected"),
    [
        (project(dependencies=["a", "lib"]), "app", ["a-1", "b-1"]),
        ("", "app", ["b-1", "c-1"]),
        ("", "app/gui", ["c-1"]),
    ],
)
def test_a_workspace(shop, index, agrees, root, folder, expected):
    for name in ("a-1", "b-1", "c-1"):
        index.add(name)
    settings = '[tool.uv]\nworkspace = {members = ["*"]}\nsources = {lib = {workspace = true}}'
    write(shop, {
        "app/pyproject.toml": root + settings,
        "app/lib/pyproject.toml": project("lib", ["b"]),
        "app/gui/pyproject.toml": project("gui", ["c"]),
    })  # fmt: skip
    assert agrees(folder=folder) == expected


def test_supported_environments(shop, index, agrees):
    index.add("a-1")
    for system, expected in [("darwin", None), ("linux", ["a-1"])]:
        settings = f"[tool.uv]\nenvironments = [\"sys_platform == '{system}'\"]"
        write(shop, {"app/pyproject.toml": project(dependencies=["a"], rest=settings)})
        assert agrees() == expected


def test_uv_ignores_a_cap_on_python_and_obeys_no_binary(shop, index, agrees, with_uv):
    index.add("a-1", metadata=["Requires-Python: >=3.8,<3.10"])
    write(shop, {"app/pyproject.toml": project(dependencies=["a"], rest="[tool.uv]")})
    assert agrees() == ["a-1"]
    write(
        shop, {"app/pyproject.toml": project(dependencies=["a"], rest='[tool.uv]\nno-binary-package = ["a"]')}
    )
    assert really_synced(shop, with_uv, "--reinstall") is None
    assert shop.check("app", env=with_uv)["verdict"] == "fails"


def test_a_lock_that_lacks_a_requirement_is_no_pass(shop, index, with_uv):
    index.add("a-1")
    write(shop, {"app/pyproject.toml": project()})
    really(shop, with_uv, "uv", "lock", *PYTHON, folder="app").check_returncode()
    assert rules(shop.check("app", env=with_uv)) == []
    write(shop, {"app/pyproject.toml": project(dependencies=["a"])})
    assert really(shop, with_uv, "uv", "lock", "--check", *PYTHON, folder="app").returncode != 0
    assert rules(shop.check("app", env=with_uv)) == ["lock-outdated"]


@pytest.mark.parametrize("source", ["", BROKEN])
def test_the_report_names_what_fails_and_what_was_left_out(shop, index, env, source):
    index.add("a-1", source)
    index.add("b-1")
    parts = '[project.optional-dependencies]\nmore = ["b"]\n[dependency-groups]\ndev = ["b"]'
    write(
        shop,
        {
            "app/pyproject.toml": project(dependencies=["a"], rest=parts),
            "app/src/app/__init__.py": "",
            "app/requirements-lint.txt": "b",
        },
    )
    result = shop.check("app", "-t", "python:3.12-slim", env=env)
    assert [each["name"] for each in result["packages"] if each["verdict"] == "fails"] == (
        ["a"] if source else []
    )
    assert result["install"]["files"] == ["app/pyproject.toml"]
    assert result["install"]["modules"] == ["app/src/app"]
    assert result["install"]["left_out"] == {"files": [], "extras": ["more"], "groups": ["lint", "dev"]}
    assert "leaves out the extra more (--extra)" in shop.run("check", "app", env=env).stdout
    for option in (("--extra", "more"), ("--group", "dev"), ("--group", "lint")):
        assert releases(shop.check("app", *option, env=env)) == ["a-1", "b-1"]
    assert "there is only more" in shop.run("check", "app", "--extra", "mroe", env=env).stderr


@pytest.mark.parametrize("place", ["src/app/__init__.py", "app/__init__.py", "app.py", "server.py"])
@pytest.mark.parametrize("module", ["a", "undeclared"])
def test_its_own_code_is_imported(shop, index, env, place, module):
    index.add("a-1")
    code = f"import importlib.metadata, {module}; importlib.metadata.version('app')"
    others = {
        f"app/{name}": "import pytest"
        for name in ("setup.py", "tests/__init__.py", "scripts/plot.py", "noxfile.py")
    }
    write(shop, {"app/pyproject.toml": project(dependencies=["a"]), f"app/{place}": code} | others)
    assert rules(shop.check("app", env=env)) == ([] if module == "a" else ["module-missing"])


def test_a_scripts_module_is_imported(shop, env):
    rest = '[project.scripts]\napp = "app.cli:main"'
    write(
        shop,
        {
            "app/pyproject.toml": project(rest=rest),
            "app/src/app/__init__.py": "",
            "app/src/app/cli.py": "import absent",
        },
    )
    assert rules(shop.check("app", env=env)) == ["module-missing"]
    write(shop, {"app/pyproject.toml": project()})
    assert rules(shop.check("app", env=env)) == []


@pytest.mark.parametrize(
    "files",
    [
        {"app/__init__.py": "", "app/main.py": "import {}"},
        {"web/main.py": "import {}", "web/models.py": "import unused"},
        {"app/__init__.py": "", "wsgi.py": "import {}"},
        {"src/main.py": "from src import util", "src/util.py": "import {}"},
    ],
)
@pytest.mark.parametrize("module", ["json", "absent"])
def test_the_usual_layouts_of_a_service(shop, env, files, module):
    write(
        shop,
        {f"app/{name}": text.format(module) for name, text in files.items()} | {"app/requirements.txt": ""},
    )
    assert rules(shop.check("app", env=env)) == ([] if module == "json" else ["module-missing"])


@pytest.mark.parametrize("requirements", [None, "-e ."])
def test_what_only_setup_py_lists_is_unknown(shop, env, requirements):
    write(shop, {"app/setup.py": "setup(install_requires=['a'])", "app/app/__init__.py": "import a"})
    write(shop, {"app/requirements.txt": requirements} if requirements else {})
    assert shop.check("app", env=env)["verdict"] == "unknown"


def test_an_older_venv_may_have_setuptools(shop, env):
    write(shop, {"app/requirements.txt": "", "app/main.py": "import pkg_resources"})
    assert [
        shop.check("app", "-t", f"python:{each}-slim", env=env)["verdict"] for each in ("3.11", "3.12")
    ] == ["unknown", "fails"]


def test_a_source_makes_unknown_only_what_would_fail_without_it(shop, index, env):
    index.add_source("b-1", shop.folder / "built")
    index.add("a-1", "try:\n    from . import fast\nexcept ImportError:\n    pass")
    write(shop, {"app/requirements.txt": "a\nb", "app/main.py": "import brought_by_b"})
    verdicts = {each["name"]: each["verdict"] for each in shop.check("app", env=env)["packages"]}
    assert verdicts == {"app": "unknown", "a": "loads", "b": "unknown"}


def test_fix_finds_a_newer_release_that_has_a_wheel(shop, index, env):
    index.add("a-0.9")
    index.add_source("a-1.0", shop.folder / "built")
    index.add("a-1.1")
    write(shop, {"app/requirements.txt": "a==1.0"})
    report, status = shop.report("fix", "app", env=env)
    assert (status, [step["packages"] for step in report["steps"]]) == (0, [["a==1.1"]])


def test_helpers_beside_a_start_module_are_left_out(shop, env):
    write(shop, {"app/requirements.txt": "", "app/main.py": "", "app/build_docs.py": "import sphinx"})
    result = shop.check("app", env=env)
    assert (rules(result), result["install"]["left_out"]["files"]) == ([], ["app/build_docs.py"])
    write(shop, {"app/main.py": "import build_docs"})
    assert rules(shop.check("app", env=env)) == ["module-missing"]


def test_its_variables_are_given_when_it_is_deployed(shop, env):
    write(
        shop,
        {
            "app/requirements.txt": "",
            "app/main.py": "import os\nif not os.getenv('URL'): raise OSError('no URL')",
        },
    )
    assert "--env" in finding(shop.check("app", env=env), "import-undecided")["fixes"][0]
    assert rules(shop.check("app", "--env", "URL=x", env=env)) == []
    write(shop, {"app/main.py": "raise OSError('always')"})
    assert rules(shop.check("app", env=env)) == ["import-raises"]


def test_a_misspelt_key_is_an_error(shop, env):
    write(shop, {"app/pyproject.toml": project().replace("dependencies", "dependancies")})
    assert "did you mean dependencies?" in shop.run("check", "app", env=env).stderr
    write(shop, {"app/pyproject.toml": project(name=""), "app/main.py": ""})
    assert "has no name" in shop.run("check", "app", env=env).stderr


def test_a_stray_script_may_need_what_was_left_out(shop, index, env):
    index.add("locust-1")
    write(
        shop,
        {
            "app/requirements.txt": "",
            "app/requirements-dev.txt": "locust",
            "app/job.py": "",
            "app/load.py": "import locust",
        },
    )
    assert shop.check("app", env=env)["verdict"] == "unknown"
    assert shop.check("app", "--group", "dev", env=env)["verdict"] == "loads"


@pytest.mark.parametrize(
    ("tool", "verdict"), [("hatchling", "fails"), ("hatch-vcs", "unknown"), ("maturin", "unknown")]
)
def test_what_its_build_may_write_is_unknown(shop, env, tool, verdict):
    write(
        shop,
        {
            "app/pyproject.toml": project(rest=BUILD.format(tool)),
            "app/app/__init__.py": "from ._built import x",
        },
    )
    assert shop.check("app", env=env)["verdict"] == verdict
    wheel = pure(shop, "app-1")
    assert shop.check("app", wheel, env=env)["verdict"] == "loads"


def test_an_unbuilt_extension_is_no_pass(shop, env):
    write(shop, {"app/pyproject.toml": project(), "app/setup.py": "", "app/app/__init__.py": ""})
    assert rules(shop.check("app", env=env)) == []
    write(shop, {"app/app/fast.c": ""})
    assert rules(shop.check("app", env=env)) == ["source-only"]


def test_a_local_dependency_brings_its_code_and_its_needs(shop, index, env):
    index.add("a-1", BROKEN)
    write(
        shop,
        {
            "app/requirements.txt": "-e ../lib[more]",
            "app/main.py": "import lib",
            "lib/src/lib/__init__.py": "import a",
        },
    )
    write(shop, {"lib/pyproject.toml": project("lib", rest='[project.optional-dependencies]\nmore = ["a"]')})
    result = shop.check("app", "--import", "main", env=env)
    assert finding(result, "library-missing")["through"][:3] == ["import main", "lib", "a"]


def test_poetrys_own_tables_and_an_older_lock(shop, index, env):
    for name in ("a-1.0", "a-1.5", "a-2.0", "b-0.1.2", "b-0.2.0", "old-1"):
        index.add(name)
    text = """[tool.poetry]\nname = "app"\n[tool.poetry.dependencies]\npython = "^3.9"\na = "^1.0"
        b = {version = "^0.1"}\nold = {version = "*", python = "<3.9"}
        c = {version = "*", optional = true}"""
    write(shop, {"app/pyproject.toml": text})
    assert releases(shop.check("app", env=env)) == ["a-1.5", "b-0.1.2"]
    write(
        shop,
        {"app/poetry.lock": '[[package]]\nname = "a"\nversion = "1.0"\n[metadata]\nlock-version = "2.0"'},
    )
    assert releases(shop.check("app", env=env)) == ["a-1.0", "b-0.1.2"]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_script_with_inline_metadata(shop, index, installer, newline):
    index.add("a-1")
    index.add("b-1", BROKEN)
    name, env = installer
    for needs, module, verdict in [("a", "a", "loads"), ("a", "b", "fails"), ("b", "sys", "fails")]:
        text = f'#!/bin/x\n# /// script\n# dependencies = [\n#   "{needs}",\n# ]\n# ///\nimport {module}\n'
        (shop.folder / "run.py").write_text(text, newline=newline)
        assert shop.check("run.py", "--installer", name, env=env)["verdict"] == verdict


def test_a_scripts_lock_and_sources(shop, index, other_index, with_uv):
    index.add("a-9")
    other_index.add("a-1")
    lines = [
        'dependencies = ["a"]',
        "[tool.uv]",
        'sources = {a = {index = "own"}}',
        f'index = [{{name = "own", url = "{other_index.url}", explicit = true}}]',
    ]
    write(shop, {"run.py": "".join(f"# {line}\n" for line in ["/// script", *lines, "///"]) + "import a"})
    really(shop, with_uv, "uv", "lock", "--script", "run.py", *PYTHON).check_returncode()
    other_index.add("a-2")
    assert [releases(shop.check(name, env=with_uv)) for name in ("run.py", "run.py.lock")] == [
        ["a-1"],
        ["a-1"],
    ]
    (shop.folder / "run.py.lock").unlink()
    assert releases(shop.check("run.py", env=with_uv)) == ["a-2"]


@pytest.mark.parametrize(
    ("files", "target", "python"),
    [
        ({}, "debian:11", "3.9"),
        ({}, "ubuntu:24.04", "3.12"),
        ({}, "rhel:8", "3.9"),
        ({"app/.python-version": "# ours\r\ncpython-3.13.1\r\n"}, "debian:11", "3.13"),
        ({"app/.python-version": "3.13"}, "lambda:python3.10", "3.10"),
        ({"app/.python-version": "my-venv"}, "debian:11", "3.9"),
    ],
)
def test_the_python_is_the_projects_or_else_the_targets(shop, env, files, target, python):
    write(shop, {"app/pyproject.toml": project()} | files)
    assert shop.check("app", "-t", target, env=env)["target"]["python"] == python


def test_a_wheel_gets_a_distributions_own_python(shop):
    wheel = pure(shop, "a-1", "import tomllib")
    assert [shop.check(wheel, "-t", target)["verdict"] for target in ("debian:11", "debian:12")] == [
        "fails",
        "loads",
    ]


def test_the_patch_level_counts(shop, env):
    patch = sys.version_info.micro
    for wanted, verdict in [(patch, "loads"), (patch + 1, "fails")]:
        write(shop, {"app/pyproject.toml": project().replace(">=3.9", f"==3.{MINOR}.{wanted}")})
        wheel = pure(shop, "a-1", metadata=[f"Requires-Python: >=3.{MINOR}.{wanted}"])
        assert [shop.check(each, *PYTHON, env=env)["verdict"] for each in ("app", wheel)] == [verdict] * 2
    wheel = pure(shop, "a-1", metadata=["Requires-Python: >=3.11.10"])
    assert [shop.check(wheel, "-t", f"python:{tag}-slim")["verdict"] for tag in ("3.11", "3.11.4")] == [
        "loads",
        "fails",
    ]


def test_wheels_that_it_has_built_are_named_as_left_out(shop, env):
    write(shop, {"app/pyproject.toml": project(), "app/dist/app-1-py3-none-any.whl": ""})
    assert shop.check("app", env=env)["install"]["left_out"]["files"] == ["app/dist"]


def test_gate_and_its_first_policy(shop, index, env):
    index.add("a-1")
    index.add("b-1", BROKEN)
    write(shop, {"app/pyproject.toml": project(dependencies=["a"], rest='[dependency-groups]\nmore = ["b"]')})
    assert shop.run("gate", "--init", "app", env=env).returncode == 0
    assert [shop.run("gate", "app", *more, env=env).returncode for more in ([], ["--group", "more"])] == [
        0,
        1,
    ]


def test_a_folder_of_wheels_or_of_installed_packages_is_no_project(shop):
    wheel = pure(shop, "a-1")
    shop.unpack(wheel)
    write(shop, {"requirements.txt": "absent", "site/requirements.txt": "absent"})
    assert rules(shop.check("site")) == []
    (shop.folder / "wheels").mkdir()
    for name in (wheel.name, "requirements.txt"):
        (shop.folder / name).rename(shop.folder / "wheels" / name)
    assert rules(shop.check("wheels")) == []
