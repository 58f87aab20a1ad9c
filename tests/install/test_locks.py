"""Lock files as input. pip fetches, from a folder or from an index on loopback."""

import itertools
import json
import subprocess

import pytest
from packaging.specifiers import Specifier

from install.index import NEW, OLD, digest, pure, releases, taken, write
from workshop import CLEAN_ENVIRONMENT, MINOR, finding, rules


def pylock(shop, *groups, base=None, extra=""):
    text = 'lock-version = "1.0"\n'
    for wheels in groups:
        name, version = wheels[0].name.split("-")[:2]
        place = f'url = "{base}/' if base else 'path = "'
        rows = ", ".join(
            f'{{{place}{each.name}", hashes = {{sha256 = "{digest(each)}"}}}}' for each in wheels
        )
        text += f'[[packages]]\nname = "{name}"\nversion = "{version}"\nwheels = [{rows}]\n{extra}\n'
    (shop.folder / "pylock.toml").write_text(text)
    return "pylock.toml"


def verdicts(result):
    return {each["name"]: each["verdict"] for each in result["packages"]}


def test_each_target_gets_the_wheel_that_pip_takes(shop, env):
    lock = pylock(shop, [pure(shop, "a-1", "import absent", OLD), pure(shop, "a-1", "", NEW)])
    for tags, target in [([OLD], "centos:7"), ([NEW, OLD], "debian:12")]:
        platforms = [f"--platform={tag}" for tag in tags]
        command = ["pip", "download", "-q", "--no-index", "--no-deps", "-f.", "-d", tags[0], *platforms, "a"]
        subprocess.run(command, cwd=shop.folder, env=CLEAN_ENVIRONMENT, check=True)
        site = shop.unpack(*(shop.folder / tags[0]).iterdir(), site=f"site-{tags[0]}")
        expected = "fails" if shop.really("import a", site) else "loads"
        assert verdicts(shop.check(lock, "-t", target, env=env)) == {"a": expected}


def test_a_wheel_is_fetched_once_and_no_password_is_shown(shop, index, env):
    wheel = index.add("a-1")
    lock = pylock(shop, [wheel], base=f"http://user:hunter2@{index.host}/files")
    command = [shop.hostfit, "check", lock, "-t", "debian:12", "-t", "rhel:8"]
    runs = [subprocess.Popen(command, cwd=shop.folder, env=CLEAN_ENVIRONMENT | env) for _ in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    assert shop.check(lock, "--offline", env=env)["verdict"] == "loads"
    assert index.fetched == [wheel.name]

    absent = pure(shop, "b-1")
    lock = pylock(shop, [absent], base=f"http://user:hunter2@{index.host}/files")
    absent.unlink()
    failed = shop.run("check", lock, env=env)
    assert failed.returncode == 2
    assert "404" in failed.stderr
    assert "hunter2" not in failed.stdout + failed.stderr


def test_a_wrong_hash_is_refused(shop, env):
    lock = pylock(shop, [pure(shop, "a-1")])
    pure(shop, "a-1", "changed = True")
    done = shop.run("check", lock, env=env)
    assert (done.returncode, "SHA-256" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("extra", "rule"),
    [("", "wheel-missing"), ('sdist = {url = "http://127.0.0.1:1/a.tar.gz"}', "source-only")],
)
def test_no_wheel_for_the_host_needs_no_download(shop, index, env, extra, rule):
    lock = pylock(
        shop, [pure(shop, "a-1", "", NEW)], base=f"http://user:hunter2@{index.host}/files", extra=extra
    )
    assert "2.34" in finding(shop.check(lock, "-t", "centos:7", env=env), rule)["cause"]
    assert index.fetched == []


def test_uv_lock_is_walked_from_the_project(shop, env):
    wheels = {name: pure(shop, f"{name}-1") for name in ("a", "b", "c", "windows", "tool")}
    edges = {"a": '[package.optional-dependencies]\nmore = [{name = "b"}]\nother = [{name = "c"}]'}
    text = """version = 1\nrequires-python = ">=3.8"
        [[package]]\nname = "app"\nsource = {virtual = "."}
        dependencies = [{name = "a", extra = ["more"]}, {name = "windows", marker = "os_name == 'nt'"}]
        [package.dev-dependencies]\ndev = [{name = "tool"}]\n"""
    for name, wheel in wheels.items():
        text += f'[[package]]\nname = "{name}"\nversion = "1"\nsource = {{registry = "."}}\n'
        text += f'wheels = [{{path = "{wheel.name}"}}]\n{edges.get(name, "")}\n'
    (shop.folder / "uv.lock").write_text(text)
    assert verdicts(shop.check("uv.lock", env=env)) == {"a": "loads", "b": "loads"}


def test_poetry_lock(shop, env):
    text = ""
    for name, group in [("a", "main"), ("tool", "dev")]:
        wheel = pure(shop, f"{name}-1")
        text += f'[[package]]\nname = "{name}"\nversion = "1"\ngroups = ["{group}"]\n'
        text += f'files = [{{file = "{wheel.name}", hash = "sha256:{digest(wheel)}"}}]\n'
    (shop.folder / "poetry.lock").write_text(text + '[metadata]\nlock-version = "2.1"\n')
    assert verdicts(shop.check("poetry.lock", "--offline", "--find-links", ".", env=env)) == {"a": "loads"}


@pytest.mark.parametrize("line", ["-e ./project", "./project", "thing @ git+http://127.0.0.1:1/thing"])
def test_nothing_is_built(shop, env, line):
    (shop.folder / "project").mkdir()
    (shop.folder / "project/setup.py").write_text(f"open('{shop.folder}/ran', 'w')")
    (shop.folder / "requirements.txt").write_text(line)
    assert rules(shop.check("requirements.txt", env=env)) == ["source-only"]
    assert not (shop.folder / "ran").exists()


@pytest.mark.parametrize(("source", "expected"), [("b-2.0.tar.gz", ["source-only"]), ("a-1.tar.gz", [])])
def test_a_source_archive_among_wheels(shop, source, expected):
    pure(shop, "a-1")
    (shop.folder / source).write_bytes(b"")
    assert rules(shop.check(".")) == expected


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("requirements.txt", "a\nPASSWORD=hunter2\n", "line 2"),
        ("pylock.toml", 'lock-version = "2.0"', "newer"),
        ("uv.lock", "[[package]]\nname = ", "line 2"),
        (
            "pylock.toml",
            'lock-version="1"\n[[packages]]\nname="a"\nwheels=[{url="http://x/${A}/a.whl"}]',
            "variable",
        ),
    ],
)
def test_a_bad_file_is_an_error(shop, name, text, complaint):
    (shop.folder / name).write_text(text)
    done = shop.run("check", name)
    assert (done.returncode, complaint in done.stderr, "hunter2" in done.stderr) == (2, True, False)


