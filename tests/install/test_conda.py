"""Conda environments before they are installed. Channels are made here, and micromamba is the judge."""

import functools
import hashlib
import http.server
import json
import shutil
import subprocess
import threading
from pathlib import Path

import pytest

import package_writer
from workshop import MACHINE, MINOR, finding, rules

SUBDIR = "linux-64" if MACHINE == "x86_64" else f"linux-{MACHINE}"
SITE = f"lib/python3.{MINOR}/site-packages"
PLACEHOLDER = "/opt/anaconda1anaconda2anaconda3"
TOKEN, PASSWORD = "tk-01234567-89ab-cdef-0123-456789abcdef", "hunter2"

needs_micromamba = pytest.mark.skipif(not shutil.which("micromamba"), reason="micromamba is not installed")
on_x86 = pytest.mark.skipif(MACHINE != "x86_64", reason="it names x86-64 CPUs")


class Channel:
    """A folder, served on loopback, and the settings with which hostfit and the real tools are run."""

    def __init__(self, shop):
        self.shop = shop
        self.folder = shop.folder / "served/channel"
        self.records = {SUBDIR: {}, "noarch": {}}
        self.fetched = []
        self.url = ""
        self.env = {"HOME": str(shop.folder / "home")}
        (shop.folder / "home").mkdir()
        (shop.folder / "project").mkdir()
        self.use("micromamba")

    def use(self, program):
        """Makes it the only one of the two on PATH."""
        folder = self.shop.folder / "home" / f"with-{program}"
        folder.mkdir(exist_ok=True)
        if (found := shutil.which(program)) and not (folder / program).exists():
            (folder / program).symlink_to(found)
        self.env["PATH"] = f"{folder}:/usr/bin:/bin"

    def add(self, name, files=None, depends=(), form="conda", **fields):
        fields = {"subdir": SUBDIR} | fields
        made = package_writer.conda(self.shop.folder, name, files or {}, depends, form, **fields)
        path = self.folder / fields["subdir"] / made.name
        path.parent.mkdir(parents=True, exist_ok=True)
        made.rename(path)
        record = json.loads((self.shop.folder / f"{name}-conda/info/index.json").read_text())
        record |= {"md5": digest(path, "md5"), "sha256": digest(path), "size": path.stat().st_size}
        self.records[fields["subdir"]][path.name] = record
        for subdir, records in self.records.items():
            index = {
                key: {file: each for file, each in records.items() if file.endswith(end)}
                for key, end in (("packages", ".bz2"), ("packages.conda", ".conda"))
            }
            (self.folder / subdir).mkdir(exist_ok=True)
            (self.folder / subdir / "repodata.json").write_text(
                json.dumps(index | {"info": {"subdir": subdir}})
            )
        return path

    def module(self, name, source="", depends=(), version="1", **fields):
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        files = {f"{name}.py": source, f"{name}-{version}.dist-info/METADATA": metadata}
        files[f"{name}-{version}.dist-info/RECORD"] = "".join(f"{file},,\n" for file in files)
        placed = {f"{SITE}/{file}": text.encode() for file, text in files.items()}
        return self.add(name, placed, depends, version=version, **fields)

    def python(self):
        return [self.add("python", version=f"3.{MINOR}.2"), self.add("pip", depends=["python"])]

    def link(self, path):
        return f"{self.url}/{path.relative_to(self.folder)}"

    def write(self, name, text):
        (self.shop.folder / "project" / name).write_text(text, newline="")
        return f"project/{name}"

    def environment(self, *dependencies, more=""):
        listed = "".join(f"  - {each}\n" for each in dependencies)
        return self.write(
            "environment.yml", f"channels: ['{self.url}', nodefaults]\ndependencies:\n{listed}{more}"
        )

    def explicit(self, *lines):
        return self.write(
            "explicit.txt", "# platform: any\n@EXPLICIT\n" + "".join(f"{line}\n" for line in lines)
        )

    def check(self, *arguments, **variables):
        return self.shop.check(*arguments, env=self.env | variables)

    def error(self, *arguments, **variables):
        done = self.shop.run("check", *arguments, env=self.env | variables)
        assert done.returncode == 2, done.stdout
        return " ".join((done.stdout + done.stderr).split())

    def create(self, file, **variables):
        """Really creates it, and gives each package's version. Nothing when micromamba refuses."""
        prefix, home = self.shop.folder / "real", self.shop.folder / "real-home"
        shutil.rmtree(prefix, ignore_errors=True)
        home.mkdir(exist_ok=True)
        command = [shutil.which("micromamba"), "create", "-qy", "--no-pyc", "-p", prefix, "-f", file]
        env = self.env | {"HOME": str(home)} | variables
        if subprocess.run(command, env=env, cwd=self.shop.folder, capture_output=True).returncode != 0:
            return None
        return dict(record.name.rsplit("-", 2)[:2] for record in prefix.glob("conda-meta/*.json"))


