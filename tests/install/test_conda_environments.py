"""Reading and solving an environment.yml for a target."""

import pytest

from install.channel import SUBDIR, needs_micromamba, on_x86, program, versions
from workshop import MACHINE, finding


@needs_micromamba
@on_x86
@pytest.mark.parametrize(
    ("need", "variable", "enough", "too_little"),
    [
        ("__glibc >=2.28", "GLIBC", ("rhel:8", "2.28"), ("centos:7", "2.17")),
        ("__cuda >=12.1", "CUDA", ("rhel:8,driver=535", "12.2"), ("rhel:8,driver=525", "12.0")),
        (
            "__archspec 1 ^x86_64_v[34]$",
            "ARCHSPEC",
            ("rhel:8,cpu=haswell", "x86_64_v3"),
            ("rhel:8,cpu=nehalem", "x86_64_v2"),
        ),
    ],
)
def test_it_is_solved_for_the_target(channel, need, variable, enough, too_little):
    channel.module("a", version="1")
    channel.module("a", depends=[need], version="2")
    variable = f"CONDA_OVERRIDE_{variable}"
    for (target, value), other, expected in ((enough, too_little, "2"), (too_little, enough, "1")):
        file = channel.environment("a")
        # This machine's own setting must not count.
        result = channel.check(file, "-t", target, **{variable: other[1]})
        assert versions(result) == channel.create(file, **{variable: value}) == {"a": expected}
    file = channel.environment("a=2")
    assert channel.create(file, **{variable: too_little[1]}) is None
    found = finding(channel.check(file, "-t", too_little[0]), "environment-unsolvable")
    assert (found["stage"], found["severity"]) == ("install", "error")
    assert too_little[1] in found["message"]
    assert " and " not in found["message"]
    assert need.split()[0] in found["cause"]


@needs_micromamba
@on_x86
def test_what_the_target_does_not_tell_is_no_failure(channel):
    channel.module("gpu", depends=["__cuda"])
    channel.module("fast", depends=["__archspec 1 x86_64_v4"])
    result = channel.check(channel.environment("gpu"), "-t", "rhel:8")
    assert result["verdict"] == "loads"
    assert "NVIDIA driver" in str(result["assumptions"])
    assert channel.check(channel.environment("fast"), "-t", "rhel:8")["verdict"] == "unknown"
    result = channel.check(channel.environment("gpu"), "-t", "rhel:8/aarch64")
    assert "linux-aarch64" in finding(result, "environment-unsolvable")["message"]


def test_a_solvers_own_error_is_no_verdict(channel, solver):
    channel.module("a")
    assert "mistyped" in channel.error(channel.environment("mistyped"), "-t", "rhel:8/" + MACHINE)
    channel.url += "-absent"
    assert "channel-absent" in channel.error(channel.environment("a"), "-t", "rhel:8/" + MACHINE)


def test_without_a_solver_it_says_how_to_get_one(channel):
    package = channel.module("a")
    channel.env["PATH"] = "/absent"
    assert "install Miniforge" in channel.error(channel.environment("a"))
    assert channel.check(channel.explicit(package))["verdict"] == "loads"


@needs_micromamba
def test_the_pip_part_goes_on_top_of_what_conda_installs(shop, channel):
    channel.python()
    channel.module("base", version="1")
    wheels = shop.folder / "project/wheels"
    wheels.mkdir()
    for name, requires in (("base-2", []), ("top-1", ["base"]), ("newer-1", ["base>=2"])):
        wheel = shop.wheel(
            {f"{name[:-2]}.py": "import base"},
            name,
            tag="py3-none-any",
            metadata=[f"Requires-Dist: {each}" for each in requires],
        )
        wheel.rename(wheels / wheel.name)
    for asked, base in (("top", "1"), ("newer", "2")):
        file = channel.environment("base", f"pip: [--no-index, --find-links wheels, {asked}]")
        result = channel.check(file, "-t", "debian:12")
        assert (result["verdict"], versions(result)) == ("loads", {asked: "1", "base": base})


@needs_micromamba
def test_selectors_variables_and_urls_of_an_environment(shop, channel):
    package = channel.module(
        "a", "import os\nif os.environ.get('PYTHONOPTIMIZE') != '3.10':\n    raise OSError"
    )
    channel.module("a", "raise OSError", version="2")
    channel.module("b")
    dependencies = (channel.link(package), "sel(linux): b", "sel(win): absent")
    result = channel.check(channel.environment(*dependencies, more="variables: {PYTHONOPTIMIZE: 3.10}"))
    assert (result["verdict"], versions(result)) == ("loads", {"a": "1", "b": "1"})


