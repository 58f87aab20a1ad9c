"""`hostfit gate`: the policy file, its limits, severities and waivers."""

import pytest

from workshop import MACHINE, MINOR

USES_EXP = "#include <math.h>\ndouble f(double x) { return exp(x); }"
TAG = f"cp3{MINOR}-cp3{MINOR}-linux_{MACHINE}"


def gate(shop, policy, *arguments, name="hostfit.toml"):
    """The exit status, and each finding's severity by its rule."""
    (shop.folder / name).write_bytes(policy if isinstance(policy, bytes) else policy.encode())
    report, status = shop.report("gate", *arguments)
    found = {each["rule"]: each["severity"] for result in report["results"] for each in result["findings"]}
    found.pop("tag-plain-linux", None)
    return status, found


@pytest.fixture
def wheel(shop):
    """Needs GLIBC_2.29."""
    return shop.package(shop.module("native", USES_EXP, "-lm"))


@pytest.fixture
def needy_wheel(shop):
    return shop.package(shop.module("native", "", shop.library("libfancy.so.8")))


def test_targets(shop, wheel):
    assert gate(shop, 'targets = ["ubuntu:20.04", "debian:12"]', wheel) == (0, {})
    assert gate(shop, 'targets = ["ubuntu:20.04", {name = "ubuntu:18.04", cpu = "Haswell"}]', wheel) == (
        1,
        {"version-missing": "error"},
    )


@pytest.mark.parametrize("pythons", [("3.12", "3.8"), ("3.8", "3.12")])
def test_one_profile_with_two_pythons_is_judged_for_each(shop, root, pythons):
    """On one thread, the first target's result is at hand when the second is checked."""
    assert shop.run("profile", root, "-o", "node.hostfit").returncode == 0
    wheel = shop.wheel({"pkg.py": ""}, tag="py3-none-any", metadata=["Requires-Python: >=3.12"])
    targets = ", ".join(f'{{name = "node.hostfit", python = "{python}"}}' for python in pythons)
    (shop.folder / "hostfit.toml").write_text(f"targets = [{targets}]")
    report, status = shop.report("gate", wheel, "-j1")
    checks = [result for result in report["results"] if result["action"] == "import"]
    assert {each["target"]["python"]: each["verdict"] for each in checks} == {"3.12": "loads", "3.8": "fails"}
    assert status == 1


def test_pyproject_with_a_bom_and_crlf(shop, wheel):
    policy = '\ufeff[project]\r\nname = "x"\r\n[tool.hostfit]\r\ntargets = "ubuntu:18.04"\r\n'
    assert gate(shop, policy, wheel, name="pyproject.toml")[0] == 1


def test_imports_and_dependencies(shop):
    app = shop.wheel(
        {"app.py": "import helper"}, "app-1.0", "py3-none-any", metadata=["Requires-Dist: helper"]
    )
    helper = shop.wheel({"helper.py": ""}, "helper-1.0", "py3-none-any")
    assert gate(shop, 'imports = ["app"]', app)[0] == 3
    assert gate(shop, f'imports = ["app"]\ndependencies = ["{helper.name}"]', app) == (0, {})
    assert gate(shop, f'imports = ["absent"]\ndependencies = ["{helper.name}"]', app)[0] == 1


def test_the_audit_is_part_of_it(shop):
    wheel = shop.package(
        shop.module("native", USES_EXP, "-lm"), tag=f"cp3{MINOR}-cp3{MINOR}-manylinux2014_{MACHINE}"
    )
    assert gate(shop, "", wheel) == (1, {"tag-version": "error"})


def test_ceilings(shop, wheel):
    assert gate(shop, '[ceilings]\nglibc = "2.29"', wheel) == (0, {})
    assert gate(shop, '[ceilings]\nglibc = "2.28"', wheel) == (1, {"ceiling-exceeded": "error"})
    assert "because   exp" in shop.run("gate", wheel).stdout


