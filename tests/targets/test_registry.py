"""docker://NAME, against a registry of the test's own on loopback, which asks for a password."""

import base64
import gzip
import hashlib
import io
import json
import re
import subprocess
import tarfile
import time
import urllib.request

import pytest

from workshop import MACHINE, rules

NATIVE, FOREIGN = ("amd64", "arm64") if MACHINE == "x86_64" else ("arm64", "amd64")
LOGIN = base64.b64encode(b"me:hunter2").decode()
HTPASSWD = "me:$2b$04$/mheI4Yxdrc4krTeAV7qP.jx5GjWkyuikOfSnW7FYnjge/TF4XiYm\n"
MANIFEST = "application/vnd.docker.distribution.manifest.v2+json"
INDEX = "application/vnd.docker.distribution.manifest.list.v2+json"


def descriptor(kind, data):
    return {"mediaType": kind, "size": len(data), "digest": "sha256:" + hashlib.sha256(data).hexdigest()}


class Registry:
    def __init__(self, folder, address):
        self.storage = folder / "storage"
        self.address = address

    def send(self, method, url, data=None, kind="application/octet-stream"):
        headers = {"Authorization": f"Basic {LOGIN}", "Content-Type": kind}
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(urllib.request.Request(url, data, headers, method=method)) as response:
            return response.headers

    def blob(self, kind, data):
        place = self.send("POST", f"http://{self.address}/v2/app/blobs/uploads/")["Location"]
        self.send("PUT", f"{place}&digest={descriptor(kind, data)['digest']}", data)
        return descriptor(kind, data)

    def manifest(self, tag, kind, **fields):
        data = json.dumps({"schemaVersion": 2, "mediaType": kind, **fields}).encode()
        self.send("PUT", f"http://{self.address}/v2/app/manifests/{tag}", data, kind)
        return descriptor(kind, data)

    def push(self, tag, root, architecture=NATIVE):
        layer = io.BytesIO()
        with tarfile.open(fileobj=layer, mode="w") as archive:
            archive.add(root, ".")
        config = {
            "os": "linux",
            "architecture": architecture,
            "config": {"Cmd": ["/app"]},
            "rootfs": {"type": "layers", "diff_ids": [descriptor("", layer.getvalue())["digest"]]},
        }
        self.layer = self.blob(
            "application/vnd.docker.image.rootfs.diff.tar.gzip", gzip.compress(layer.getvalue(), 1)
        )
        described = self.blob("application/vnd.docker.container.image.v1+json", json.dumps(config).encode())
        pushed = self.manifest(tag, MANIFEST, config=described, layers=[self.layer])
        return pushed | {"platform": {"os": "linux", "architecture": architecture}}

    def name(self, rest):
        return f"docker://{self.address}/app{rest}"


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    folder = tmp_path_factory.mktemp("registry")
    (folder / "htpasswd").write_text(HTPASSWD)
    (folder / "config.yml").write_text(
        "version: 0.1\nhttp: {addr: '127.0.0.1:0'}\n"
        f"storage: {{filesystem: {{rootdirectory: '{folder}/storage'}}}}\n"
        f"auth: {{htpasswd: {{realm: test, path: '{folder}/htpasswd'}}}}\n"
    )
    log = folder / "log"
    with log.open("wb") as output:
        server = subprocess.Popen(
            ["docker-registry", "serve", folder / "config.yml"], stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + 60
        while not (listening := re.search(r"listening on (127\.0\.0\.1:\d+)", log.read_text())):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.02)
        yield Registry(folder, listening[1])
    finally:
        server.terminate()
        server.wait()


@pytest.fixture
def env(shop, registry):
    settings = shop.folder / "home/.config/containers/registries.conf"
    settings.parent.mkdir(parents=True)
    settings.write_text(f'[[registry]]\nlocation = "{registry.address}"\ninsecure = true\n')
    logins = shop.folder / "auth.json"
    logins.write_text(json.dumps({"auths": {registry.address: {"auth": LOGIN}}}))
    return {"HOME": str(shop.folder / "home"), "REGISTRY_AUTH_FILE": str(logins)}


@pytest.fixture
def app(shop, root):
    """The root's program, which needs this library. The root does not have it yet."""
    library = shop.library("libx.so.1")
    command = ["gcc", "-xc", "-", "-xnone", "-o", root / "app", "-Wl,--no-as-needed", library]
    subprocess.run(command, input="int main(void) { return 0; }", text=True, check=True)
    return library


def really_starts(root):
    return subprocess.run(["bwrap", "--bind", root, "/", "/app"], capture_output=True).returncode == 0


def test_a_tag_is_followed_and_a_digest_stays(shop, root, app, registry, env):
    broken = registry.push("moving", root)["digest"]
    assert not really_starts(root)
    result = shop.check(registry.name(":moving"), env=env)
    assert rules(result) == ["library-missing"] and broken in " ".join(result["assumptions"])

    user = shop.library("away/libuser.so", "", app)
    app.rename(root / "usr/lib/libx.so.1")
    registry.push("moving", root)
    assert really_starts(root)
    assert shop.check(registry.name(":moving"), "--offline", env=env)["verdict"] == "fails"
    assert shop.check(user, "-t", registry.name(":moving"), env=env)["verdict"] == "loads"
    no_tools = env | {"PATH": "/nowhere"}
    assert shop.check(registry.name(":moving"), "--offline", env=no_tools)["verdict"] == "loads"
    assert shop.check(registry.name(f":moving@{broken}"), env=no_tools)["verdict"] == "fails"


def test_the_platform_of_the_files_is_taken(shop, root, app, registry, env):
    foreign = registry.push("foreign", shop.library("empty/libnothing.so").parent, FOREIGN)
    both = registry.manifest("both", INDEX, manifests=[foreign, registry.push("native", root)])
    result = shop.check(shop.library("libplain.so"), "-t", registry.name(":both"), env=env)
    assert result["verdict"] == "loads" and both["digest"] in " ".join(result["assumptions"])
    result = shop.check(root / "app", "-t", registry.name(":foreign"), env=env)
    assert result["verdict"] == "fails" and f"has none for {MACHINE}" in " ".join(result["assumptions"])


def test_what_cannot_be_fetched_is_an_error_without_the_password(shop, root, app, registry, env):
    def error(name, *options, **changes):
        done = shop.run("check", name, *options, env=env | changes)
        assert (
            done.returncode == 2 and "hunter2" not in done.stdout + done.stderr and LOGIN not in done.stderr
        )
        return done.stderr

    registry.push("altered", root)
    name = registry.name(":altered")
    assert "manifest unknown" in error(registry.name(":absent"))
    assert "unauthorized" in error(name, REGISTRY_AUTH_FILE=str(shop.folder / "none.json")).lower()
    assert "skopeo login" in error(name.replace("//", "//me:hunter2@"))
    assert "not in the cache" in error(name, "--offline")
    assert "skopeo or crane" in error(name, PATH="/nowhere")
    (stored,) = registry.storage.glob(f"**/blobs/sha256/*/{registry.layer['digest'][7:]}/data")
    data = stored.read_bytes()
    # The time in gzip's header, which its own checksum does not cover.
    stored.write_bytes(data[:4] + bytes([data[4] ^ 1]) + data[5:])
    assert "digest" in error(name).lower()