@needs_micromamba
def test_the_variables_of_an_environment_are_set(shop, channel, root):
    library = shop.library("root/opt/lib/libx.so")
    channel.add("app", {"bin/app": program(shop, library)})
    for more, verdict in (("", "fails"), ("variables: {LD_LIBRARY_PATH: /opt/lib}", "loads")):
        assert channel.check(channel.environment("app", more=more), "-t", root)["verdict"] == verdict


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}x]\n" for n in range(9))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("dependencies:\n  - a\n - b\n", "line 3: this is not YAML"),
        ("dependencies: []\n", "nothing to check"),
        ("dependencies: a\n", "line 1: a list is expected"),
        ("dependencies:\n- --prefix=/x\n", "line 2: this is not a conda package"),
        ("dependencies:\n- a-1-0.conda\n", "line 2: this is not a conda package"),
        ("dependencies:\n- npm: [a]\n", 'only "pip"'),
        ("channels: [--offline]\ndependencies: [a]\n", "is not a channel"),
        ("channels: ['gopher://a.test/b']\ndependencies: [a]\n", "is not a channel"),
        ("dependencies: " + "[" * 100 + "]" * 100, "nested over 32 deep"),
        ("dependencies: &a [*a]", "no anchor"),
        pytest.param(LAUGHS + "dependencies: *a9", "with its aliases", id="aliases"),
        ("version: 99\nenvironments: {}\n", "version 99"),
        (
            "version: 6\nenvironments: {default: {packages: {linux-64: [conda: a-1-0.conda]}}}\n",
            "does not describe",
        ),
        ("metadata: {}\npackage: [{platform: linux-64, manager: conda}]\n", '"url" is missing'),
        ("@EXPLICIT\nhttps://a.test/..%2f.-1-0.conda\n", "not a conda package"),
        ("@EXPLICIT\na-1-0.conda#0f\n", "hexadecimal digits"),
        ("@EXPLICIT\n", "nothing to check"),
    ],
)
def test_a_damaged_file_is_refused_in_words(channel, text, words):
    channel.env["PATH"] = "/absent"
    assert words in channel.error(channel.write("file", text))


def test_aliases_and_merges_are_followed(channel):
    package = channel.module("a")
    text = f"version: 6\nx: &x {{packages: {{{SUBDIR}: &list [conda: {package}]}}}}\n"
    file = channel.write("pixi.lock", text + "environments: {default: {<<: *x}}\npackages: *list\n")
    assert versions(channel.check(file)) == {"a": "1"}


@needs_micromamba
def test_every_command_takes_an_environment(shop, channel, root):
    library = shop.library("libown.so", "", shop.library("away/libGL.so.1"), "-Wl,-rpath,$ORIGIN")
    package = channel.add("own", {"lib/libown.so": library})
    channel.module("a")
    file = channel.environment("own")
    channel.add("libgl", {"lib/libGL.so.1": shop.folder / "away/libGL.so.1"})
    (step,) = shop.report("fix", file, "-t", root, env=channel.env)[0]["steps"]
    assert (step["command"], step["verified"]) == ("conda install -y -c conda-forge libgl", True)
    assert "depend on the target" in shop.run("inspect", file, env=channel.env).stderr
    assert "libGL.so.1" in shop.run("inspect", channel.explicit(package)).stdout
    assert shop.run("gate", "--init", channel.environment("a"), env=channel.env).returncode == 0
    assert shop.run("gate", file, env=channel.env).returncode == 0
    (shop.folder / "hostfit.toml").write_text(f'targets = "{root}"')
    assert shop.run("gate", channel.environment("own"), env=channel.env).returncode == 1


@needs_micromamba
def test_conda_meets_the_pin_of_its_own_package(shop, channel):
    channel.python()
    channel.module("a", "raise ImportError('broken')", ["python"], version="1")
    channel.module("a", "", ["python"], version="2")
    report, _ = shop.report("fix", channel.environment("a=1"), "--import", "a", env=channel.env)
    (step,) = report["steps"]
    assert (step["command"], step["verified"]) == ("conda install -y -c conda-forge a==2", True)