def test_allowed_libraries(shop, needy_wheel):
    policy = 'targets = "debian:12"\nunknown = "allow"\nallowed-libraries = ["%s"]'
    assert gate(shop, policy % "libfancy.*", needy_wheel) == (0, {})
    assert gate(shop, policy % "libnccl*", needy_wheel)[1]["library-not-allowed"] == "error"


def test_unknown_blocks_by_default(shop, needy_wheel):
    assert gate(shop, 'targets = "debian:12"', needy_wheel) == (3, {"library-unseen": "unknown"})


def test_gpus_need_some_gpu_code(shop, wheel):
    assert gate(shop, 'gpus = ["A100"]', wheel) == (1, {"gpu-not-covered": "error"})


@pytest.mark.parametrize(("level", "expected"), [("error", (1, {"build-rpath": "error"})), ("off", (0, {}))])
def test_severity_by_rule(shop, level, expected):
    wheel = shop.package(shop.module("native", "", "-Wl,-rpath,/build"))
    assert gate(shop, f'[severity]\nbuild-rpath = "{level}"', wheel) == expected


@pytest.mark.parametrize(
    ("waiver", "expected"),
    [
        ("", (0, {"version-missing": "note"})),
        ('match = "exp"\nuntil = 2999-01-01\ntarget = "ubuntu:*"', (0, {"version-missing": "note"})),
        ('match = "native.*"', (0, {"version-missing": "note"})),
        ('match = "other.*"', (1, {"version-missing": "error", "waiver-unused": "warning"})),
        ('target = "debian:*"', (1, {"version-missing": "error", "waiver-unused": "warning"})),
        ("until = 2020-01-01", (1, {"version-missing": "error", "waiver-expired": "warning"})),
    ],
)
def test_waivers(shop, wheel, waiver, expected):
    policy = (
        f'targets = "ubuntu:18.04"\n[[waivers]]\nrule = "version-missing"\nreason = "retired soon"\n{waiver}'
    )
    assert gate(shop, policy, wheel) == expected


def test_a_waiver_for_one_file_does_not_cover_another(shop):
    other = shop.module("other", USES_EXP, "-lm")
    wheel = shop.package(shop.module("native", USES_EXP, "-lm"), {f"pkg/{other.name}": other})
    policy = (
        'targets = "ubuntu:18.04"\n[[waivers]]\nrule = "version-missing"\nreason = "x"\nmatch = "native.*"'
    )
    assert gate(shop, policy, wheel)[0] == 1


@pytest.mark.parametrize("baseline", ["old.whl", "baseline.json"])
def test_baseline(shop, baseline):
    old = shop.package(shop.module("native", "", "-lm")).rename(shop.folder / "old.whl")
    assert shop.run("inspect", old, "--format", "json", "-o", "baseline.json").returncode == 0
    policy = f'baseline = "{baseline}"'
    assert gate(shop, policy, shop.package(shop.module("native"))) == (0, {})
    for needier in ((USES_EXP, "-lm"), ("", "-l:libz.so.1")):
        assert gate(shop, policy, shop.package(shop.module("native", *needier))) == (
            1,
            {"baseline-exceeded": "error"},
        )
    assert gate(shop, policy, shop.package(shop.module("native"), name="other")) == (
        3,
        {"baseline-missing": "unknown"},
    )


@pytest.mark.parametrize("tag", [TAG, f"cp3{MINOR}-cp3{MINOR}-manylinux_2_34_{MACHINE}"])
def test_init_writes_a_policy_that_holds_the_line(shop, tag):
    wheel = shop.package(shop.module("native", USES_EXP, "-lm"), tag=tag)
    assert shop.run("gate", "--init", wheel).returncode == 0
    policy = (shop.folder / "hostfit.toml").read_text()
    assert "ubuntu:" in policy
    assert gate(shop, policy, wheel) == (0, {})
    needier = shop.package(shop.module("native", "#include <stdlib.h>\nvoid* use = arc4random;"), tag=TAG)
    assert gate(shop, policy, needier)[1]["ceiling-exceeded"] == "error"
    assert shop.run("gate", "--init", wheel).returncode == 2


