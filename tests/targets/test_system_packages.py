"""--with, against an archive on disk. dpkg and ldconfig say what really comes of installing from it."""

import shutil
import subprocess

import pytest

from apt_archive import LIB, Archive
from workshop import finding

BOOKWORM = 'PRETTY_NAME="Debian 12"\nID=debian\nVERSION_ID="12"\n'


@pytest.fixture
def archive(shop):
    return Archive(shop)


@pytest.fixture
def system(root):
    """A Debian with a merged /usr."""
    shutil.copytree(root / "lib", root / "usr/lib", dirs_exist_ok=True)
    shutil.rmtree(root / "lib")
    (root / "lib").symlink_to("usr/lib")
    files = {
        "etc/os-release": BOOKWORM,
        "etc/ld.so.conf": "include /etc/ld.so.conf.d/*.conf\n",
        "var/lib/dpkg/status": "",
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def program(shop, *libraries, calls=""):
    source = f"int main(void) {{ {calls} return 0; }}"
    command = ["gcc", "-w", "-Wno-implicit-function-declaration", "-xc", "-", "-xnone", "-o", "app"]
    command += ["-Wl,--no-as-needed,--allow-shlib-undefined,-z,now", *libraries]
    subprocess.run(command, input=source, text=True, cwd=shop.folder, check=True, capture_output=True)
    return "app"


def dpkg(root, *arguments):
    command = [
        "dpkg",
        "--force-not-root",
        "--force-bad-path",
        "--log=/dev/null",
        f"--root={root}",
        *arguments,
    ]
    subprocess.run(command, check=True, capture_output=True)


def really_starts(shop, root):
    shutil.copy(shop.folder / "app", root)
    shutil.copy("/sbin/ldconfig", root)
    inside = ["bwrap", "--bind", root, "/"]
    subprocess.run([*inside, "/ldconfig"], check=True, capture_output=True)
    return subprocess.run([*inside, "/app"], capture_output=True).returncode == 0


def test_a_package_comes_with_what_it_needs_and_not_what_it_recommends(shop, system, archive):
    low, extra = shop.library("liblow.so.1"), shop.library("libextra.so.1")
    top = shop.library("libtop.so.1", "", low)
    # Its folder is a link on the target, and its soname has no link yet.
    debs = [archive.add("liblow1", {f"{LIB[4:]}/liblow.so.1.0.0": low})]
    debs += [archive.add("libtop1", {f"{LIB}/libtop.so.1": top}, "Depends: liblow1\nRecommends: libextra1\n")]
    archive.add("libextra1", {f"{LIB}/libextra.so.1": extra})
    installed = shutil.copytree(system, shop.folder / "installed", symlinks=True)
    dpkg(installed, "--install", *debs)
    for library, starts in ((top, True), (extra, False)):
        app = program(shop, library)
        assert really_starts(shop, installed) == starts
        verdict = "loads" if starts else "fails"
        assert archive.check(app, "-t", system, "--with", "libtop1")["verdict"] == verdict
        assert archive.check(app, "-t", "debian:12,with=libtop1")["verdict"] == (
            "loads" if starts else "unknown"
        )
    assert archive.check(program(shop, top), "-t", system)["verdict"] == "fails"
    shop.run("profile", system, "-o", "saved.profile", check=True)
    assert archive.check("app", "-t", "saved.profile", "--with", "libtop1")["verdict"] == "loads"


@pytest.mark.parametrize("is_listed", [True, False])
def test_the_cache_of_libraries_is_made_anew(shop, system, archive, is_listed):
    library = shop.library("libown.so.1")
    files = {"opt/own/libown.so.1.2": library} | (
        {"etc/ld.so.conf.d/own.conf": b"/opt/own\n"} if is_listed else {}
    )
    deb = archive.add("own", files)
    result = archive.check(program(shop, library), "-t", system, "--with", "own")
    dpkg(system, "--install", deb)
    assert really_starts(shop, system) == is_listed
    assert result["verdict"] == ("loads" if is_listed else "fails")


def test_an_upgrade_takes_the_old_files_away(shop, system, archive):
    old = {
        f"{LIB}/libx.so.1": shop.library("old/libx.so.1"),
        f"{LIB}/libgone.so.1": shop.library("libgone.so.1"),
    }
    dpkg(system, "--install", archive.build("libx1", old)[0])
    new = shop.library("libx.so.1", "void added(void) {}")
    deb = archive.add("libx1", {f"{LIB}/libx.so.1": new}, version=2)
    upgraded = shutil.copytree(system, shop.folder / "upgraded", symlinks=True)
    dpkg(upgraded, "--install", deb)
    for library, calls, starts in ((new, "added();", True), (shop.folder / "libgone.so.1", "", False)):
        app = program(shop, library, calls=calls)
        assert (really_starts(shop, system), really_starts(shop, upgraded)) == (not starts, starts)
        assert (archive.check(app, "-t", system, "--with", "libx1=2")["verdict"] == "loads") == starts


@pytest.mark.parametrize(("soname", "verdict"), [("libblas.so.3", "loads"), ("libother.so.3", "unknown")])
def test_no_script_runs_and_its_links_come_from_a_table(shop, system, archive, soname, verdict):
    library = shop.library(soname)
    script = f"#!/bin/sh\ntouch {shop.folder}/ran\n"
    script += f"update-alternatives --install /{LIB}/{soname} {soname} /{LIB}/blas/{soname} 10\n"
    archive.add("provider", {f"{LIB}/blas/{soname}": library}, script=script.encode())
    (system / "etc/apt").mkdir()
    (system / "etc/apt/apt.conf").write_text(f'APT::Update::Pre-Invoke {{ "touch {shop.folder}/ran"; }};\n')
    assert archive.check(program(shop, library), "-t", system, "--with", "provider")["verdict"] == verdict
    assert not (shop.folder / "ran").exists()


def test_what_is_cached_serves_offline_and_the_rest_is_unknown(shop, system, archive):
    library = shop.library("libx.so.1")
    archive.add("libx1", {f"{LIB}/libx.so.1": library})
    asked = (program(shop, library), "-t", system, "--with", "libx1")
    result = archive.check(*asked, "--offline")
    assert finding(result, "library-unseen") and "--offline" in " ".join(result["assumptions"])
    assert archive.check(*asked)["verdict"] == "loads"
    shutil.rmtree(archive.folder)
    # With no apt on PATH, the answer can only be the one that was kept.
    for options in ((), ("--offline",)):
        assert shop.check(*asked, *options, env=archive.env | {"PATH": "/nowhere"})["verdict"] == "loads"


def test_packages_that_cannot_be_had(shop, system, archive):
    library = shop.library("libx.so.1")
    deb = archive.add("libx1", {f"{LIB}/libx.so.1": library})
    app = program(shop, library)
    for word in ("libnone1", "libx1=7"):
        done = shop.run("check", app, "-t", system, "--with", word, env=archive.env)
        assert done.returncode == 2 and f"has no package {word}" in done.stderr
    for word in (str(deb), "-oDebug::pkgProblemResolver=1"):
        assert archive.check(app, "-t", system, f"--with={word}")["verdict"] == "unknown"
    deb.write_bytes(deb.read_bytes()[:-1] + b"x")
    assert archive.check(app, "-t", system, "--with", "libx1")["verdict"] == "unknown"
    (system / "etc/apt").mkdir()
    (system / "etc/apt/sources.list").write_text("deb https://me:hunter2@vendor.invalid/apt stable main\n")
    result = archive.check(app, "-t", system, "--with", "libnone1")
    assert result["verdict"] == "unknown" and "hunter2" not in str(result)
    (system / "etc/os-release").write_text("ID=fedora\nVERSION_ID=42\n")
    assert archive.check(app, "-t", system, "--with", "libx")["verdict"] == "unknown"
    assert archive.check(program(shop), "-t", system, "--with", "libx")["verdict"] == "loads"


def test_a_listed_library_of_an_image_is_fetched_when_a_load_reaches_it(shop, archive):
    pam = shop.library("libpam.so.0", "void there(void) {}")
    archive.add("libpam0g", {f"{LIB}/libpam.so.0": "libpam.so.0.1", f"{LIB}/libpam.so.0.1": pam})
    archive.add("libx1", {f"{LIB}/libx.so.1": shop.library("libx.so.1")})
    for function, verdict in (("there", "loads"), ("absent", "fails")):
        user = shop.library("libuser.so", f"void {function}(void); void f(void) {{ {function}(); }}", pam)
        assert archive.check(user, "-t", "debian:12-slim")["verdict"] == "unknown"
        assert archive.check(user, "-t", "debian:12-slim", "--with", "libx1")["verdict"] == verdict


def test_a_policy_names_packages(shop, archive):
    library = shop.library("libx.so.1")
    archive.add("libx1", {f"{LIB}/libx.so.1": library})
    user = shop.library("away/libuser.so", "", library)
    for packages, status in (("[]", 1), ('["libx1"]', 0)):
        policy = f'targets = [{{name = "distroless/cc-debian12", with = {packages}}}]\n'
        (shop.folder / "hostfit.toml").write_text(policy)
        report, _ = shop.report("gate", user, env=archive.env)
        assert report["results"][-1]["verdict"] == ("fails" if status else "loads")


def test_tk_that_cannot_be_fetched_is_no_pass(shop, archive):
    wheel = shop.wheel({"pkg.py": "import tkinter"}, tag="py3-none-any")
    assert archive.check(wheel, "-t", "python:3.12-slim", "--with", "tk", "--offline")["verdict"] == "unknown"


def test_a_module_that_an_unfetched_package_may_bring_is_unknown(shop, archive):
    (shop.folder / "app").mkdir()
    (shop.folder / "app/main.py").write_text("import of_the_package\n")
    asked = ("app", "--script", "app/main.py")
    assert archive.check(*asked)["verdict"] == "fails"
    assert archive.check(*asked, "--with", "python3-x", "--offline")["verdict"] == "unknown"


@pytest.mark.parametrize("is_new_enough", [True, False])
def test_fix_verifies_a_package_by_its_real_files(shop, system, archive, is_new_enough):
    brought = shop.library("libX11.so.6")
    wanted = shop.library("away/libpq.so.5", "int later(void) { return 0; }", brought)
    shipped = wanted if is_new_enough else shop.library("libpq.so.5", "", brought)
    debs = [archive.add("libx11-6", {f"{LIB}/libX11.so.6": brought})]
    debs += [archive.add("libpq5", {f"{LIB}/libpq.so.5": shipped}, "Depends: libx11-6\n")]
    plan, _ = shop.report(
        "fix", program(shop, brought, wanted, calls="later();"), "-t", system, env=archive.env
    )
    step = plan["steps"][0]
    # One package brings the other.
    assert (step["packages"], step["verified"], plan["passes"]) == (["libpq5"], is_new_enough, is_new_enough)
    if is_new_enough:
        assert "the plan installs libpq5" in plan["results"][0]["assumptions"]
    assert ("libpq5 does not define later" in plan["steps"][-1]["description"]) != is_new_enough
    dpkg(system, "--install", *debs)
    assert really_starts(shop, system) == is_new_enough


@pytest.mark.parametrize("last", ["", "RUN apt-get update && apt-get install -y libx1\n"])
def test_a_dockerfile_that_leaves_a_library_in_its_builder(shop, system, archive, last):
    library = shop.library("libx.so.1")
    archive.add("libx1", {f"{LIB}/libx.so.1": library})
    archive.add("libx-dev", {"usr/bin/cc": b""}, "Depends: libx1 (= 1)\n")
    base = f"FROM scratch\nCOPY {system.name} /\n"
    base += "COPY --chmod=755 tool /usr/bin/apt-get\nCOPY --chmod=755 tool /bin/sh\n"
    (shop.folder / "tool").write_text("")
    builder = "RUN apt-get update && apt-get install -y libx-dev\n"
    builder += "COPY --chmod=755 tool /usr/bin/cc\nRUN cc -o /made a.c\n"
    start = f'COPY --from=0 /made /\nCOPY {program(shop, library)} /\nCMD ["/app"]\n'
    (shop.folder / "Dockerfile").write_text(base + builder + base + last + start)
    result = archive.check("Dockerfile")
    lines = {each["rule"]: each["source"]["line"] for each in result["findings"]}
    assert lines == ({} if last else {"library-missing": 5, "builder-library": 7})
