""".deb, .rpm and conda packages. Their files are really unpacked and run, by dpkg, rpm and tar."""

import subprocess

import pytest

import package_writer
from workshop import SUFFIX, finding, rules

NEEDS_EXP = "double exp(double); double f(double x) { return exp(x); }"


def program(shop, *libraries, source="int main(void) { return 0; }"):
    command = ["gcc", "-xc", "-", "-xnone", "-o", "app", "-Wl,--no-as-needed", *libraries]
    subprocess.run(command, input=source, text=True, cwd=shop.folder, check=True)
    return (shop.folder / "app").read_bytes()


def starts(root, *debs):
    for deb in debs:
        subprocess.run(["dpkg-deb", "--extract", deb, root], check=True)
    return subprocess.run(["bwrap", "--bind", root, "/", "/usr/bin/app"], capture_output=True).returncode == 0


@pytest.mark.parametrize("compression", ["gzip", "xz", "zstd", "none"])
def test_a_deb_is_laid_over_the_target(shop, root, compression):
    library = shop.library("libown.so.1")
    files = {"usr/bin/app": program(shop, library)}
    app = package_writer.deb(shop.folder, "app", files, "libc6", f"-Z{compression}")
    own = package_writer.deb(shop.folder, "own", {"usr/lib/libown.so.1": library})
    assert finding(shop.check(app, "-t", root), "library-missing")["files"] == ["/usr/bin/app"]
    assert shop.check(app, own, "-t", root)["verdict"] == "loads"
    assert [starts(root, app), starts(root, own)] == [False, True]


@pytest.mark.parametrize(("needed", "verdict"), [((), "loads"), (("libgone.so",), "fails")])
def test_a_deb_made_with_ar(shop, root, needed, verdict):
    files = {"usr/bin/app": program(shop, *map(shop.library, needed))}
    members = ["debian-binary", "control.tar.gz", "data.tar.gz"]
    built = package_writer.deb(shop.folder, "app", files, "libc6", "-Zgzip")
    for command in (["ar", "x", built], ["ar", "qcD", "own.deb", *members]):
        subprocess.run(command, cwd=shop.folder, check=True)
    assert shop.check("own.deb", "-t", root)["verdict"] == verdict
    assert starts(root, shop.folder / "own.deb") == (verdict == "loads")


def test_a_folder_that_is_a_link_on_the_target_stays_one(shop, root):
    subprocess.run("cp -a lib/. usr/lib && rm -r lib && ln -s usr/lib lib", shell=True, cwd=root, check=True)
    library = shop.library("libown.so.1")
    files = {"usr/bin/app": program(shop, library), "lib/libown.so.1": library}
    assert shop.check(package_writer.deb(shop.folder, "app", files), "-t", root)["verdict"] == "loads"


@pytest.mark.parametrize(("listed", "verdict"), [(b"/opt/own\n", "loads"), (b"/opt/other\n", "fails")])
def test_ldconfig_runs_after_unpacking(shop, root, listed, verdict):
    library = shop.library("libown.so.1")
    files = {"usr/bin/app": program(shop, library), "opt/own/libown.so.1": library}
    settings = {"etc/ld.so.conf.d/own.conf": listed, "etc/ld.so.conf": b"include /etc/ld.so.conf.d/*.conf\n"}
    deb = package_writer.deb(shop.folder, "app", files | settings)
    assert shop.check(deb, "-t", root)["verdict"] == verdict
    starts(root, deb)
    subprocess.run(["/sbin/ldconfig", "-r", root], check=True, capture_output=True)
    assert starts(root) == (verdict == "loads")


def test_a_library_that_a_dependency_would_bring_is_unknown(shop, root):
    files = {"usr/bin/app": program(shop, shop.library("libown.so.1"))}
    deb = package_writer.deb(shop.folder, "app", files, "libc6, libown1 (>= 1) | libown-alt")
    assert "libown1" in finding(shop.check(deb, "-t", root), "library-unseen")["cause"]
    (root / "var/lib/dpkg").mkdir(parents=True)
    (root / "var/lib/dpkg/status").write_text("Package: libown-alt\nStatus: install ok installed\n")
    assert rules(shop.check(deb, "-t", root)) == ["library-missing"]