@pytest.mark.parametrize(
    ("policy", "says"),
    [
        ('\ntarget = ["host"]', "hostfit.toml:2: unknown key 'target'; did you mean targets?"),
        ('[ceilings]\nglibc = "2.28"\nglibcx = "3.4"', "hostfit.toml:3: unknown key 'glibcx'; did you mean"),
        ("[ceilings]\nglibc = 2.30", "hostfit.toml:2: glibc must be in quotes"),
        ('[ceilings]\ncpu = "avx2"', "hostfit.toml:2: cpu must be a level"),
        (
            '[severity]\nbuild-rpth = "off"',
            "hostfit.toml:2: no rule is called 'build-rpth'; did you mean build-rpath?",
        ),
        ('[[waivers]]\nrule = "build-rpath"', "hostfit.toml:1: a waiver needs a rule and a reason"),
        ('targets = [{name = "host", cpu = "haswel"}]', "hostfit.toml:1: no CPU is called"),
        ('unknown = "yes"', "hostfit.toml:1: unknown must be block or allow"),
        ("format = 2", "needs a later hostfit"),
        ("targets = [", "hostfit.toml:1: "),
        ('baseline = "absent.json"', "baseline absent.json: No such file"),
    ],
)
def test_a_faulty_policy_is_refused(shop, policy, says):
    (shop.folder / "hostfit.toml").write_text(policy)
    done = shop.run("gate", shop.wheel({"pkg.py": ""}))
    assert (done.returncode, done.stdout) == (2, "")
    assert says in done.stderr


def test_no_policy_is_no_pass(shop):
    (shop.folder / ".git").mkdir()
    done = shop.run("gate", shop.wheel({"pkg.py": ""}))
    assert done.returncode == 2
    assert "gate --init" in done.stderr


def test_each_target_gets_the_build_that_is_meant_for_it(shop):
    library = shop.library("libx.so", "", "-nostdlib")
    platforms = (f"manylinux_2_28_{MACHINE}", f"musllinux_1_2_{MACHINE}")
    wheels = [shop.wheel({"libx.so": library}, tag=f"py3-none-{platform}") for platform in platforms]
    assert gate(shop, 'targets = ["ubuntu:22.04", "alpine:3.20"]', *wheels) == (0, {})
    assert gate(shop, 'targets = ["ubuntu:22.04"]', *wheels) == (3, {"no-target-fits": "unknown"})
    assert gate(shop, 'targets = ["centos:7", "alpine:3.20"]', *wheels) == (1, {"tag-unsupported": "error"})


def test_init_names_targets_for_glibc_and_for_musl(shop):
    wheels = []
    for platform, libc in (("manylinux_2_28", "libc.so.6"), ("musllinux_1_2", f"libc.musl-{MACHINE}.so.1")):
        library = shop.library("libx.so", "", "-nostdlib", shop.library(f"stand-in/{libc}", "", "-nostdlib"))
        wheels.append(shop.wheel({"libx.so": library}, tag=f"py3-none-{platform}_{MACHINE}"))
    assert shop.run("gate", "--init", *wheels).returncode == 0
    assert shop.run("gate", *wheels).returncode == 0


def test_a_baseline_is_paired_by_python(shop):
    wheels = [
        shop.wheel({"libx.so": shop.library("libx.so", code, "-lm")}, tag=f"{python}-none-linux_{MACHINE}")
        for python, code in (("py38", USES_EXP), ("py39", ""))
    ]
    shop.run("inspect", *wheels, "--format", "json", "-o", "baseline.json")
    assert gate(shop, 'baseline = "baseline.json"', *wheels) == (0, {})
    shop.wheel({"libx.so": shop.library("libx.so", USES_EXP, "-lm")}, tag=f"py39-none-linux_{MACHINE}")
    assert gate(shop, 'baseline = "baseline.json"', *wheels) == (1, {"baseline-exceeded": "error"})


