"""Python packages in a Dockerfile on a built-in base. The real installers say what they would take."""

import json
import subprocess

import pytest

from install.index import project, really, really_installed, really_synced, write
from workshop import MINOR, finding, rules

PYTHON = f"python:3.{MINOR}-slim-bookworm"
START = 'CMD ["python", "-c", "import web"]\n'
ENTRY_POINTS = "\n    [console_scripts]\n    serve=web:main\n"
VENV = f"FROM {PYTHON} AS build\nRUN python -m venv /v\nENV PATH=/v/bin:$PATH\nRUN pip install web\n"


@pytest.fixture
def packages(index):
    index.add("web-1.0", "import dep", requires=["dep<2"])
    for name in ("dep-1.0", "dep-2.0", "tool-1.0"):
        index.add(name)


def check(shop, env, text, *options):
    write(shop, {"app/Dockerfile": text})
    return shop.check("app/Dockerfile", *options, env=env)


def installed(result):
    return sorted(f"{each['name']}-{each['version']}" for each in result["packages"])


def patched(shop, env):
    patch = shop.run("fix", "app/Dockerfile", "--format", "patch", env=env)
    assert patch.returncode == 0, patch.stdout
    subprocess.run(["git", "apply"], input=patch.stdout.encode(), cwd=shop.folder, check=True)
    return (shop.folder / "app/Dockerfile").read_text()


def test_pip_takes_the_files_and_variables_of_the_image(shop, env, packages):
    write(shop, {"app/a.txt": "-r /etc/b.txt\n", "app/b.txt": "${WANTED}\n"})
    text = f"FROM {PYTHON}\nARG WANTED\nCOPY *.txt /etc/\nRUN pip wheel -w /w -r /etc/a.txt\n"
    text += f"FROM {PYTHON}\nRUN --mount=from=0,source=/w,target=/w pip install --no-index /w/*\n{START}"
    result = check(shop, env | {"WANTED": "tool"}, text, "--build-arg", "WANTED=web")
    assert result["verdict"] == "loads"
    assert installed(result) == really_installed(shop, ("pip", env), "web")


@pytest.mark.parametrize(
    ("last", "rule"),
    [
        (f"FROM {PYTHON}\nCOPY --from=build /v /v\nENV PATH=/v/bin:$PATH\n", None),
        ("FROM debian:12-slim\nCOPY --from=build /v /v\nENV PATH=/v/bin:$PATH\n", "venv-broken"),
        (f"FROM python:3.{MINOR - 1}-slim\nCOPY --from=build /v /v\nENV PATH=/v/bin:$PATH\n", "venv-broken"),
        (f"FROM {PYTHON}\nCOPY --from=build /v /v\n", "module-missing"),
    ],
    ids=["sound", "no Python", "another Python", "not on PATH"],
)
def test_a_copied_venv_needs_its_python(shop, env, packages, last, rule):
    result = check(shop, env, VENV + last + START)
    assert [each for each in rules(result) if each == rule or not rule] == ([rule] if rule else [])
    if rule == "venv-broken":
        assert finding(result, rule)["source"]["line"] == 6
    if rule:
        assert check(shop, env, patched(shop, env))["verdict"] == "loads"


@pytest.mark.parametrize("option", ["--no-dev", "--dev"])
def test_uv_sync_takes_the_groups_that_uv_does(shop, with_uv, packages, option):
    write(shop, {"app/pyproject.toml": project("app", ["web"], '[dependency-groups]\ndev = ["tool"]')})
    assert really(shop, with_uv, "uv", "lock", folder="app").returncode == 0
    text = f"FROM {PYTHON}\nCOPY --from=astral-sh/uv:latest /uv /bin/\nWORKDIR /app\nCOPY . .\n"
    result = check(shop, with_uv, f'{text}RUN uv sync --locked {option}\nCMD uv run python -c "import web"\n')
    synced = really_synced(shop, with_uv, *{option} - {"--no-dev"})
    assert (result["verdict"], installed(result)) == ("loads", synced)