def digest(path, algorithm="sha256"):
    return hashlib.new(algorithm, path.read_bytes()).hexdigest()


def versions(result):
    return {each["name"]: each["version"] for each in result["packages"]}


@pytest.fixture
def channel(shop):
    made = Channel(shop)

    class Handler(http.server.SimpleHTTPRequestHandler):
        def translate_path(self, path):
            return super().translate_path(path.replace(f"/t/{TOKEN}/channel", "/channel"))

        def send_head(self):
            if "private" in self.path and (TOKEN not in self.path or "Authorization" not in self.headers):
                return self.send_error(401)
            self.path = self.path.replace("/private", "")
            return super().send_head()

        def log_message(self, *ignored):
            if self.path.endswith((".conda", ".bz2", ".whl")):
                made.fetched.append(Path(self.path).name)

    handler = functools.partial(Handler, directory=made.folder.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        made.url = f"http://127.0.0.1:{server.server_port}/channel"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield made
        server.shutdown()


@pytest.fixture(params=["micromamba", "conda"])
def solver(request, channel):
    if not shutil.which(request.param):
        pytest.skip(f"{request.param} is not installed")
    channel.use(request.param)


def program(shop, *flags):
    command = ["gcc", "-xc", "-", "-xnone", "-o", "app", "-Wl,--no-as-needed", *flags]
    subprocess.run(command, input="int main(void) { return 0; }", text=True, cwd=shop.folder, check=True)
    return (shop.folder / "app").read_bytes()


@needs_micromamba
@pytest.mark.parametrize("listed_in", ["paths.json", "has_prefix", "nothing"])
def test_the_prefix_replaces_the_placeholder_in_a_binary(shop, channel, listed_in):
    old = "/opt/build" + "_placehold" * 24
    library = shop.library("libx.so.1")
    files = {
        "bin/app": program(shop, library, f"-Wl,-rpath,{old}/lib:{old}/private"),
        "private/libx.so.1": library.read_bytes(),
    }
    if listed_in == "paths.json":
        paths = [
            {
                "_path": name,
                "path_type": "hardlink",
                "size_in_bytes": len(data),
                "sha256": hashlib.sha256(data).hexdigest(),
            }
            for name, data in files.items()
        ]
        paths[0] |= {"prefix_placeholder": old, "file_mode": "binary"}
        files["info/paths.json"] = json.dumps({"paths_version": 1, "paths": paths}).encode()
    elif listed_in == "has_prefix":
        files["info/has_prefix"] = f"{old} binary bin/app\n".encode()
    package = channel.add("app", files)
    assert channel.create(channel.explicit(package.as_uri()))
    starts = subprocess.run(shop.folder / "real/bin/app", capture_output=True).returncode == 0
    assert starts == (listed_in != "nothing")
    assert shop.check(package)["verdict"] == ("loads" if starts else "fails")
    # The prefix may be one that is there already.
    package_writer.lay_out(shop.folder / "prefix", {"conda-meta/history": b"", f"{SITE}/a.py": b""})
    assert shop.check(package, "prefix")["verdict"] == ("loads" if starts else "fails")


@pytest.mark.parametrize("is_listed", [True, False])
def test_the_prefix_replaces_the_placeholder_in_a_text(shop, channel, is_listed):
    source = f"import ctypes\nctypes.CDLL('{PLACEHOLDER}/share/libx.so')".encode()
    files = {
        "site-packages/a b.py": source,
        "site-packages/a.py": source,
        "share/libx.so": shop.library("libx.so"),
    }
    files["info/has_prefix"] = b'"site-packages/a b.py"\n' + (b"site-packages/a.py\n" if is_listed else b"")
    result = shop.check(channel.add("a", files), "--import", "a")
    assert result["verdict"] == ("loads" if is_listed else "fails")


@pytest.mark.parametrize("is_there", [True, False])
def test_condas_python_finds_libraries_in_its_prefix(shop, channel, root, is_there):
    source = "import ctypes.util\nif not ctypes.util.find_library('x'):\n    raise OSError('no x')"
    shutil.copy(shop.library("libffi.so.8"), root / "usr/lib")
    packages = [
        channel.module("a", source),
        channel.add("x", {"lib/libx.so" if is_there else "lib/liby.so": shop.library("libx.so")}),
    ]
    assert shop.check(*packages, "-t", root, "--import", "a")["verdict"] == ("loads" if is_there else "fails")


@needs_micromamba
@on_x86
@pytest.mark.parametrize(
    ("need", "variable", "enough", "too_little"),
    [
        ("__glibc >=2.28", "GLIBC", ("rhel:8", "2.28"), ("centos:7", "2.17")),
        ("__cuda >=12.1", "CUDA", ("rhel:8,driver=535", "12.2"), ("rhel:8,driver=525", "12.0")),
        (
            "__archspec 1 ^x86_64_v[34]$",
            "ARCHSPEC",
            ("rhel:8,cpu=haswell", "x86_64_v3"),
            ("rhel:8,cpu=nehalem", "x86_64_v2"),
        ),
    ],
)
def test_it_is_solved_for_the_target(channel, need, variable, enough, too_little):
    channel.module("a", version="1")
    channel.module("a", depends=[need], version="2")
    variable = f"CONDA_OVERRIDE_{variable}"
    for (target, value), other, expected in ((enough, too_little, "2"), (too_little, enough, "1")):
        file = channel.environment("a")
        # This machine's own setting must not count.
        result = channel.check(file, "-t", target, **{variable: other[1]})
        assert versions(result) == channel.create(file, **{variable: value}) == {"a": expected}
    file = channel.environment("a=2")
    assert channel.create(file, **{variable: too_little[1]}) is None
    found = finding(channel.check(file, "-t", too_little[0]), "environment-unsolvable")
    assert (found["stage"], found["severity"]) == ("install", "error")
    assert too_little[1] in found["message"]
    assert " and " not in found["message"]
    assert need.split()[0] in found["cause"]


@needs_micromamba
@on_x86
def test_what_the_target_does_not_tell_is_no_failure(channel):
    channel.module("gpu", depends=["__cuda"])
    channel.module("fast", depends=["__archspec 1 x86_64_v4"])
    result = channel.check(channel.environment("gpu"), "-t", "rhel:8")
    assert result["verdict"] == "loads"
    assert "NVIDIA driver" in str(result["assumptions"])
    assert channel.check(channel.environment("fast"), "-t", "rhel:8")["verdict"] == "unknown"
    result = channel.check(channel.environment("gpu"), "-t", "rhel:8/aarch64")
    assert "linux-aarch64" in finding(result, "environment-unsolvable")["message"]


def test_a_solvers_own_error_is_no_verdict(channel, solver):
    channel.module("a")
    assert "mistyped" in channel.error(channel.environment("mistyped"), "-t", "rhel:8/" + MACHINE)
    channel.url += "-absent"
    assert "channel-absent" in channel.error(channel.environment("a"), "-t", "rhel:8/" + MACHINE)


def test_without_a_solver_it_says_how_to_get_one(channel):
    package = channel.module("a")
    channel.env["PATH"] = "/absent"
    assert "install Miniforge" in channel.error(channel.environment("a"))
    assert channel.check(channel.explicit(package))["verdict"] == "loads"


@pytest.mark.parametrize("form", ["environment", "explicit"])
def test_nothing_is_linked_and_no_script_runs(shop, channel, solver, form):
    script = f"touch {shop.folder}/marker\n".encode()
    names = (
        "bin/.a-pre-link.sh",
        "bin/.a-post-link.sh",
        "etc/conda/activate.d/a.sh",
        "bin/python",
        "bin/pip",
    )
    package = channel.add("a", dict.fromkeys(names, script) | {f"{SITE}/a.py": b""}, form="tar.bz2")
    file = channel.environment("a") if form == "environment" else channel.explicit(channel.link(package))
    # A project may bring programs of these names, too.
    planted = package_writer.lay_out(
        shop.folder / "project/bin", dict.fromkeys(("micromamba", "conda"), b"#!/bin/sh\n" + script)
    )
    assert channel.check(file, PATH=f"{planted}:{channel.env['PATH']}")["verdict"] == "loads"
    assert channel.fetched == [package.name]
    assert not (shop.folder / "marker").exists()
    assert not list((shop.folder / "home").rglob("conda-meta"))
    if shutil.which("micromamba"):
        channel.create(file)
        assert (shop.folder / "marker").exists()


def test_packages_are_cached_and_offline_needs_no_channel(channel, solver):
    channel.module("a", "import b", ["b"])
    channel.module("b", version="1!2", form="tar.bz2")
    file = channel.environment("a")
    assert "--offline" in channel.error(file, "--offline")
    online = channel.check(file)
    assert (online["verdict"], len(channel.fetched)) == ("loads", 2)
    assert channel.check(file) == online
    shutil.rmtree(channel.folder)
    assert channel.check(file, "--offline") == online
    assert len(channel.fetched) == 2


@needs_micromamba
def test_find_links_stands_in_for_the_channels(channel):
    first = channel.module("a", "import b", ["b"])
    second = channel.module("b", form="tar.bz2")
    options = ["--offline", "--find-links", first.parent]
    assert versions(channel.check(channel.environment("conda-forge::a"), *options)) == {"a": "1", "b": "1"}
    file = channel.explicit(*(f"{channel.link(each)}#{digest(each)}" for each in (first, second)))
    assert channel.check(file, *options)["verdict"] == "loads"
    assert first.name in channel.error(file, "--offline")
    assert channel.fetched == []


@pytest.mark.parametrize(("algorithm", "mark"), [("md5", ""), ("sha256", ""), ("sha256", "sha256:")])
@pytest.mark.parametrize("place", ["beside", pytest.param("remote", marks=needs_micromamba)])
def test_the_hashes_of_a_lock_are_verified(shop, channel, algorithm, mark, place):
    package = channel.module("a")
    if place == "beside":
        shutil.copy(package, shop.folder / "project")
    right = digest(package, algorithm)
    assert package.name in channel.error(channel.explicit(f"{channel.link(package)}#{mark}{right[::-1]}"))
    assert channel.check(channel.explicit(f"{channel.link(package)}#{mark}{right}"))["verdict"] == "loads"
    assert bool(channel.fetched) == (place == "remote")


@needs_micromamba
def test_the_hashes_of_a_channel_are_verified(channel):
    package = channel.module("a")
    package.write_bytes(package.read_bytes().replace(b'format_version": 2', b'format_version":2 '))
    assert package.name in channel.error(channel.environment("a"))


@pytest.mark.parametrize("form", ["environment", "explicit"])
def test_no_secret_is_shown_or_kept(shop, channel, solver, form):
    package = channel.module("a", "import absent")
    channel.url = channel.url.replace("//", f"//user:{PASSWORD}@").replace(
        "/channel", "/private/t/$TOKEN/channel"
    )
    file = channel.environment("a") if form == "environment" else channel.explicit(channel.link(package))
    said = json.dumps(result := channel.check(file, TOKEN=TOKEN))
    assert rules(result) == ["module-missing"]
    channel.url = channel.url.replace("$TOKEN", TOKEN) + "-absent"
    file = channel.environment("a") if form == "environment" else channel.explicit(channel.link(package))
    said += channel.error(file)
    kept = [path for path in (shop.folder / "home").rglob("*") if not path.is_symlink()]
    said += "".join(str(path) + (path.read_text("latin-1") if path.is_file() else "") for path in kept)
    assert TOKEN not in said
    assert PASSWORD not in said


@needs_micromamba
def test_the_pip_part_goes_on_top_of_what_conda_installs(shop, channel):
    channel.python()
    channel.module("base", version="1")
    wheels = shop.folder / "project/wheels"
    wheels.mkdir()
    for name, requires in (("base-2", []), ("top-1", ["base"]), ("newer-1", ["base>=2"])):
        wheel = shop.wheel(
            {f"{name[:-2]}.py": "import base"},
            name,
            tag="py3-none-any",
            metadata=[f"Requires-Dist: {each}" for each in requires],
        )
        wheel.rename(wheels / wheel.name)
    for asked, base in (("top", "1"), ("newer", "2")):
        file = channel.environment("base", f"pip: [--no-index, --find-links wheels, {asked}]")
        result = channel.check(file, "-t", "debian:12")
        assert (result["verdict"], versions(result)) == ("loads", {asked: "1", "base": base})


@needs_micromamba
def test_selectors_variables_and_urls_of_an_environment(shop, channel):
    package = channel.module(
        "a", "import os\nif os.environ.get('PYTHONOPTIMIZE') != '3.10':\n    raise OSError"
    )
    channel.module("a", "raise OSError", version="2")
    channel.module("b")
    dependencies = (channel.link(package), "sel(linux): b", "sel(win): absent")
    result = channel.check(channel.environment(*dependencies, more="variables: {PYTHONOPTIMIZE: 3.10}"))
    assert (result["verdict"], versions(result)) == ("loads", {"a": "1", "b": "1"})


@needs_micromamba
def test_the_variables_of_an_environment_are_set(shop, channel, root):
    library = shop.library("root/opt/lib/libx.so")
    channel.add("app", {"bin/app": program(shop, library)})
    for more, verdict in (("", "fails"), ("variables: {LD_LIBRARY_PATH: /opt/lib}", "loads")):
        assert channel.check(channel.environment("app", more=more), "-t", root)["verdict"] == verdict


def test_an_environment_is_closed_and_a_lone_package_is_not(shop, channel, root):
    needing = channel.add("app", {"bin/app": program(shop, shop.library("libx.so"))}, ["x"])
    importing = channel.module("a", "import b", ["b"])
    for package, rule in ((needing, "library-missing"), (importing, "module-missing")):
        assert shop.check(package, "-t", root)["verdict"] == "unknown"
        result = channel.check(channel.explicit(package), "-t", root)
        assert (result["verdict"], rules(result)) == ("fails", [rule])


def test_a_dependency_may_lack_a_library_but_not_be_too_new(shop, channel, root):
    lacking = {"bin/app": program(shop, shop.library("libx.so"))}
    newer = shop.library("new/libm.so.6", "int f(void) { return 0; }", versions="GLIBC_2.999 { f; };")
    too_new = {"lib/libnew.so": shop.library("libnew.so", "int f(void); int g(void) { return f(); }", newer)}
    top = channel.add("top", {"bin/top": program(shop)}, ["below"])
    for files, verdict, rule in (
        (lacking, "loads", "library-missing"),
        (too_new, "fails", "version-missing"),
    ):
        result = channel.check(channel.explicit(top, channel.add("below", files)), "-t", root)
        assert (result["verdict"], rules(result)) == (verdict, [rule])
    # What only the interpreter requires is judged when the standard library loads it.
    packages = [channel.module("a", depends=["python"]), channel.add("below", lacking)]
    file = channel.explicit(*packages, channel.add("python", depends=["below"], version=f"3.{MINOR}.2"))
    assert rules(channel.check(file, "-t", root)) == []
    assert channel.check(channel.explicit(top), "-t", root)["target"]["python"] is None
    if shutil.which("micromamba"):
        assert channel.check(channel.environment("top", "below"), "-t", root)["verdict"] == "fails"


def conda_lock(channel, categories, platform=SUBDIR):
    text = f"version: 1\nmetadata:\n  platforms: [{platform}, osx-arm64]\npackage:\n"
    for category, paths in categories.items():
        for path in paths:
            name, version = path.name.split("-")[:2]
            manager = "pip" if path.suffix == ".whl" else "conda"
            text += (
                f"- name: {name}\n  version: '{version}'\n  manager: {manager}\n"
                f"  platform: {platform}\n  dependencies: {{}}\n  url: {path.as_uri()}\n"
                f"  hash: {{sha256: '{digest(path)}'}}\n  category: {category}\n  optional: false\n"
            )
    return channel.write("conda-lock.yml", text)


def pixi_lock(channel, environments, platform=SUBDIR, version=6):
    text, records = f"version: {version}\nenvironments:\n", {}
    for environment, paths in environments.items():
        text += f"  {environment}:\n    packages:\n      {platform}:\n"
        for path in paths:
            kind = "pypi" if path.suffix == ".whl" else "conda"
            text += f"      - {kind}: {path.as_uri()}\n"
            name, release = path.name.split("-")[:2]
            depends = channel.records[SUBDIR].get(path.name, {}).get("depends", [])
            records[path] = f"- {kind}: " if version >= 6 else f"- kind: {kind}\n  url: "
            records[path] += f"{path.as_uri()}\n  name: {name}\n  version: '{release}'\n"
            records[path] += f"  sha256: {digest(path)}\n  depends: {depends}\n"
    return channel.write("pixi.lock", text + "packages:\n" + "".join(records.values()))


LOCKS = {
    "conda-lock": lambda channel, main, dev, **options: conda_lock(
        channel, {"main": main, "dev": dev}, **options
    ),
    "pixi 5": lambda channel, main, dev, **options: pixi_lock(
        channel, {"default": main, "dev": main + dev}, version=5, **options
    ),
    "pixi 6": lambda channel, main, dev, **options: pixi_lock(
        channel, {"default": main, "dev": main + dev}, **options
    ),
}


@pytest.mark.parametrize("kind", LOCKS)
def test_a_lock_gives_its_main_group_with_its_wheels(shop, channel, kind):
    main = [
        *channel.python(),
        channel.module("a", "import b"),
        shop.wheel({"b.py": ""}, "b-2", tag="py3-none-any"),
    ]
    file = LOCKS[kind](channel, main, [channel.module("tool", "import absent")])
    result = channel.check(file)
    assert (result["verdict"], versions(result)) == ("loads", {"a": "1", "b": "2"})
    assert "dev" in shop.run("check", file, env=channel.env).stdout
    assert rules(channel.check(file, "--group", "dev")) == ["module-missing"]
    assert "dev" in channel.error(file, "--group", "deb")

    path = shop.folder / file
    text = path.read_text().replace("\n", "\r\n")
    for encoding in ("utf-8-sig", "utf-16"):
        path.write_text(text, encoding, newline="")
        assert channel.check(file) == result
    main[2].write_bytes(main[2].read_bytes() + b"\0")
    assert "SHA-256" in channel.error(file)


@pytest.mark.parametrize("kind", [*LOCKS, "explicit"])
def test_a_lock_for_another_platform_fails_at_install(channel, kind):
    package = channel.module("a")
    if kind == "explicit":
        file = channel.explicit(channel.link(package).replace(SUBDIR, "osx-64"))
    else:
        file = LOCKS[kind](channel, [package], [], platform="osx-64")
    found = finding(channel.check(file), "install-refused")
    assert (found["stage"], channel.fetched) == ("install", [])
    assert "osx-64" in found["cause"]


def test_only_pixi_refuses_a_lock_for_its_glibc(channel):
    package = channel.module("a", depends=["__glibc >=2.28,<3.0.a0"])
    old, new = f"centos:7/{MACHINE}", f"rhel:8/{MACHINE}"
    file = pixi_lock(channel, {"default": [package]})
    assert finding(channel.check(file, "-t", old), "install-refused")["stage"] == "install"
    assert rules(channel.check(file, "-t", new)) == []
    file = channel.explicit(package.as_uri())
    result = channel.check(file, "-t", old)
    assert (result["verdict"], finding(result, "package-refused")["severity"]) == ("loads", "warning")
    if shutil.which("micromamba"):
        assert channel.create(file, CONDA_OVERRIDE_GLIBC="2.17") == {"a": "1"}


def test_pixi_takes_the_first_platform_that_the_target_meets(channel):
    gpu, cpu = channel.module("a", version="2"), channel.module("a", "import own", version="1")
    file = channel.write(
        "pixi.lock",
        f"version: 7\nplatforms:\n- {{name: gpu, subdir: {SUBDIR}, virtual-packages: [__cuda=12]}}\n"
        f"- name: {SUBDIR}\nenvironments:\n  default:\n    packages:\n      gpu: [conda: {gpu}]\n"
        f"      {SUBDIR}: [conda: {cpu}, conda_source: 'own[0a] @ .']\n"
        f"packages: [conda: {gpu}, conda: {cpu}]\n",
    )
    result = channel.check(file, "-t", f"rhel:8/{MACHINE},driver=535")
    assert (versions(result), rules(result)) == ({"a": "2"}, [])
    result = channel.check(file, "-t", f"rhel:8/{MACHINE},driver=470")
    # What is yet to be built may bring the module.
    assert (versions(result)["a"], result["verdict"]) == ("1", "unknown")
    assert "source-only" in rules(result)


def test_a_project_in_a_pixi_lock_is_never_built(shop, channel):
    package = channel.module("a")
    package_writer.lay_out(
        shop.folder / "project/own", {"setup.py": f"open('{shop.folder}/marker', 'w')".encode()}
    )
    file = channel.write(
        "pixi.lock",
        "version: 6\n"
        f"environments: {{default: {{packages: {{{SUBDIR}: [conda: {package}, pypi: ./own]}}}}}}\n"
        f"packages: [conda: {package}, {{pypi: ./own, name: own}}]\n",
    )
    result = channel.check(file)
    assert (result["verdict"], rules(result)) == ("unknown", ["source-only"])
    assert not (shop.folder / "marker").exists()


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}x]\n" for n in range(9))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("dependencies:\n  - a\n - b\n", "line 3: this is not YAML"),
        ("dependencies: []\n", "nothing to check"),
        ("dependencies: a\n", "line 1: a list is expected"),
        ("dependencies:\n- --prefix=/x\n", "line 2: this is not a conda package"),
        ("dependencies:\n- a-1-0.conda\n", "line 2: this is not a conda package"),
        ("dependencies:\n- npm: [a]\n", 'only "pip"'),
        ("channels: [--offline]\ndependencies: [a]\n", "is not a channel"),
        ("channels: ['gopher://a.test/b']\ndependencies: [a]\n", "is not a channel"),
        ("dependencies: " + "[" * 100 + "]" * 100, "nested over 32 deep"),
        ("dependencies: &a [*a]", "no anchor"),
        pytest.param(LAUGHS + "dependencies: *a9", "with its aliases", id="aliases"),
        ("version: 99\nenvironments: {}\n", "version 99"),
        (
            "version: 6\nenvironments: {default: {packages: {linux-64: [conda: a-1-0.conda]}}}\n",
            "does not describe",
        ),
        ("metadata: {}\npackage: [{platform: linux-64, manager: conda}]\n", '"url" is missing'),
        ("@EXPLICIT\nhttps://a.test/..%2f.-1-0.conda\n", "not a conda package"),
        ("@EXPLICIT\na-1-0.conda#0f\n", "hexadecimal digits"),
        ("@EXPLICIT\n", "nothing to check"),
    ],
)
def test_a_damaged_file_is_refused_in_words(channel, text, words):
    channel.env["PATH"] = "/absent"
    assert words in channel.error(channel.write("file", text))


