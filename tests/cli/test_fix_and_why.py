"""`fix` gives steps that really work, and `why` names the rule of a real error."""

import json
import os
import subprocess
import sys

import pytest

from workshop import CLEAN_ENVIRONMENT, MACHINE, finding


def plan(shop, *arguments, env=None):
    cache = {"XDG_CACHE_HOME": str(shop.folder / "cache")}
    report, status = shop.report("fix", *arguments, "--offline", env=cache | (env or {}))
    assert status == (0 if report["passes"] else 1)
    return report


def needing(shop, *sonames, **options):
    libraries = [shop.library(name) for name in sonames]
    module = shop.module("native", "", *libraries)
    for library in libraries:
        library.unlink()
    return shop.package(module, **options)


def test_a_sound_wheel_needs_no_step(shop):
    report = plan(shop, needing(shop))
    assert (report["passes"], report["steps"]) == (True, [])


@pytest.mark.parametrize(
    ("target", "packages", "start"),
    [
        ("debian:12", ["libgl1", "libzbar0"], "apt-get"),
        ("debian:13", ["libgl1", "libzbar0t64"], "apt-get"),
        ("rhel:9", ["libGL.so.1()(64bit)", "libzbar.so.0()(64bit)"], "dnf install -y 'libGL"),
        ("lambda:python3.11", ["libGL.so.1()(64bit)", "libzbar.so.0()(64bit)"], "yum install -y 'libGL"),
    ],
)
def test_one_line_installs_all_that_is_missing(shop, target, packages, start):
    (step,) = plan(shop, needing(shop, "libGL.so.1", "libzbar.so.0"), "-t", target)["steps"]
    assert (step["kind"], sorted(step["packages"]), step["verified"]) == ("system-packages", packages, False)
    assert step["command"].startswith(start) and "supposed" in step["caveat"]


def test_each_target_gets_its_own_line(shop):
    targets = ["debian:11", "debian:12", "debian:13", "distroless/cc-debian12"]
    steps = plan(
        shop,
        shop.library("own.so", "", shop.library("away/libzbar.so.0")),
        *(f"-t{each}" for each in targets),
    )["steps"]
    assert [(step["targets"], step["packages"], step["command"] != "") for step in steps] == [
        (targets[:2], ["libzbar0"], True),
        (targets[2:3], ["libzbar0t64"], True),
        (targets[3:], ["libzbar0"], False),
    ]


def test_libraries_that_are_sought_together_are_tried_together(shop):
    source = "import ctypes\nfor name in ['libpq.so.5', 'libzbar.so.0']:\n  try: ctypes.CDLL(name)\n"
    wheel = shop.wheel({"pkg.py": source + "  except OSError: raise ImportError('no')"})
    (step,) = plan(shop, wheel, "-t", "debian:12-slim")["steps"]
    assert step["packages"] == ["libpq5", "libzbar0"]


def test_a_library_that_no_package_has_is_not_verified(shop):
    report = plan(shop, needing(shop, "libnowhere.so.1"))
    assert not report["passes"]
    (step,) = report["steps"]
    assert (step["verified"], step["command"].split()[:2]) == (False, ["auditwheel", "repair"])


def test_a_search_path_that_really_works(shop):
    library = shop.library("it's here/libown.so.1")
    wheel = shop.package(shop.module("native", "", library), {"pkg/it's here/libown.so.1": library})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", shop.folder / "v"], check=True)
    (site,) = shop.folder.glob("v/lib/*/site-packages")
    shop.unpack(wheel, site=site)
    env = CLEAN_ENVIRONMENT | {"PATH": f"{shop.folder}/v/bin:/usr/bin:/bin"}

    def imports_after(script):
        return (
            subprocess.run(["sh", "-c", f"{script}\npython3 -Bc 'import pkg'"], cwd="/", env=env).returncode
            == 0
        )

    assert not imports_after("")
    for given in (wheel, site):
        lines = shop.run("fix", given, "--import", "pkg").stdout.splitlines()
        assert imports_after("\n".join(each for each in lines if each.startswith(" " * 7)))


