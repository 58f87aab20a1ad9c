"""A conda channel that is made here. micromamba is the judge of what is installed from it."""

import contextlib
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
from workshop import MACHINE, MINOR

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


@contextlib.contextmanager
def served_channel(shop):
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


def program(shop, *flags):
    command = ["gcc", "-xc", "-", "-xnone", "-o", "app", "-Wl,--no-as-needed", *flags]
    subprocess.run(command, input="int main(void) { return 0; }", text=True, cwd=shop.folder, check=True)
    return (shop.folder / "app").read_bytes()
