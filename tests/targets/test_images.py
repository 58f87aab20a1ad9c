"""Images as targets. umoci and skopeo write them, and umoci's own unpacking says what they hold."""

import gzip
import io
import json
import os
import shutil
import site
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

import package_writer
from harness.userlands import host_root
from workshop import MACHINE, MINOR, SUFFIX, finding, rules

NATIVE, FOREIGN = ("amd64", "arm64") if MACHINE == "x86_64" else ("arm64", "amd64")


def faults(result):
    """Without their fixes, since only an image is known to have no package manager."""
    return [each | {"fixes": None} for each in result["findings"]]


def tool(shop, *command):
    subprocess.run(command, cwd=shop.folder, check=True, capture_output=True)


def copy_image(shop, destination, *options):
    tool(shop, "skopeo", "--insecure-policy", "copy", *options, "oci:image:v1", destination)


def layer(shop, members):
    """A tar file. A value is a file to copy, None for a folder, or a tar type and a link's destination."""
    path = shop.folder / f"layer{len(list(shop.folder.glob('layer*')))}.tar"
    with tarfile.open(path, "w") as archive:
        for name, value in members.items():
            info, data = tarfile.TarInfo(name), b""
            if value is None:
                info.type, info.mode = tarfile.DIRTYPE, 0o755
            elif isinstance(value, tuple):
                info.type, info.linkname = value
            else:
                data = value if isinstance(value, bytes) else value.read_bytes()
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return path


def add_layer(shop, members):
    tool(shop, "umoci", "raw", "add-layer", "--image", "image:v1", layer(shop, members))


@pytest.fixture
def image(shop, root):
    """An OCI folder whose one layer is the root."""
    tool(shop, "umoci", "init", "--layout", "image")
    tool(shop, "umoci", "new", "--image", "image:v1")
    tool(shop, "tar", "-cf", "root.tar", "-C", root, ".")
    tool(shop, "umoci", "raw", "add-layer", "--image", "image:v1", "root.tar")
    return "image"


def with_variables(shop, root, image, form, variables):
    """The target in that form, whose own variables are these."""
    if form == "host":
        return form
    if form == "image":
        tool(
            shop,
            "umoci",
            "config",
            "--image",
            "image:v1",
            *(f"--config.env={n}={v}" for n, v in variables.items()),
        )
        return image
    (root / ".singularity.d/env").mkdir(parents=True)
    script = "".join(f'export {name}="{value}"\n' for name, value in variables.items())
    (root / ".singularity.d/env/90-environment.sh").write_text(script)
    return package_writer.sif(package_writer.squashfs(root)) if form == "sif" else root


@pytest.mark.parametrize("form", ["host", "image", "sif", "root"])
def test_a_targets_own_variables_stay_out_of_reports(shop, root, image, form):
    variables = {"URL": "postgres://app:CANARY@db", "SWITCH": "true", "FOLDER": "/srv/data"}
    target = with_variables(shop, root, image, form, variables)
    own = variables if form == "host" else {}

    def report_on(name, *options):
        wheel = shop.wheel({"pkg.py": f"import os\nraise ValueError('it is ' + os.environ['{name}'])"})
        return shop.run(
            "check", wheel, "-t", target, f"--python=3.{MINOR}", *options, "--format=json", env=own
        ).stdout

    assert "CANARY" not in report_on("URL")
    assert "it is true" in report_on("SWITCH")
    assert "it is /srv/data" in report_on("FOLDER")
    assert "it is typed by the user" in report_on("URL", "--env=URL=typed by the user")
    assert shop.run("profile", target, "-o", "saved", env=own).returncode == 0
    assert "URL" not in shop.run("inspect", "saved", "--format=json").stdout
    assert "CANARY" not in shop.run("diff", target, "debian:12", "--format=json", env=own).stdout


def test_a_damaged_configuration_is_not_quoted(shop):
    manifest = json.dumps([{"Config": "config", "Layers": []}]).encode()
    config = b'{"os": "linux", "config": {"Env": ["URL=CANARY'
    done = shop.run("inspect", layer(shop, {"manifest.json": manifest, "config": config}))
    assert (done.returncode, "damaged" in done.stderr, "CANARY" in done.stderr) == (2, True, False)


def libraries_in(shop, target):
    assert shop.run("profile", target, "--env=LD_LIBRARY_PATH=/a:/b:/c", "-o", "saved").returncode == 0
    return set(shop.report("inspect", "saved")[0]["targets"][0]["sections"]["libraries"])