def test_uv_run_needs_a_cache_that_its_user_may_make(shop, with_uv):
    text = f"FROM {PYTHON}\nCOPY --from=astral-sh/uv:latest /uv /bin/\nUSER nobody\nCMD uv run python -V\n"
    assert rules(check(shop, with_uv, text)) == ["write-forbidden"]
    assert check(shop, with_uv, text + "ENV UV_CACHE_DIR=/tmp/uv\n")["verdict"] == "loads"


def test_a_project_is_installed_as_its_build_would_pack_it(shop, env):
    files = {"app/pkg/__init__.py": "import pkg.sub", "app/pkg/sub/__init__.py": ""}
    text = f'FROM {PYTHON}\nCOPY . /src\nRUN pip install /src\nCMD ["python", "-c", "import pkg"]\n'
    for listed, verdict in ((["pkg", "pkg.sub"], "loads"), (["pkg"], "fails")):
        settings = f"[tool.setuptools]\npackages = {json.dumps(listed)}"
        write(shop, files | {"app/pyproject.toml": project("pkg", rest=settings)})
        assert check(shop, env, text)["verdict"] == verdict


def test_a_builder_that_compiles_on_a_newer_glibc_is_a_risk_and_nothing_is_built(shop, env, index):
    marker = shop.folder / "built"
    index.add_source("web-1.0", marker)
    last = f"FROM {PYTHON}\nCOPY --from=build /v /v\nENV PATH=/v/bin:$PATH\n{START}"
    assert rules(check(shop, env, VENV + last)) == ["source-only"]
    risk = finding(check(shop, env, VENV.replace("bookworm", "trixie") + last), "builder-newer")
    assert (risk["source"]["line"], "2.41" in risk["message"], "2.36" in risk["message"]) == (4, True, True)
    assert not marker.exists()


def test_a_pin_goes_into_the_requirements_that_it_installs(shop, env, index):
    index.add("gunicorn-1.0")
    wheel = shop.wheel({"yaml/__init__.py": ""}, "pyyaml-6.0", tag="py3-none-any")
    wheel.rename(index.folder / wheel.name)
    write(shop, {"app/requirements.txt": "gunicorn\n"})
    text = f"FROM {PYTHON}\nCOPY . .\nRUN pip install -r requirements.txt\nCMD python -c 'import yaml'\n"
    assert rules(check(shop, env, text)) == ["module-missing"]
    assert patched(shop, env) == text
    assert (shop.folder / "app/requirements.txt").read_text().split() == ["gunicorn", "pyyaml==6.0"]


def test_commands_and_listed_dependencies_are_installed(shop, env, index):
    files = {"web/__init__.py": "def main(): pass", "web-1.0.dist-info/entry_points.txt": ENTRY_POINTS}
    wheel = shop.wheel(files, "web-1.0", tag="py3-none-any")
    wheel.rename(index.folder / wheel.name)
    settings = (
        'dynamic = ["dependencies"]\n[tool.setuptools.dynamic]\ndependencies.file = ["requirements.txt"]'
    )
    write(shop, {"app/pyproject.toml": f'[project]\nname = "a"\n{settings}', "app/requirements.txt": "web"})
    assert (
        check(shop, env, f'FROM {PYTHON}\nCOPY . /a\nRUN pip install /a\nCMD ["serve"]')["verdict"] == "loads"
    )
    assert really_installed(shop, ("pip", env), "web") and (shop.folder / "really/bin/serve").exists()


def test_no_older_python_is_offered_for_a_fault_of_the_code(shop, env):
    write(shop, {"app/Dockerfile": f"FROM {PYTHON}\nCMD python -c 'import absent'\n"})
    plan, status = shop.report("fix", "app/Dockerfile", env=env)
    assert (status, plan["patch"] or None) == (1, None)