def test_a_library_that_was_not_linked_is_preloaded(shop):
    wheel = shop.package(shop.module("native", "int crypt_checksalt(char *);", init="crypt_checksalt(0);"))
    shop.unpack(wheel)
    (step,) = plan(shop, wheel)["steps"]
    assert (step["command"], step["verified"]) == ("export LD_PRELOAD=libcrypt.so.1", True)
    assert shop.really("import pkg") is not None
    assert shop.really("import pkg", env={"LD_PRELOAD": "libcrypt.so.1"}) is None


def test_the_newest_release_that_loads_is_pinned(shop):
    releases = {"1.0": "", "1.1": "", "1.2": "raise RuntimeError('no')", "1.3": ""}
    for version, source in releases.items():
        platform = f"manylinux_2_{34 if version == '1.3' else 17}_{MACHINE}"
        shop.wheel({"a/__init__.py": source}, f"a-{version}", tag=f"py3-none-{platform}")
    (shop.folder / "requirements.txt").write_text("a==1.3")
    options = ["requirements.txt", "--find-links", ".", "--offline"]
    assert plan(shop, *options, "-t", "debian:12")["steps"] == []
    report = plan(shop, *options, "-t", "debian:12", "-t", "centos:7")
    assert [(step["kind"], step["packages"]) for step in report["steps"]] == [("pin", ["a==1.1"])]


def test_dependencies_that_were_not_given_are_no_reason_to_pin(shop):
    shop.wheel({"a.py": ""}, "a-1.0", tag="py3-none-any")
    wheel = shop.wheel({"a.py": "import b"}, "a-2.0", tag="py3-none-any", metadata=["Requires-Dist: b"])
    assert [step["packages"] for step in plan(shop, wheel, "--find-links", ".")["steps"]] == [[]]


def test_only_the_author_is_told_to_rebuild(shop):
    wheel = needing(shop, "libnowhere.so.1")
    app = shop.wheel({"app.py": "import pkg"}, "app-1", metadata=["Requires-Dist: pkg"])
    assert "auditwheel" in shop.run("check", wheel).stdout
    assert "auditwheel" not in shop.run("check", app, wheel).stdout


def traceback_of(shop, wheel):
    site = shop.unpack(wheel)
    command = [sys.executable, "-B", "-c", "import pkg"]
    return subprocess.run(command, cwd=site, capture_output=True, text=True).stderr


BREAKAGES = {
    "library-missing": lambda shop: needing(shop, "libnowhere.so.1"),
    "symbol-missing": lambda shop: shop.package(shop.module("native", "void gone(void);", init="gone();")),
    "library-invalid": lambda shop: shop.wheel({"pkg.so": "not a library"}),
    "module-missing": lambda shop: shop.wheel({"pkg.py": "import absent"}),
    "import-raises": lambda shop: shop.wheel({"pkg.py": "from helper import gone", "helper.py": ""}),
}


@pytest.mark.parametrize("rule", BREAKAGES)
def test_why_names_the_rule_in_a_ci_log(shop, rule):
    wheel = BREAKAGES[rule](shop)
    lines = traceback_of(shop, wheel).splitlines()
    log = "".join(f"2026-01-02T03:04:05Z \033[31m[rank3]: {line}\033[0m\r\n" for line in lines)
    report, status = shop.report("why", "-", input=log)
    named = finding(report["results"][0], rule)
    assert status == 0
    assert f"{named['exception']}: {named['loader_message']}" == lines[-1]

    report, status = shop.report("why", "-", wheel, input=log)
    assert (status, finding(report["results"][0], rule)["files"] != []) == (0, True)


def test_why_says_when_it_does_not_know(shop):
    assert shop.run("why", "-", input="ZeroDivisionError: division by zero\n").returncode == 3
    assert shop.run("why", "absent.log").returncode == 2