def test_every_kind_of_archive_is_read_with_its_env(shop, image):
    add_layer(shop, {"srv/" + "long" * 40 + "/libdep.so": shop.library("libdep.so")})
    user = shop.library("libuser.so", "", "-ldep")
    assert rules(shop.check(user, "-t", image)) == ["library-missing"]
    tool(
        shop, "umoci", "config", "--image", "image:v1", "--config.env", "LD_LIBRARY_PATH=/srv/" + "long" * 40
    )
    copy_image(shop, "docker-archive:docker.tar:app:v1")
    copy_image(shop, "oci-archive:zstd.tar", "--dest-compress-format=zstd")
    (shop.folder / "docker.tar.gz").write_bytes(gzip.compress((shop.folder / "docker.tar").read_bytes(), 1))
    (shop.folder / "unpacked").mkdir()
    tool(shop, "tar", "-xf", "docker.tar", "-C", "unpacked")
    for target in (image, "docker.tar", "docker.tar.gz", "unpacked", "zstd.tar"):
        result = shop.check(user, "-t", target)
        assert (result["verdict"], result["target"]["kind"]) == ("loads", "image")
    assert faults(shop.check(user, "-t", "root.tar")) == faults(shop.check(user, "-t", "root"))


def test_layers_stack_as_umoci_unpacks_them(shop, image):
    plain = shop.compile("plain.so", "", "-nostdlib")
    lower = dict.fromkeys(["a/libgone.so", "a/libkept.so", "b/libhidden.so", "c/libunder.so"], plain)
    add_layer(shop, lower | {"via": (tarfile.SYMTYPE, "/a")})
    upper = {
        "a/.wh.libgone.so": b"",
        "a/liblinked.so": (tarfile.LNKTYPE, "a/libkept.so"),
        "b/libearly.so": plain,
        "b/.wh..wh..opq": b"",
        "b/liblate.so": plain,
        ".wh.c": b"",
        "via/libthrough.so": plain,
    }
    add_layer(shop, upper)
    tool(shop, "umoci", "unpack", "--rootless", "--image", "image:v1", "bundle")
    found = libraries_in(shop, image)
    assert found == libraries_in(shop, "bundle/rootfs")
    assert found - libraries_in(shop, "root") == {
        f"lib{name}.so" for name in ("kept", "linked", "early", "late", "through")
    }


def test_the_platform_follows_the_files_and_a_tag_picks_among_images(shop, image):
    tool(shop, "umoci", "config", "--image", "image:v1", "--tag", "foreign", "--architecture", FOREIGN)
    user = shop.library("libuser.so", "", shop.library("libdep.so"))
    add_layer(shop, {"usr/lib/libdep.so": shop.folder / "libdep.so"})
    index = shop.folder / "image/index.json"
    listed = json.loads(index.read_text())
    for order in (1, -1):
        index.write_text(json.dumps(listed | {"manifests": listed["manifests"][::order]}))
        assert shop.check(user, "-t", image)["verdict"] == "loads"
    # The foreign image only claims its platform.
    foreign_cpu = "neoverse-n1" if FOREIGN == "arm64" else "haswell"
    assert "CPU, and image is" in shop.run("check", user, "-t", image, "--cpu", foreign_cpu).stderr

    tool(shop, "umoci", "config", "--image", "image:foreign", "--architecture", NATIVE)
    assert "name one as PATH:TAG" in shop.run("check", user, "-t", image).stderr
    assert [shop.check(user, "-t", f"image:{tag}")["verdict"] for tag in ("v1", "foreign")] == [
        "loads",
        "fails",
    ]


def test_what_is_installed_in_an_image_is_judged(shop, image):
    python = os.path.realpath(sys.executable)
    needed = [word for word in subprocess.check_output(["ldd", python], text=True).split() if word[0] == "/"]
    folder = f"usr/local/lib/python3.{MINOR}/dist-packages"
    members = {path[1:]: shop.folder / path for path in [python, *needed]}
    members[f"{folder}/fine{SUFFIX}"] = shop.module("fine")
    members[f"{folder}/broken{SUFFIX}"] = shop.module("broken", "", shop.library("libdep.so"))
    add_layer(shop, members)
    result = shop.check(image)
    assert finding(result, "library-missing")["files"] == [f"/{folder}/broken{SUFFIX}"]
    assert result["target"]["python_path"] == python
    assert shop.check(image, "--import", "fine")["verdict"] == "loads"
    assert shop.check(image, "--import", "broken")["verdict"] == "fails"


