"""No output replaces a file that the command reads, or anything that hostfit could check."""

import os
import shutil
import stat
import subprocess

import pytest

import package_writer

WHEEL = "dist/pkg-1.0-py3-none-any.whl"
FILES = {
    "hostfit.toml": 'targets = "debian:12"\nbaseline = "baseline.json"',
    "log": "ImportError: libx.so: cannot open shared object file: No such file or directory",
    "script": "import pkg",
    "note": "# after pkg in pkg 1.0 to 1.0",
    "requirements.txt": "-r included.txt",
    "included.txt": "pkg",
    "site/reader/__init__.py": "import os\nassert open(os.path.dirname(__file__) + '/settings').read()",
    "site/reader/settings": "x",
    "root/etc/os-release": "ID=debian",
}


@pytest.fixture
def project(shop, root):
    for name, text in FILES.items():
        (shop.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (shop.folder / name).write_text(text)
    (shop.folder / "dist").mkdir()
    shop.wheel({"pkg/__init__.py": ""}, tag="py3-none-any").rename(shop.folder / WHEEL)
    shop.run("inspect", WHEEL, "--format=json", "-o", "baseline.json", check=True)
    shop.run("profile", root, "-o", "saved", check=True)
    (shop.folder / "link").symlink_to("hostfit.toml")
    (shop.folder / "hard").hardlink_to(shop.folder / "hostfit.toml")
    return shop


def assert_refused(shop, file, *arguments, because, **options):
    before = (shop.folder / file).read_bytes()
    done = shop.run(*arguments, **options)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert because in done.stderr
    assert (shop.folder / file).read_bytes() == before


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("gate dist", "hostfit.toml"),
        ("gate dist", "link"),
        ("gate dist", "hard"),
        ("gate dist", "baseline.json"),
        ("why log", "log"),
        ("check dist --script script", "script"),
        ("check dist --package-note note", "note"),
        ("check dist -t saved,cpu=haswell", "saved"),
        ("check requirements.txt --offline --find-links dist", "included.txt"),
        ("check site --import reader", "site/reader/settings"),
        ("inspect saved", "saved"),
        ("diff root saved", "saved"),
        ("profile root", "root/etc/os-release"),
    ],
)
def test_a_file_that_is_read_is_kept(project, command, file):
    assert_refused(project, file, *command.split(), "-o", file, because="this command reads")
    shutil.copy(project.folder / file, project.folder / "copy")
    project.run(*command.split(), "-o", "copy")
    assert (project.folder / "copy").read_bytes() != (project.folder / file).read_bytes()


@pytest.mark.parametrize("command", ["why", "check"])
def test_a_file_on_standard_input_is_kept(project, command):
    with (project.folder / "log").open() as log:
        assert_refused(project, "log", command, "-", "-o", "log", because="this command reads", stdin=log)


def test_one_refused_output_stops_them_all(project):
    reports = ["--report", "json=new", "--report", "sarif=baseline.json"]
    assert_refused(project, "baseline.json", "gate", "dist", *reports, because="--report baseline.json")
    assert not (project.folder / "new").exists()


@pytest.mark.parametrize("command", ["audit dist", "targets", "explain", "generate man", "profile root"])
def test_every_command_keeps_a_wheel_that_it_does_not_read(project, command):
    shutil.copy(project.folder / WHEEL, project.folder / "other")
    assert_refused(project, "other", *command.split(), "-o", "other", because="a wheel")


def tarball(folder, *options):
    subprocess.run(["tar", *options, "-cf", "packed", "tree"], cwd=folder, check=True)
    return folder / "packed"


MAKERS = {
    "deb": lambda shop: package_writer.deb(shop.folder, "a", {}),
    "rpm": lambda shop: package_writer.rpm_v6(shop.folder, "a", {"opt/a": b""}),
    "conda": lambda shop: package_writer.conda(shop.folder, "a", {"a": b""}),
    "tar": lambda shop: tarball(shop.folder),
    "zstd": lambda shop: tarball(shop.folder, "--zstd"),
    "sif": lambda shop: package_writer.sif(package_writer.squashfs(shop.folder / "tree")),
    "elf": lambda shop: shop.library("liba.so"),
}


@pytest.mark.parametrize("kind", MAKERS)
def test_software_is_known_by_its_content(shop, kind):
    package_writer.lay_out(shop.folder / "tree", {"a": b""})
    MAKERS[kind](shop).rename(shop.folder / "report.txt")
    assert_refused(shop, "report.txt", "explain", "-o", "report.txt", because="would overwrite")


@pytest.mark.parametrize("name", ["a.whl", "a.tar.gz", "liba.so.1", "__init__.py"])
def test_software_is_known_by_its_name(shop, name):
    for each in (name, f"{name}.txt"):
        (shop.folder / each).write_text("version https://git-lfs")
    assert_refused(shop, name, "explain", "-o", name, because="would overwrite")
    assert shop.run("explain", "-o", f"{name}.txt").returncode == 0


@pytest.mark.parametrize(
    "command",
    [
        "check dist -o dist/report.txt --report html=dist/report.html",
        "check site --format json -o site/report.json",
        "inspect root -o root/report.txt",
        "profile root -o saved",
        "profile root --include / -o root/saved",
        "check dist -t root -o host",
        "check dist -o /dev/null --report json=/dev/null",
    ],
)
def test_an_earlier_output_is_replaced(project, command):
    assert [project.run(*command.split()).stderr for _ in range(2)] == ["", ""]


@pytest.mark.parametrize(("first", "second"), [("new", "dist/../new"), ("link", "hard")])
def test_two_outputs_may_not_name_one_file(project, first, second):
    assert_refused(
        project, "link", "audit", "dist", "-o", first, "--report", f"json={second}", because="one file"
    )
    assert not (project.folder / "new").exists()


def test_standard_output_counts_as_an_output(project):
    with (project.folder / "out").open("w") as out:
        command = [project.hostfit, "audit", "dist", "--report"]
        statuses = [
            subprocess.run([*command, f"json={file}"], stdout=out, cwd=project.folder).returncode
            for file in ("out", "other")
        ]
    assert statuses == [2, 0]


@pytest.mark.parametrize("place", ["absent/report", "."])
def test_a_place_that_cannot_be_written_is_refused_before_any_work(shop, place):
    assert shop.run("check", "absent.whl", "-o", place).stderr.startswith(f"hostfit: cannot write {place}:")


@pytest.mark.parametrize("mode", [0o600, 0o666])
def test_a_replaced_file_keeps_its_mode_and_owner(shop, mode):
    report = shop.folder / "report"
    report.touch()
    report.chmod(mode)
    owner = (12, 34) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(report, *owner)
    (shop.folder / "link").symlink_to("report")
    for name in ("link", "new"):
        shop.run("explain", "-o", name, umask=0o027, check=True)
    status = report.stat()
    assert (stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid) == (mode, *owner)
    assert report.read_text() == (shop.folder / "new").read_text()
    assert stat.S_IMODE((shop.folder / "new").stat().st_mode) == 0o640
