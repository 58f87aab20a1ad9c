"""The Python API and the GitHub Action, from a wheel that pip installs; and the program's own libraries."""

import json
import subprocess
import sys

import pytest

from workshop import CLEAN_ENVIRONMENT, TOP

pytestmark = pytest.mark.plain_build


@pytest.fixture
def own_wheel(shop):
    files = {f"hostfit/{path.name}": path for path in (TOP / "python/hostfit").glob("*.py")}
    files["hostfit-1.0.data/scripts/hostfit"] = f'#!/bin/sh\nexec "{shop.hostfit}" "$@"\n'
    wheel = shop.wheel(files, "hostfit-1.0", "py3-none-any")
    # pip keeps the mode that the archive gives.
    subprocess.run([sys.executable, "-c", _MAKE_EXECUTABLE, wheel], check=True)
    return wheel


_MAKE_EXECUTABLE = """
import sys, zipfile
with zipfile.ZipFile(sys.argv[1], "a") as archive:
    for member in archive.infolist():
        member.external_attr = 0o100755 << 16
    archive.comment = b"executable"
"""


@pytest.fixture
def wheels(shop):
    sound = shop.package(shop.module("native"), name="sound")
    return sound, shop.package(shop.module("native", "", shop.library("libgone.so")), name="broken")


def _python(shop, site, *arguments):
    environment = CLEAN_ENVIRONMENT | {"PYTHONPATH": str(site)}
    return subprocess.run(
        [sys.executable, *arguments], env=environment, cwd=shop.folder, capture_output=True, text=True
    )


@pytest.mark.parametrize("place", ["--target", "--prefix"])
def test_each_command_has_a_function(shop, own_wheel, wheels, place):
    assert shop.pip_install(own_wheel, place, shop.folder / "installed").returncode == 0
    site = next((shop.folder / "installed").rglob("hostfit-1.0.dist-info")).parent
    (shop.folder / "-rules.toml").write_text('targets = "host"')
    program = """
import json, pathlib, sys, hostfit
sound, broken = sys.argv[1], pathlib.Path(sys.argv[2])
failed = hostfit.check([broken], targets=["host", "debian:12"], imports=["broken"], env={"A": "b"})
try:
    hostfit.check("--absent")
except hostfit.Error as error:
    complaint = str(error)
print(json.dumps([
    hostfit.check(sound).verdict, failed.verdict, [each.verdict for each in failed.results],
    failed.results[0].findings[0].rule, hostfit.check(broken, targets="debian:12").verdict,
    hostfit.audit(sound).verdict, hostfit.gate(broken, policy="-rules.toml").verdict,
    hostfit.inspect(sound).results[0]["subject"], hostfit.fix(sound).steps, bool(hostfit.fix(broken).steps),
    "--absent" in complaint, list(hostfit.floor(broken).libraries),
    hostfit.floor(broken, target="host").verdict,
]))
"""
    done = _python(shop, site, "-c", program, *wheels)
    assert done.stderr == ""
    assert json.loads(done.stdout) == [
        *("loads", "fails", ["fails", "unknown"], "library-missing", "unknown"),
        *("loads", "fails", "sound 1.0", [], True, True, ["libgone.so"], "fails"),
    ]
    assert [_python(shop, site, "-m", "hostfit", "check", wheel).returncode for wheel in wheels] == [0, 1]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("python='', cpu='haswell', driver=''", "loads"),
        ("env={'A': ''}, find_links='.', options=['--report', 'json=saved.json']", "loads"),
        ("python='', cpu='absent'", "Error"),
        ("targets='', imports='sound'", "Error"),
        ("options=['-o', 'lost.json']", "Error"),
        ("options=['--output=lost.json']", "Error"),
        ("options=['--format', 'text']", "Error"),
        ("options=['--report', 'json=-']", "Error"),
        ("options='--help'", "Error"),
    ],
)
def test_arguments_give_a_report_or_an_error(shop, own_wheel, wheels, arguments, expected):
    site = shop.unpack(own_wheel)
    (site / "bin").mkdir()
    (site / "bin/hostfit").symlink_to(shop.hostfit)
    call = f"hostfit.check(sys.argv[1], {arguments}).verdict"
    program = f"import hostfit, sys\ntry: print({call})\nexcept hostfit.Error: print('Error')"
    assert _python(shop, site, "-c", program, wheels[0]).stdout.strip() == expected
    assert not (shop.folder / "lost.json").exists()


def _action(shop, settings):
    (shop.folder / "hostfit.toml").write_text('targets = "host"')
    return shop.action(settings)


@pytest.mark.parametrize(
    ("paths", "status"),
    [
        ("my dist/*/sound-*.whl", 0),
        (" my dist/a[1] \r\n\n", 0),
        ("my dist/a[1]\nmy dist/b/c ", 1),
        ("**/c/*.whl", 1),
        ("my dist/a[1]\nabsent/*.whl", 2),
    ],
)
def test_the_action_takes_patterns_and_blanks(shop, wheels, paths, status):
    for wheel, folder in zip(wheels, ["my dist/a[1]", "my dist/b/c"], strict=True):
        (shop.folder / folder).mkdir(parents=True)
        wheel.rename(shop.folder / folder / wheel.name)
    settings = {"HOSTFIT_PATHS": paths, "HOSTFIT_POLICY": "hostfit.toml\n", "HOSTFIT_SARIF": " out.sarif "}
    assert _action(shop, settings | {"HOSTFIT": str(shop.hostfit)}).returncode == status
    assert (shop.folder / "out.sarif").exists()


@pytest.mark.parametrize(
    ("variable", "status"), [("HOSTFIT_WHEEL", 1), ("HOSTFIT_WHEEL_CACHE", 1), ("absent", 2)]
)
def test_the_action_installs_a_wheel(shop, own_wheel, wheels, variable, status):
    given = {"HOSTFIT_WHEEL": "hostfit-*.whl ", "HOSTFIT_WHEEL_CACHE": own_wheel.parent}
    settings = {variable: str(given[variable])} if variable in given else {"HOSTFIT_WHEEL": "./absent.whl"}
    done = _action(shop, settings | {"HOSTFIT_PATHS": str(wheels[1])})
    assert (done.returncode, "library-missing" in done.stdout) == (status, status == 1)


def test_an_old_libstdcxx_on_the_path_does_not_stop_the_program(shop):
    shop.library("old/libstdc++.so.6", "int x;", versions="GLIBCXX_3.4 { global: x; };")
    environment = {"LD_LIBRARY_PATH": str(shop.folder / "old")}
    user = shop.library(
        "libuser.so", "#include <string>\nstd::string f(int x) { return std::to_string(x); }", language="c++"
    )
    done = shop.run("check", user, env=environment)
    assert (done.returncode, done.stderr) == (1, "")
    assert "version-missing" in done.stdout