@pytest.mark.parametrize(
    ("members", "complaint"),
    [
        ({"../escaped": b"x"}, "leads out"),
        ({"a": (tarfile.LNKTYPE, "../outside")}, "leads out"),
        ({"a": (tarfile.LNKTYPE, "/etc/passwd")}, "not a file in the archive"),
        ({"a": (tarfile.SYMTYPE, "b"), "b": (tarfile.SYMTYPE, "a"), "a/file": b"x"}, "form a loop"),
    ],
)
def test_a_layer_that_reaches_out_is_refused(shop, image, members, complaint):
    add_layer(shop, members)
    done = shop.run("check", shop.library("libuser.so"), "-t", image)
    assert done.returncode == 2
    assert "layer 2" in done.stderr
    assert complaint in done.stderr
    assert not (shop.folder.parent / "escaped").exists()


def test_links_out_of_an_image_stay_inside_it(shop, image):
    dependency = shop.library("outside/libdep.so")
    out = (tarfile.SYMTYPE, "../" * 20 + str(dependency.parent))
    add_layer(
        shop, {"usr/lib/libdep.so": (tarfile.SYMTYPE, str(dependency)), "out": out, "out/planted": b"x"}
    )
    assert rules(shop.check(shop.library("libuser.so", "", dependency), "-t", image)) == ["library-missing"]
    assert list(dependency.parent.iterdir()) == [dependency]

    blob = max((shop.folder / "image/blobs/sha256").iterdir(), key=lambda path: path.stat().st_size)
    shutil.move(blob, shop.folder / "outside/blob")
    blob.symlink_to(shop.folder / "outside/blob")
    assert "the image lacks" in shop.run("check", dependency, "-t", image).stderr


