"""JARs and JNI libraries, against the real JVM."""

import subprocess

import pytest

import package_writer
from package_writer import jar
from workshop import CLEAN_ENVIRONMENT, MACHINE, finding, rules

HERE, THERE = ("amd64", "aarch64") if MACHINE == "x86_64" else ("aarch64", "amd64")
OWN = f"linux-{HERE}/libj.so"
DLL = b"MZ" + bytes(512)
# Loads each path, or else each resource of this platform, as a JAR's own code does.
LOADER = """
import java.nio.file.*;
public class Load {
  public static void main(String[] names) throws Exception {
    for (String name : names) {
      Path path = Path.of(name).toAbsolutePath();
      String resource = "/linux-" + System.getProperty("os.arch") + "/" + name;
      if (!name.startsWith("/")) Files.copy(Load.class.getResourceAsStream(resource), path);
      System.load(path.toString());
    }
  }
}
"""


@pytest.fixture(scope="session")
def classes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    (folder / "Load.java").write_text(LOADER)
    subprocess.run(["javac", "-J-XX:TieredStopAtLevel=1", "Load.java"], cwd=folder, check=True)
    return folder


@pytest.fixture
def java(shop, classes):
    """Gives what the JVM says when it loads from the JARs of app/lib: nothing if all is well."""

    def load(*names):
        work = package_writer.lay_out(shop.folder / "work", {})
        command = ["java", "-cp", f"{classes}:{shop.folder}/app/lib/*", "Load", *(names or ["libj.so"])]
        done = subprocess.run(command, cwd=work, env=CLEAN_ENVIRONMENT, capture_output=True, text=True)
        return done.stderr.replace(str(work), f"lib/j.jar/linux-{HERE}") if done.returncode else ""

    return load


def jni(shop, *flags, start="", later=""):
    source = f"""void absent(void); void Java_J_later(void) {{ {later}; }}
                 int JNI_OnLoad(void) {{ {start}; return 0x10006; }}"""
    return shop.library("libj.so", source, "-Wl,-z,lazy", *flags).read_bytes()


def broken(shop):
    return jni(shop, shop.library("gone/libgone.so.1"))


def lay_out(shop, **jars):
    files = {f"lib/{name}.jar": jar(members) for name, members in jars.items()}
    return package_writer.lay_out(shop.folder / "app", files)


def test_the_build_for_the_target_is_judged(shop, java, foreign):
    unfit, sound = broken(shop), jni(shop)
    others = {
        f"linux-{THERE}/libj.so": foreign(shop.folder / "libj.so"),
        f"linux-musl-{HERE}/libj.so": unfit,
        "win32-x86-64/j.dll": DLL,
    }
    for own, expected in (({OWN: sound}, []), ({OWN: unfit}, ["library-missing"]), ({}, ["build-missing"])):
        lay_out(shop, j=others | own)
        error, result = java(), shop.check("app")
        assert (rules(result), result["verdict"]) == (expected, "fails" if error else "loads")
        assert rules(shop.check("app/lib/j.jar")) == expected
        assert (result["loader_message"] or "") in error
    assert "Java code is not followed" in result["assumptions"][-1]
    assert rules(shop.check("app", "-t", f"debian:12/{THERE}")) != ["build-missing"]
    assert shop.run("inspect", "app").returncode == 0
    assert "j.dll" not in shop.run("audit", "app").stdout


@pytest.mark.parametrize("place", ["start", "later"])
def test_binding_is_lazy(shop, java, place):
    lay_out(shop, j={OWN: jni(shop, **{place: "absent()"})})
    error, result = java(), shop.check("app")
    assert (rules(result), result["verdict"]) == (["symbol-missing-lazy"], "fails" if error else "loads")
    assert (result["loader_message"] or "").removeprefix("/usr/bin/") in error
    assert bool(error) == (place == "start")


def test_the_jvm_brings_its_own_libraries(shop, java, root):
    jni(shop, shop.library("stubs/libjvm.so"), shop.library("stubs/libjava.so"))
    assert not java(str(shop.folder / "libj.so"))
    assert rules(shop.check("libj.so")) == rules(shop.check("libj.so", "-t", root)) == []
    # No JVM would load this one.
    assert rules(shop.check(shop.library("libplain.so", "", shop.folder / "stubs/libjvm.so"))) != []


def test_a_library_may_need_one_of_another_jar(shop, java):
    needed = shop.library("gone/libgone.so.1")
    lay_out(shop, j={OWN: broken(shop)}, other={f"linux-{HERE}/{needed.name}": needed})
    assert not java(needed.name, "libj.so")
    assert rules(shop.check("app")) == []


def test_jars_that_are_named_for_their_platform(shop, java, foreign):
    sound = jni(shop)
    jars = {f"j-1-linux-{THERE}": {"libj.so": foreign(shop.folder / "libj.so")}, "helper": {"h.dll": DLL}}
    lay_out(shop, **jars)
    assert java()
    assert [each["severity"] for each in shop.check("app")["findings"]] == ["error", "warning"]
    lay_out(shop, **jars, **{f"j-1-linux-{HERE}": {OWN: sound}})
    assert not java()
    assert shop.check("app")["verdict"] == "loads"
    assert shop.check("app/lib/helper.jar")["verdict"] == "unknown"


@pytest.mark.parametrize(("library", "expected"), [(jni, []), (broken, ["library-missing"])])
def test_jars_are_opened_wherever_they_lie(shop, root, library, expected):
    inner = jar({OWN: library(shop)})
    (shop.folder / "boot.jar").write_bytes(jar({"BOOT-INF/lib/j.jar": inner}, b"#!/bin/sh\n" + b"#" * 9000))
    files = {"opt/lib/j.jar": inner, "opt/lib/plain.jar": jar({})}
    package_writer.lay_out(root / "srv", files)
    for command in (
        "tar -cf image.tar -C root .",
        "tar -czf app.tgz -C root srv",
        "python3 -m zipfile -c app.zip root/srv",
    ):
        subprocess.run(command.split(), cwd=shop.folder, env=CLEAN_ENVIRONMENT, check=True)
    for given in (
        "boot.jar",
        "image.tar",
        "app.tgz",
        "app.zip",
        package_writer.deb(shop.folder, "app", files),
    ):
        assert rules(shop.check(given)) == expected, given


def test_a_jar_in_a_python_package_is_its_data(shop):
    files = {"pkg/__init__.py": b"", "pkg/jars/j.jar": jar({OWN: broken(shop)})}
    assert rules(shop.check(shop.wheel(files))) == []
    assert rules(shop.check(package_writer.lay_out(shop.folder / "site", files))) == []


def test_a_jar_that_cannot_be_read_is_no_pass(shop):
    sound = nested = jar({OWN: jni(shop)})
    for _ in range(4):
        nested = jar({"j.jar": nested})
    for content, options in ((sound[:-30], []), (nested, []), (sound, ["--limit", "size=1K"])):
        package_writer.lay_out(shop.folder / "app", {"j.jar": content})
        assert "j.jar" in finding(shop.check("app", *options), "file-unread")["message"]
    assert rules(shop.check("app")) == []
    (shop.folder / "plain.jar").write_bytes(jar({}))
    assert "nothing to check" in shop.run("check", "plain.jar").stderr