def test_an_rpm_built_by_rpm(shop, root):
    library = shop.library("libown.so.1")
    app = package_writer.rpm(shop.folder, "app", {"usr/bin/app": program(shop, library)})
    own = package_writer.rpm(shop.folder, "own", {"usr/lib/libown.so.1": library}, payload="w1.xzdio")
    assert shop.check(app, "-t", root)["verdict"] == "unknown"
    result = shop.check(app, own, "-t", root)
    assert (result["verdict"], result["subject"]) == ("loads", "app 1-1 and own 1-1")
    assert rules(shop.check(app, own, "-t", "debian:11")) == ["version-missing", "package-refused"]


@pytest.mark.parametrize("is_compressed", [False, True])
@pytest.mark.parametrize("form", ["file", "link", "first hard link", "last hard link", "ghost"])
def test_a_v6_rpm_is_unpacked_as_rpm_unpacks_it(shop, root, form, is_compressed):
    library, place = shop.library("libown.so.1"), "usr/lib/libown.so.1"
    files = {"usr/bin/app": program(shop, library), "usr/bin/empty": b"", "usr/bin/odd": b"12345"} | {
        "file": {place: library},
        "link": {place: "libown.so.1.0", f"{place}.0": library},
        "first hard link": {place: library, f"{place}.0": library},
        "last hard link": {place: library, "usr/lib/liba.so": library},
        "ghost": {},
    }[form]
    rpm = package_writer.rpm_v6(shop.folder, "app", files, [place, "usr/bin/absent"], is_compressed)
    assert rules(shop.check(rpm, "-t", root)) == (["library-missing"] if form == "ghost" else [])
    archive = subprocess.check_output(["rpm2archive", "-"], input=rpm.read_bytes())
    subprocess.run(["tar", "-xzC", root], input=archive, check=True)
    assert starts(root) == (form != "ghost")


@pytest.mark.parametrize(
    ("sound", "damaged", "complaint"),
    [
        (b"07070X00000002", b"07070X00000009", "does not match"),
        (b"07070X00000002", b"07070X00000001", "does not match"),
        (b"07070X00000002", b"07070X0000000?", "damaged"),
        (b"07070X00000002\0\0seventh\0", b"", "lacks /opt/b"),
        ((7).to_bytes(8) + (6).to_bytes(4), (1 << 20).to_bytes(8) + (6).to_bytes(4), "cut short"),
        (b"TRAILER!!!\0\0\0\0", b"TRAI", "cut short"),
    ],
)
def test_a_v6_rpm_that_rpm_cannot_unpack_is_refused(shop, sound, damaged, complaint):
    rpm = package_writer.rpm_v6(shop.folder, "app", {"opt/a": shop.library("liba.so"), "opt/b": b"seventh"})
    for status, content in enumerate([rpm.read_bytes(), rpm.read_bytes().replace(sound, damaged)]):
        rpm.write_bytes(content)
        real = subprocess.run(["rpm2archive", "-"], input=content, capture_output=True)
        done = shop.run("check", rpm)
        assert (real.returncode != 0, done.returncode, complaint in done.stderr) == (
            status,
            2 * status,
            status,
        )


def test_a_plug_in_counts_on_its_program(shop, root):
    host = program(shop, "-rdynamic", source="void hook(void) {} int main(void) { return 0; }")
    plug_ins = {
        "usr/lib/app/sound.so": shop.compile("sound.so", "void hook(void); void f(void) { hook(); }"),
        "usr/lib/app/broken.so": shop.compile("broken.so", "", shop.library("away/libgone.so")),
    }
    result = shop.check(package_writer.deb(shop.folder, "app", {"usr/bin/app": host} | plug_ins), "-t", root)
    assert (result["verdict"], [each["files"] for each in result["findings"]]) == (
        "loads",
        [["/usr/lib/app/broken.so"]],
    )