def why(shop, log, *arguments):
    report, status = shop.report("why", "-", *arguments, input=log)
    (named,) = report["results"][0]["findings"]
    return named if status == 0 else None


IN_A_CALL = 'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\n    f(x=1)\n'
NO_CUDA = "W: libcudart.so.11.0: cannot open shared object file: No such file or directory\n"


@pytest.mark.parametrize(
    ("log", "rule", "advice"),
    [
        ("ImportError: /v/lib/python3.11/p/n.so: undefined symbol: gone", "symbol-missing", "Rebuild"),
        ("AttributeError: /v/bin/python3.11: undefined symbol: gone", "library-missing", "Install"),
        ("ImportError: n.so: undefined symbol: PyType_FromMetaclass", "symbol-missing", "3.12 or newer"),
        ("ImportError: libc.so.6: version 'GLIBC_2.28' not found", "version-missing", "2.28 or newer"),
        ("Error loading shared library libpq.so.5: No such file", "library-missing", "apk add libpq"),
        ("libpq.so.5: cannot open shared object file: No such file", "library-missing", "install libpq5"),
        ("ImportError: failed to find libmagic.  Check your installation", "library-missing", "libmagic1"),
        ("python: can't open file '/app/a.py': [Errno 2] No such file", "command-missing", "copy"),
        ("/usr/bin/python3: No module named gunicorn", "module-missing", "Install"),
        ("Fatal Python error: Segmentation fault", None, ""),
        (IN_A_CALL + "TypeError: f() got an unexpected keyword argument 'x'", None, ""),
        (f"a.py:1: UserWarning: {NO_CUDA}{IN_A_CALL}KeyError: 'x'", None, ""),
    ],
)
def test_why_is_right_or_silent(shop, log, rule, advice):
    named = why(shop, log, "-t", "debian:12")
    assert (named and named["rule"]) == rule
    assert named is None or advice in " ".join(named["fixes"])


def test_why_follows_the_script_of_the_traceback(shop):
    site = shop.unpack(shop.wheel({"good.py": ""}))
    (shop.folder / "main.py").write_text("import absent")
    log = subprocess.run([sys.executable, "main.py"], cwd=shop.folder, capture_output=True, text=True).stderr
    assert "main.py:1 imports it" in why(shop, log, site)["cause"]