def test_init_does_not_shadow_a_policy(shop, wheel):
    (shop.folder / "pyproject.toml").write_text("[tool.hostfit]\n")
    assert "holds a policy already" in shop.run("gate", "--init", wheel).stderr
    (shop.folder / "hostfit.toml").write_text("")
    assert "keep one" in shop.run("gate", wheel).stderr


def test_a_first_policy_waives_declared_dependencies_alone(shop):
    def release(imports, *declared):
        metadata = [f"Requires-Dist: {name}" for name in declared]
        return shop.wheel({"pkg.py": f"import {imports}"}, tag="py3-none-any", metadata=metadata)

    assert shop.run("gate", "--init", release("numpy, yaml, stray", "numpy", "PyYAML")).returncode == 0
    policy = (shop.folder / "hostfit.toml").read_text().replace('["host"]', '["debian:12"]')
    assert gate(shop, policy, release("numpy, yaml", "numpy", "PyYAML"))[0] == 0
    for imports, declared in (("numpy, yaml, stray", ("numpy", "PyYAML")), ("numpy, yaml", ("numpy",))):
        status, found = gate(shop, policy, release(imports, *declared))
        assert (status, found["module-not-supplied"]) == (3, "unknown")
    assert "no waiver for yaml" in shop.run("gate", release("numpy, yaml", "numpy")).stdout


def test_a_first_policy_knows_which_project_brings_a_module(shop):
    for declared, status in (("pillow", 0), ("numpy", 3)):
        wheel = shop.wheel(
            {"pkg.py": "import PIL"}, tag="py3-none-any", metadata=[f"Requires-Dist: {declared}"]
        )
        (shop.folder / "hostfit.toml").unlink(missing_ok=True)
        assert shop.run("gate", "--init", wheel).returncode == 0
        policy = (shop.folder / "hostfit.toml").read_text().replace('["host"]', '["debian:12"]')
        assert gate(shop, policy, wheel)[0] == status


def test_modules_are_waived_one_by_one_for_a_command(shop):
    wheel = shop.wheel(
        {"pkg.py": "import a, b"}, tag="py3-none-any", metadata=["Requires-Dist: a", "Requires-Dist: b"]
    )
    policy = 'targets = ["debian:12"]\nrun = "python3 -m pkg"\n'
    waivers = [
        f'[[waivers]]\nrule = "module-not-supplied"\nmatch = "{name}"\nreason = "x"\n' for name in "ab"
    ]
    for count, expected in ((1, (3, "unknown")), (2, (0, "note"))):
        status, found = gate(shop, policy + "".join(waivers[:count]), wheel)
        assert (status, found["module-not-supplied"]) == expected


@pytest.mark.parametrize(("function", "status"), [("zlibVersion", 0), ("not_in_zlib", 1)])
def test_a_first_policy_takes_zlib_and_still_checks_it(shop, function, status):
    zlib = shop.library("away/libz.so.1", f"void {function}(void) {{}}")
    wheel = shop.package(shop.module("native", f"void {function}(void);\nvoid* use = {function};", zlib))
    assert shop.run("gate", "--init", wheel).returncode == 0
    assert "allowed-libraries = []" in (shop.folder / "hostfit.toml").read_text()
    assert shop.run("gate", wheel).returncode == status


@pytest.mark.parametrize(("library", "status"), [("libcublas.so.12", 0), ("libcore.so.1", 1)])
def test_a_first_policy_allows_the_gpu_stack_alone(shop, library, status):
    wheel = shop.package(shop.module("native", "", shop.library(f"away/{library}")))
    assert shop.run("gate", "--init", wheel).returncode == 0
    assert library in (shop.folder / "hostfit.toml").read_text()
    assert shop.run("gate", wheel).returncode == status