def declaring(shop, kind, glibc):
    library = shop.library("libown.so.1", NEEDS_EXP, "-lm")
    if kind == "deb":
        return package_writer.deb(shop.folder, "own", {"usr/lib/libown.so.1": library}, f"libc6 (>= {glibc})")
    if kind == "rpm":
        lines = f"AutoReq: no\nRequires: glibc >= {glibc}"
        return package_writer.rpm(shop.folder, "own", {"usr/lib/libown.so.1": library}, lines)
    return package_writer.conda(
        shop.folder, "own", {"lib/libown.so.1": library}, [f"__glibc >={glibc},<3"], kind
    )


@pytest.mark.parametrize("kind", ["deb", "rpm", "conda", "tar.bz2"])
@pytest.mark.parametrize(("glibc", "expected"), [("2.28", ["declared-glibc"]), ("2.29", [])])
def test_the_audit_holds_the_declared_glibc_against_the_files(shop, kind, glibc, expected):
    package = declaring(shop, kind, glibc)
    assert rules(shop.report("audit", package)[0]["results"][0]) == expected
    assert shop.check(package, "-t", "debian:11")["verdict"] == "loads"
    assert "version-missing" in rules(shop.check(package, "-t", "rhel:8"))


@pytest.mark.parametrize("kind", ["deb", "rpm", "conda", "tar.bz2"])
def test_every_command_takes_a_package_and_refuses_a_cut_one(shop, kind):
    old = declaring(shop, kind, "2.29").rename(shop.folder / "old")
    new = declaring(shop, kind, "2.30")
    assert "GLIBC" in shop.run("inspect", new).stdout
    assert [shop.run("diff", *pair, "--exit-code").returncode for pair in [(old, new), (new, old)]] == [1, 0]
    (shop.folder / "hostfit.toml").write_text('targets = "debian:12"')
    assert shop.run("gate", new).returncode == 0
    new.write_bytes(new.read_bytes()[:-70])
    assert shop.run("check", new).returncode == 2


def test_conda_brings_its_own_libraries(shop, root):
    source = "int newer(void); int f(void) { return newer(); }"
    newer = shop.library("new/libdep.so", "int newer(void) { return 0; }")
    shop.library("root/usr/lib/libdep.so")
    files = {"lib/libown.so": shop.library("libown.so", source, newer, "-Wl,-rpath,$ORIGIN")}
    own = package_writer.conda(shop.folder, "own", files, ["dep >=2"])
    assert shop.check(own, "-t", root)["verdict"] == "unknown"
    dependency = package_writer.conda(shop.folder, "dep", {"lib/libdep.so": newer}, form="tar.bz2")
    lock = f"\ufeff# platform: linux-64\r\n@EXPLICIT\r\nfile://{own}\r\n\r\n{dependency.name}\r\n"
    (shop.folder / "explicit.txt").write_text(lock)
    assert shop.check("explicit.txt", "-t", root)["verdict"] == "loads"
    package_writer.conda(shop.folder, "dep", {"lib/libdep.so": root / "usr/lib/libdep.so"}, form="tar.bz2")
    assert rules(shop.check("explicit.txt", "-t", root)) == ["symbol-missing"]


def test_conda_packages_of_python_are_imported_together(shop):
    site = f"lib/python3.{SUFFIX.split('-')[1][1:]}/site-packages"
    compiled = package_writer.conda(shop.folder, "b", {f"{site}/b{SUFFIX}": shop.module("b")}, ["python"])
    pure = package_writer.conda(shop.folder, "a", {"site-packages/a.py": b"import b"}, ["python", "b"])
    assert shop.check(pure, "-t", "debian:12")["verdict"] == "unknown"
    result = shop.check(pure, compiled, "-t", "debian:12", "--import", "a")
    assert (result["verdict"], result["files_loaded"]) == ("loads", 1)


def test_a_fix_inside_a_conda_prefix_speaks_conda(shop, root):
    library = shop.library("libown.so", "", shop.library("away/libGL.so.1"), "-Wl,-rpath,$ORIGIN")
    own = package_writer.conda(shop.folder, "own", {"lib/libown.so": library})
    (step,) = shop.report("fix", own, "-t", root)[0]["steps"]
    assert (step["command"], step["verified"]) == ("conda install -y -c conda-forge libgl", False)