def test_why_holds_little_of_a_long_log(shop):
    with (shop.folder / "log").open("w") as log:
        log.write("Illegal instruction\n")
        log.truncate(1 << 28)
    child = subprocess.Popen([shop.hostfit, "why", "log"], cwd=shop.folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = status
    assert (status, usage.ru_maxrss < 200_000) == (0, True)
    assert shop.run("why", "-", "--limit", "size=1000", input="x\n" * 1000).returncode == 2


def test_a_target_carries_its_own_hardware(shop):
    report, _ = shop.report("check", needing(shop), "-t", "rhel:9,gpu=A100,driver=535", "-t", "rhel:9")
    assert [len(each["target"]["gpus"]) for each in report["results"]] == [1, 0]
    assert shop.run("check", needing(shop), "-t", "rhel:9,colour=red").returncode == 2


def test_several_reports_and_imports_in_one_run(shop):
    wheel = shop.wheel({"a.py": "", "b.py": "import absent"})
    done = shop.run("check", wheel, "--import", "a,b", "--report", "json=r.json", "--report", "html=r.html")
    assert "module-missing" in done.stdout
    assert json.loads((shop.folder / "r.json").read_text())["verdict"] == "fails"
    assert "module-missing" in (shop.folder / "r.html").read_text()


def test_an_environment_opens_with_its_broken_packages(shop):
    sources = {"a": "", "b": "import absent", "c": ""}
    wheels = [shop.wheel({f"{name}.py": source}, f"{name}-1") for name, source in sources.items()]
    rows = [line.split() for line in shop.run("check", *wheels).stdout.splitlines()]
    assert ["✗", "b", "1", "module-missing"] in rows
    assert ["✓", "2", "other", "packages"] in [row[:4] for row in rows]


@pytest.mark.parametrize(("imported", "verdict"), [("good", "loads"), ("bad", "fails")])
def test_a_script_is_judged_by_its_own_imports(shop, imported, verdict):
    site = shop.unpack(shop.wheel({"good.py": "", "bad.py": "import absent"}))
    (shop.folder / "helper.py").write_text(f"import {imported}")
    source = (
        "import sys\ntry: import bad\nexcept ImportError: pass\nif __name__ == '__main__':\n import helper\n"
    )
    (shop.folder / "app.py").write_text(source + " if len(sys.argv) < 2: sys.exit('usage')")
    environment = CLEAN_ENVIRONMENT | {"PYTHONPATH": str(site)}
    real = subprocess.run([sys.executable, "-B", "app.py", "x"], cwd=shop.folder, env=environment)
    assert (real.returncode == 0) == (verdict == "loads")
    assert shop.check(site, "--script", "app.py")["verdict"] == verdict


def test_a_sibling_build_replaces_a_source(shop):
    shop.wheel({"psycopg2/__init__.py": ""}, "psycopg2_binary-2.9", tag="py3-none-any")
    lock = 'lock-version = "1.0"\n[[packages]]\nname = "psycopg2"\nversion = "2.9"\n'
    lock += 'sdist = { path = "a.tar.gz" }\n'
    (shop.folder / "pylock.toml").write_text(lock)
    (step,) = plan(shop, "pylock.toml", "--find-links", ".")["steps"]
    assert (step["packages"], step["verified"]) == (["psycopg2-binary==2.9"], True)
    assert step["command"].startswith("pip uninstall -y psycopg2 &&")


def test_a_long_command_is_continued_and_still_runs(shop):
    names = [
        "libGL.so.1",
        "libEGL.so.1",
        "libX11.so.6",
        "libxcb.so.1",
        "libpq.so.5",
        "libva.so.2",
        "libpulse.so.0",
    ]
    arguments = [needing(shop, *names), "-t", "rhel:9"]
    lines = shop.run("fix", *arguments).stdout.splitlines()
    assert max(map(len, lines)) <= 80
    pasted = "dnf() { printf '%s\\n' \"$@\"; }\n" + "\n".join(
        each for each in lines if each.startswith(" " * 7)
    )
    words = subprocess.run(["sh", "-c", pasted], capture_output=True, text=True).stdout.split()
    assert words[2:] == plan(shop, *arguments)["steps"][0]["packages"]


def test_the_missing_libraries_of_one_file_are_one_finding(shop):
    result = shop.check(needing(shop, "libGL.so.1", "libpq.so.5", "libnowhere.so.1"), "-t", "debian:12-slim")
    (missing,) = result["findings"]
    assert [each["package"] for each in missing["libraries"]] == ["libgl1", "libpq5", None]
    assert missing["loader_message"].startswith("libGL.so.1: ")
    assert "apt-get install libgl1 libpq5" in missing["fixes"][0]


def test_five_broken_packages_fit_one_screen(shop):
    wheels = [shop.wheel({f"sound{number}.py": ""}, f"sound{number}-1") for number in range(5)]
    for name in "abcde":
        libraries = [shop.library(f"libabsent_{name}{number}.so.1") for number in range(3)]
        module = shop.module(f"broken_{name}", "", *libraries)
        wheels.append(shop.wheel({module.name: module}, f"broken_{name}-1"))
    lines = shop.run("check", *wheels).stdout.splitlines()
    assert len(lines) <= 60
    assert all(len(line) <= 80 or len(line.split()) == 1 for line in lines)
    assert sum("error[library-missing]: broken-" in line for line in lines) == 5


def test_a_page_beside_the_text_adds_no_tree_to_it(shop):
    wheel = needing(shop)
    assert shop.run("check", wheel, "--report", "html=r.html").stdout == shop.run("check", wheel).stdout