def test_specifiers_agree_with_packaging(shop):
    versions = ["2.0", "2.0rc1", "2.0.dev1", "2.0.post1", "2.0+cpu", "2.0+cu121", "2.0.1", "1!1.0", "2.1a1"]
    bounds = ["2.0", "2.0rc1", "2.0.post0", "2.0.0", "2.1"]
    clauses = [sign + bound for sign in ("==", "!=", "<", "<=", ">", ">=", "~=") for bound in bounds]
    clauses += ["==2.0+cu121", "==2.0.*", "!=2.*", "===2.0"]
    # Older releases of packaging differ on what follows a pre-release or post-release of the same version.
    pairs = [
        (version, clause)
        for version, clause in itertools.product(versions, clauses)
        if not (clause in (">2.0rc1", ">2.0.post0") and ("+" in version or "post" in version))
        and clause != "<2.0.post0"
    ]
    wheels = [pure(shop, f"p{number}-{version}") for number, version in enumerate(versions)]
    wanted = {f"p{versions.index(version)}{clause}": (version, clause) for version, clause in pairs}
    app = pure(shop, "app-1", requires=wanted)
    result = shop.check(app, *wheels, "--python", f"3.{MINOR}")
    refused = {each["message"].split()[3].rstrip(",") for each in result["findings"]}
    assert refused == {
        text for text, (version, clause) in wanted.items() if not Specifier(clause).contains(version, True)
    }


def test_a_damaged_wheel_in_the_cache_is_fetched_again(shop, index, env):
    lock = pylock(shop, [index.add("a-1")], base=f"http://{index.host}/files")
    shop.check(lock, env=env)
    (cached,) = shop.folder.glob("home/.cache/hostfit/wheels/*/*")
    cached.write_bytes(cached.read_bytes()[:99])
    assert (rules(shop.check(lock, env=env)), len(index.fetched)) == ([], 2)