def test_a_cut_or_damaged_archive_is_an_error(shop, image):
    plain = (shop.folder / "root.tar").read_bytes()
    packed = gzip.compress(plain, 1)
    for damaged, complaint in [
        (plain[: len(plain) // 2], "cut short"),
        (plain[:512] + b"x" + plain[513:], "header is damaged"),
        (packed[:-20], "cut short"),
        (packed[:-8] + bytes(8), "gzip stream is damaged"),
        (gzip.compress(b"text"), "not a tar archive"),
    ]:
        (shop.folder / "damaged").write_bytes(damaged)
        done = shop.run("inspect", "damaged")
        assert done.returncode == 2
        assert complaint in done.stderr
    (shop.folder / "image/index.json").write_text('{"manifests": [7]}')
    assert "manifest of the image is damaged" in shop.run("inspect", image).stderr


@pytest.mark.parametrize("compression", ["gzip", "zstd", "xz", "lz4"])
def test_a_sif_and_a_squashfs_give_the_findings_of_their_root(shop, root, compression):
    user = shop.library("libuser.so", "", shop.library("root/srv/libdep.so"), shop.library("libgone.so"))
    scripts = {"90-environment.sh": b'export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:-"/srv"}:$OTHER/lib"\n'}
    package_writer.lay_out(root / ".singularity.d/env", scripts)
    packed = package_writer.squashfs(root, "-comp", compression)
    expected = faults(shop.check(user, "-t", root))
    assert [each["name"] for each in expected[0]["libraries"]] == ["libgone.so"]
    assert faults(shop.check(user, "-t", packed)) == expected
    assert faults(shop.check(user, "-t", package_writer.sif(packed))) == expected

    assert "encrypted" in shop.run("check", user, "-t", package_writer.sif(packed, file_system=5)).stderr
    packed.write_bytes(packed.read_bytes()[:-5000])
    assert shop.run("check", user, "-t", packed).returncode == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [(b"where-it-leads", "longer than any path"), (b"a-long-name-", "longer than the format allows")],
    ids=["link", "index"],
)
def test_a_squashfs_inode_that_claims_gigabytes(shop, root, text, message):
    # So many names give their folder an index.
    package_writer.lay_out(root / "many", {f"a-long-name-{number:0200}": b"" for number in range(200)})
    (root / "link").symlink_to("where-it-leads")
    user = shop.library("libuser.so")
    packed = package_writer.squashfs(root, "-noI")
    assert shop.check(user, "-t", packed)["verdict"] == "loads"

    image = packed.read_bytes()
    at = image.index(text)  # its length comes just before it
    packed.write_bytes(image[: at - 1] + b"\xc0" + image[at:])
    done = shop.run("check", user, "-t", packed)
    assert done.returncode == 2 and message in done.stderr


@pytest.mark.parametrize(("length", "is_refused"), [(2, False), (0xC000_0000, True)])
def test_a_cpio_name_that_claims_gigabytes(shop, length, is_refused):
    def header(name, size, length):
        fields = [1, 0o100644, 0, 0, 1, 0, size, 0, 0, 0, 0, length, 0]
        return b"070701" + b"".join(b"%08x" % field for field in fields) + name

    archive = header(b"a\0", 32 << 20, length) + bytes(32 << 20) + header(b"TRAILER!!!\0\0\0\0", 0, 11)
    (shop.folder / "root.tar.gz").write_bytes(gzip.compress(archive, 1))
    error = shop.run("check", shop.library("libuser.so"), "-t", "root.tar.gz").stderr
    assert ("header is too long" if is_refused else "has no glibc or musl loader") in error


@pytest.fixture
def with_python(root):
    python = os.path.realpath(sys.executable)
    host_root.make(root, like=python)
    (root / "usr/bin").mkdir()
    shutil.copy(python, root / "usr/bin")
    (root / f"usr/lib/python3.{MINOR}").mkdir()
    shutil.copy(site.__file__, root / f"usr/lib/python3.{MINOR}")
    return root


def test_every_environment_of_a_root_or_its_tar_is_judged(shop, with_python):
    files = {
        "pyvenv.cfg": b"home = /usr/bin\ninclude-system-site-packages = false\n",
        "bin/python": os.path.realpath(sys.executable),
        f"lib/python3.{MINOR}/site-packages/broken.py": b"import absent",
    }
    package_writer.lay_out(with_python / "srv/venv", files)
    package_writer.lay_out(with_python / "usr/lib/python3/dist-packages", {"fine.py": b""})
    package_writer.lay_out(with_python / f"usr/local/lib/python3.{MINOR}/site-packages", {"stray.py": b""})
    tool(shop, "tar", "-cf", "root.tar", "-C", "root", ".")
    for given in ("root", "root.tar"):
        results = shop.report("check", given)[0]["results"]
        assert list(map(rules, results)) == [["environment-unchecked"], ["module-missing"]]
        assert shop.check(given, "--import", "stray")["verdict"] == "fails"


@pytest.mark.parametrize(("user", "verdict"), [("app", "loads"), ("1000:1000", "loads"), ("root", "fails")])
def test_the_user_of_an_image_has_a_site_folder(shop, with_python, image, user, verdict):
    own = f"home/app/.local/lib/python3.{MINOR}/site-packages/own.py"
    add_layer(shop, {own: b"", "etc/passwd": b"app:x:1000:1000::/home/app:/bin/sh\n"})
    tool(shop, "umoci", "config", "--image", "image:v1", "--config.user", user)
    assert shop.check(image, "--import", "own")["verdict"] == verdict


@pytest.mark.parametrize(
    ("source", "verdict"), [(b"# patched for musl", "loads"), (b"# as released", "fails")]
)
def test_find_library_on_musl_needs_alpines_patch(shop, source, verdict):
    python = shop.folder / "python"
    command = ["musl-gcc", "-xc", "-", "-rdynamic", "-o", python]
    subprocess.run(command, input="void Py_Initialize(void) {} int main(void) {}", text=True, check=True)
    files = {
        f"lib/ld-musl-{MACHINE}.so.1": Path(f"/lib/ld-musl-{MACHINE}.so.1"),
        "usr/bin/python3.12": python,
        "usr/lib/libown.so.1": b"",
        "usr/lib/python3.12/ctypes/util.py": source,
    }
    code = "import ctypes.util\nif not ctypes.util.find_library('own'): raise ImportError('no library')"
    wheel = shop.wheel({"a.py": code}, tag="py3-none-any")
    assert (
        shop.check(wheel, "-t", package_writer.lay_out(shop.folder / "alpine", files))["verdict"] == verdict
    )


def test_an_empty_layer_and_null_settings_are_read_as_engines_read_them(shop, root):
    tool(shop, "tar", "-cf", "root.tar", "-C", root, ".")
    config = {"os": "linux", "architecture": NATIVE, "config": {"User": None, "WorkingDir": None}}
    manifest = [{"Config": "config", "Layers": ["root", "empty"]}]
    members = {"config": json.dumps(config).encode(), "manifest.json": json.dumps(manifest).encode()}
    saved = layer(shop, members | {"root": shop.folder / "root.tar", "empty": b""})
    assert shop.check(shop.library("libx.so"), "-t", saved)["verdict"] == "loads"
