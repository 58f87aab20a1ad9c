"""Requirements and lock files as input. pip fetches, from a folder or from an index on loopback."""

import functools
import hashlib
import http.server
import itertools
import subprocess
import threading

import pytest
from packaging.specifiers import Specifier

from workshop import CLEAN_ENVIRONMENT, MACHINE, MINOR, finding, rules

OLD, NEW = f"manylinux_2_17_{MACHINE}", f"manylinux_2_34_{MACHINE}"


@pytest.fixture
def cache(shop):
    return {"XDG_CACHE_HOME": str(shop.folder / "cache")}


@pytest.fixture
def index(shop):
    """Serves the workshop's folder, and notes each wheel that is asked for."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *ignored):
            if self.path.endswith(".whl"):
                server.fetched.append(self.path)

    handler = functools.partial(Handler, directory=shop.folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.fetched = []
        server.url = f"http://user:hunter2@127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def pure(shop, name, source="", platform="any", **options):
    module = name.partition("-")[0]
    return shop.wheel({f"{module}/__init__.py": source}, name, tag=f"py3-none-{platform}", **options)


def digest(wheel):
    return hashlib.sha256(wheel.read_bytes()).hexdigest()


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


def test_each_target_gets_the_wheel_that_pip_takes(shop, cache):
    lock = pylock(shop, [pure(shop, "a-1", "import absent", OLD), pure(shop, "a-1", "", NEW)])
    for tags, target in [([OLD], "centos:7"), ([NEW, OLD], "debian:12")]:
        platforms = [f"--platform={tag}" for tag in tags]
        command = ["pip", "download", "-q", "--no-index", "--no-deps", "-f.", "-d", tags[0], *platforms, "a"]
        subprocess.run(command, cwd=shop.folder, env=CLEAN_ENVIRONMENT, check=True)
        site = shop.unpack(*(shop.folder / tags[0]).iterdir(), site=f"site-{tags[0]}")
        expected = "fails" if shop.really("import a", site) else "loads"
        assert verdicts(shop.check(lock, "-t", target, env=cache)) == {"a": expected}


def test_a_wheel_is_fetched_once_and_no_password_is_shown(shop, index, cache):
    wheel = pure(shop, "a-1")
    lock = pylock(shop, [wheel], base=index.url)
    command = [shop.hostfit, "check", lock, "-t", "debian:12", "-t", "rhel:8"]
    runs = [subprocess.Popen(command, cwd=shop.folder, env=CLEAN_ENVIRONMENT | cache) for _ in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    assert shop.check(lock, "--offline", env=cache)["verdict"] == "loads"
    assert index.fetched == [f"/{wheel.name}"]

    absent = pure(shop, "b-1")
    lock = pylock(shop, [absent], base=index.url)
    absent.unlink()
    failed = shop.run("check", lock, env=cache)
    assert failed.returncode == 2
    assert "404" in failed.stderr
    assert "hunter2" not in failed.stdout + failed.stderr


def test_a_wrong_hash_is_refused(shop, cache):
    lock = pylock(shop, [pure(shop, "a-1")])
    pure(shop, "a-1", "changed = True")
    done = shop.run("check", lock, env=cache)
    assert (done.returncode, "SHA-256" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("extra", "rule"),
    [("", "wheel-missing"), ('sdist = {url = "http://127.0.0.1:1/a.tar.gz"}', "source-only")],
)
def test_no_wheel_for_the_host_needs_no_download(shop, index, cache, extra, rule):
    lock = pylock(shop, [pure(shop, "a-1", "", NEW)], base=index.url, extra=extra)
    assert "2.34" in finding(shop.check(lock, "-t", "centos:7", env=cache), rule)["cause"]
    assert index.fetched == []


def test_uv_lock_is_walked_from_the_project(shop, cache):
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
    assert verdicts(shop.check("uv.lock", env=cache)) == {"a": "loads", "b": "loads"}


def test_poetry_lock(shop, cache):
    text = ""
    for name, group in [("a", "main"), ("tool", "dev")]:
        wheel = pure(shop, f"{name}-1")
        text += f'[[package]]\nname = "{name}"\nversion = "1"\ngroups = ["{group}"]\n'
        text += f'files = [{{file = "{wheel.name}", hash = "sha256:{digest(wheel)}"}}]\n'
    (shop.folder / "poetry.lock").write_text(text + '[metadata]\nlock-version = "2.1"\n')
    assert verdicts(shop.check("poetry.lock", "--offline", "--find-links", ".", env=cache)) == {"a": "loads"}


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_requirements_as_people_write_them(shop, cache, encoding, newline):
    wheel = pure(shop, "a-1", metadata=["Requires-Dist: b"])
    for name in ("a-2", "b-1", "b-2", "c-1"):
        pure(shop, name)
    (shop.folder / "constraints.txt").write_text("b<2\n")
    (shop.folder / "base.txt").write_text("-r requirements.txt\nc ; sys_platform == 'win32'\n")
    lines = [
        "# ours",
        "-r base.txt",
        "-cconstraints.txt",
        "",
        "A==1 \\",
        f" --hash=sha256:{digest(wheel)} # why",
    ]
    (shop.folder / "requirements.txt").write_bytes(newline.join(lines).encode(encoding))
    result = shop.check("requirements.txt", "--offline", "--find-links", ".", env=cache)
    assert [(each["name"], each["version"]) for each in result["packages"]] == [("a", "1"), ("b", "1")]


@pytest.mark.parametrize("line", ["-e ./project", "./project", "thing @ git+http://127.0.0.1:1/thing"])
def test_nothing_is_built(shop, cache, line):
    (shop.folder / "project").mkdir()
    (shop.folder / "project/setup.py").write_text(f"open('{shop.folder}/ran', 'w')")
    (shop.folder / "requirements.txt").write_text(line)
    assert rules(shop.check("requirements.txt", env=cache)) == ["source-only"]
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


def test_without_a_fetcher_it_says_how_to_get_one(shop, cache):
    (shop.folder / "requirements.txt").write_text("a")
    assert "python3-pip" in shop.run("check", "requirements.txt", env=cache | {"PATH": "/absent"}).stderr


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
    app = pure(shop, "app-1", metadata=[f"Requires-Dist: {each}" for each in wanted])
    result = shop.check(app, *wheels, "--python", f"3.{MINOR}")
    refused = {each["message"].split()[3].rstrip(",") for each in result["findings"]}
    assert refused == {
        text for text, (version, clause) in wanted.items() if not Specifier(clause).contains(version, True)
    }


def test_requirements_that_conflict_are_unknown(shop, cache):
    pure(shop, "a-1", metadata=["Requires-Dist: b==2"])
    pure(shop, "b-1")
    (shop.folder / "requirements.txt").write_text("a\nb")
    result = shop.check("requirements.txt", "--offline", "--find-links", ".", env=cache)
    assert (result["verdict"], rules(result)) == ("unknown", ["requirements-unresolved"])
