"""A package index on loopback, and what the real installers take from it."""

import base64
import hashlib
import http.server
import io
import json
import subprocess
import sys
import tarfile
import threading

from workshop import MACHINE

OLD, NEW = f"manylinux_2_17_{MACHINE}", f"manylinux_2_34_{MACHINE}"
FUTURE = f"manylinux_2_99_{MACHINE}"


def pure(shop, name, source="", platform="any", requires=(), metadata=()):
    module = name.partition("-")[0]
    lines = [*(f"Requires-Dist: {each}" for each in requires), *metadata]
    return shop.wheel({f"{module}/__init__.py": source}, name, tag=f"py3-none-{platform}", metadata=lines)


def digest(path, algorithm="sha256"):
    return hashlib.new(algorithm, path.read_bytes()).hexdigest()


def write(shop, files):
    for name, text in files.items():
        path = shop.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def project(name="app", dependencies=(), rest=""):
    head = f'[project]\nname = "{name}"\nversion = "1"\nrequires-python = ">=3.9"\n'
    return f"{head}dependencies = {json.dumps(list(dependencies))}\n{rest}\n"


def build_files(marker):
    """Of a source tree whose build, by any route, leaves the marker."""
    code = f"open({str(marker)!r}, 'a')\n"
    system = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    return {"setup.py": code, "backend.py": code, "pyproject.toml": system}


def taken(result):
    return sorted(each["file"] for each in result["packages"] if "file" in each)


def releases(result):
    return sorted("-".join(name.split("-")[:2]) for name in taken(result))


def really(shop, env, *command, folder="."):
    return subprocess.run(command, cwd=shop.folder / folder, env=env, capture_output=True, text=True)


def really_installed(shop, installer, *arguments):
    """The releases that pip or uv installs here, or None when it refuses."""
    name, env = installer
    site = shop.folder / "really"
    start = (
        ["uv", "pip", "install", "--python", sys.executable]
        if name == "uv"
        else ["pip", "install", "--no-compile"]
    )
    if really(shop, env, *start, "-q", "--target", site, *arguments).returncode != 0:
        return None
    return sorted(each.stem for each in site.glob("*.dist-info"))


def really_synced(shop, env, *arguments, folder="app"):
    """The releases that `uv sync` installs, but for local projects."""
    venv = shop.folder / "synced"
    command = ["uv", "sync", "-q", "--no-dev", "--no-install-local", "--python", sys.executable, *arguments]
    done = really(shop, env | {"UV_PROJECT_ENVIRONMENT": str(venv)}, *command, folder=folder)
    return (
        sorted(each.stem for each in venv.glob("lib/*/site-packages/*.dist-info"))
        if done.returncode == 0
        else None
    )


class Index(http.server.ThreadingHTTPServer):
    def __init__(self, shop, name):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.shop = shop
        self.folder = shop.folder / name
        self.folder.mkdir()
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}/simple"
        self.login = None
        self.status = None
        self.fetched = []
        self.pages = []
        # While it is clear, a download stops halfway.
        self.may_finish = threading.Event()
        self.may_finish.set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *error):
        self.may_finish.set()
        self.shutdown()
        self.server_close()

    def add(self, name, *arguments, **options):
        wheel = pure(self.shop, name, *arguments, **options)
        return wheel.rename(self.folder / wheel.name)

    def add_source(self, name, marker, more=None):
        path = self.folder / f"{name}.tar.gz"
        with tarfile.open(path, "w:gz") as archive:
            for member, text in (build_files(marker) | (more or {})).items():
                entry = tarfile.TarInfo(f"{name}/{member}")
                entry.size = len(text)
                archive.addfile(entry, io.BytesIO(text.encode()))
        return path

    def url_of(self, path):
        return f"http://{self.host}/files/{path.name}"


class _Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *ignored):
        pass

    def do_HEAD(self):
        self.answer()

    def do_GET(self):
        body = self.answer()
        if "/files/" in self.path:
            self.server.fetched.append(self.path.rpartition("/")[2])
            self.wfile.write(body[:10])
            self.wfile.flush()
            self.server.may_finish.wait(60)
            body = body[10:]
        self.wfile.write(body)

    def answer(self):
        index = self.server
        kind, name = ["", *self.path.partition("?")[0].strip("/").split("/")][-2:]
        files = [
            each
            for each in index.folder.iterdir()
            if name in (each.name, each.name.partition("-")[0].replace("_", "-"))
        ]
        login = index.login and "Basic " + base64.b64encode(index.login.encode()).decode()
        is_stranger = login and login != self.headers["Authorization"]
        status = index.status or (401 if is_stranger else 200 if files else 404)
        if status != 200:
            body = b""
        elif kind == "simple":
            index.pages.append(name)
            body = "".join(
                f'<a href="/files/{each.name}#sha256={digest(each)}">{each.name}</a>' for each in files
            ).encode()
        else:
            body = files[0].read_bytes()
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if kind == "simple" else "application/octet-stream")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body