def test_aliases_and_merges_are_followed(channel):
    package = channel.module("a")
    text = f"version: 6\nx: &x {{packages: {{{SUBDIR}: &list [conda: {package}]}}}}\n"
    file = channel.write("pixi.lock", text + "environments: {default: {<<: *x}}\npackages: *list\n")
    assert versions(channel.check(file)) == {"a": "1"}


@needs_micromamba
def test_every_command_takes_an_environment(shop, channel, root):
    library = shop.library("libown.so", "", shop.library("away/libGL.so.1"), "-Wl,-rpath,$ORIGIN")
    package = channel.add("own", {"lib/libown.so": library})
    channel.module("a")
    file = channel.environment("own")
    (step,) = shop.report("fix", file, "-t", root, env=channel.env)[0]["steps"]
    assert step["command"] == "conda install -y -c conda-forge libgl"
    assert "depend on the target" in shop.run("inspect", file, env=channel.env).stderr
    assert "libGL.so.1" in shop.run("inspect", channel.explicit(package)).stdout
    assert shop.run("gate", "--init", channel.environment("a"), env=channel.env).returncode == 0
    assert shop.run("gate", file, env=channel.env).returncode == 0
    (shop.folder / "hostfit.toml").write_text(f'targets = "{root}"')
    assert shop.run("gate", channel.environment("own"), env=channel.env).returncode == 1