def test_pylock_as_pep_751_has_it(shop, env):
    wheel = pure(shop, "a-1")
    blob = wheel.rename(shop.folder / "blob")

    def check(top="", own="", *options, sha512=digest(blob, "sha512")):  # noqa: B008
        file = f'{{name = "{wheel.name}", path = "blob", hashes = {{sha512 = "{sha512}"}}}}'
        write(
            shop,
            {"pylock.toml": f'lock-version="1.0"\n{top}\n[[packages]]\nname="a"\n{own}\nwheels=[{file}]'},
        )
        report, status = shop.report("check", "pylock.toml", *options, env=env)
        return status if status == 2 else releases(report["results"][0]) + rules(report["results"][0])

    assert check() == ["a-1"]
    assert check(sha512="0" * 128) == 2
    assert check("""environments = ["os_name == 'nt'"]""") == ["install-refused"]
    assert check("""environments = ["os_name == 'nt'", "os_name == 'posix'"]""") == ["a-1"]
    assert check("", 'requires-python = ">=3.99"') == ["python-unsupported"]
    marker = """marker = "'My_Extra' in extras or 'web' in dependency_groups\""""
    assert check('extras = ["my-extra"]\ndefault-groups = ["we"]', marker) == []
    assert check('extras = ["my-extra"]', marker, "--extra", "my-extra") == ["a-1"]
    assert check('default-groups = ["web"]', marker) == ["a-1"]
    long = " or ".join(["(os_name == 'nt')"] * 2000)
    assert check("", f'marker = "{long}"') == []


@pytest.mark.parametrize(
    ("pythons", "fits"),
    [("^3.12", False), ("^3.9", True), ("~3.9", False), ("~3.10", True), ("3.12.*", False), ("3.10", True),
     (">= 3.8 < 3.10", False), ("3.8 || >=3.10", True), ("*", True)],
)  # fmt: skip
def test_poetrys_forms_of_a_python(shop, env, pythons, fits):
    write(shop, {"poetry.lock": f'[metadata]\nlock-version = "2.1"\npython-versions = "{pythons}"'})
    assert rules(shop.check("poetry.lock", "-t", "lambda:python3.10", env=env)) == (
        [] if fits else ["python-unsupported"]
    )


@pytest.mark.parametrize(
    ("tool", "expected"), [("poetry", "a-1-2-py3-none-any"), ("pdm", f"a-1-py3-none-{OLD}")]
)
def test_poetry_goes_by_the_build_number_first(shop, env, tool, expected):
    numbered = pure(shop, "a-1").rename(shop.folder / "a-1-2-py3-none-any.whl")
    files = ", ".join(f'{{file = "{each.name}"}}' for each in (numbered, pure(shop, "a-1", "", OLD)))
    head = (
        'lock-version = "2.1"'
        if tool == "poetry"
        else 'lock_version = "4.5"\nstrategy = ["inherit_metadata"]'
    )
    package = f'[[package]]\nname = "a"\nversion = "1"\ngroups = ["main", "default"]\nfiles = [{files}]'
    write(shop, {"any.lock": f"[metadata]\n{head}\n{package}"})
    assert taken(shop.check("any.lock", "--offline", "--find-links", ".", env=env)) == [f"{expected}.whl"]


def test_pdm_lock(shop, index, env):
    text = (
        '[metadata]\nlock_version = "4.5.0"\nstrategy = ["inherit_metadata"]\ngroups = ["default", "test"]\n'
    )
    for name, group, marker in [("a", "default", ""), ("b", "test", ""), ("c", "default", "os_name == 'nt'")]:
        wheel = index.add(f"{name}-1")
        text += f'[[package]]\nname = "{name}"\nversion = "1"\ngroups = ["{group}"]\nmarker = "{marker}"\n'
        text += f'files = [{{file = "{wheel.name}", hash = "sha256:{digest(wheel)}"}}]\n'
    write(shop, {"pdm.lock": text})
    assert releases(shop.check("pdm.lock", env=env)) == ["a-1"]
    assert releases(shop.check("pdm.lock", "--group", "test", env=env)) == ["a-1", "b-1"]


def test_pipfile_lock(shop, index, other_index, env):
    def entry(wheel, **more):
        return {"version": "==1", "hashes": [f"sha256:{digest(wheel)}"], **more}

    index.add("b-1", "stranger = True")
    sources = [{"name": "main", "url": index.url}, {"name": "own", "url": "${OWN}"}]
    lock = {
        "_meta": {"pipfile-spec": 6, "requires": {"python_version": "3.10"}, "sources": sources},
        "default": {
            "a": entry(index.add("a-1", requires=["b"])),
            "b": entry(other_index.add("b-1"), index="own"),
        },
        "develop": {"c": entry(index.add("c-1"))},
    }
    write(shop, {"Pipfile.lock": json.dumps(lock)})
    result = shop.check("Pipfile.lock", "-t", "debian:12", env=env | {"OWN": other_index.url})
    assert (releases(result), result["target"]["python"], rules(result)) == (["a-1", "b-1"], "3.10", [])


def test_what_a_lock_leaves_out_is_absent(shop, env):
    lock = pylock(shop, [pure(shop, "a-1", "import b", requires=["b"])])
    assert shop.check(lock, env=env)["verdict"] == "fails"
