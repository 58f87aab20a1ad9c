"""CPU levels in the audit, the gate and the HTML report."""

import pytest

from harness.accuracy.cpu_fixtures import X86, really
from workshop import MACHINE, finding, rules

pytestmark = pytest.mark.skipif(MACHINE != "x86_64", reason="the fixtures are x86-64 assembly")
_INSTRUCTIONS = {1: "nop", 2: "popcnt %eax, %eax", 3: "vpaddd %ymm0, %ymm0, %ymm0"}


def wheel_for(shop, level, at_load=True, name="pkg-1.0", platform="manylinux_2_17"):
    source = (
        f'{"__attribute__((constructor))" * at_load} void use(void) {{ __asm__("{_INSTRUCTIONS[level]}"); }}'
    )
    return shop.wheel({"libx.so": shop.library("libx.so", source)}, name, f"py3-none-{platform}_x86_64")


@pytest.mark.parametrize(
    ("level", "at_load", "severity"), [(3, True, "error"), (2, True, "warning"), (3, False, "warning")]
)
def test_audit_holds_the_level_against_the_tag(shop, level, at_load, severity):
    report, status = shop.report("audit", wheel_for(shop, level, at_load))
    real = really(X86, "core2duo", [X86.opener(shop.folder), "./libx.so"], shop.folder)
    assert (bool(real.failure), real.crashes_in_use) == (at_load, not at_load)
    found = finding(report["results"][0], "tag-cpu")
    assert (found["severity"], status) == (severity, int(severity == "error"))
    assert f"x86-64-v{level}" in found["message"]


@pytest.mark.parametrize(("level", "platform"), [(1, "manylinux_2_17"), (3, "linux")])
def test_audit_is_silent_when_no_promise_is_broken(shop, level, platform):
    assert "tag-cpu" not in rules(
        shop.report("audit", wheel_for(shop, level, platform=platform))[0]["results"][0]
    )


@pytest.mark.parametrize(
    ("policy", "rule"),
    [('[ceilings]\ncpu = "x86-64-v2"', "ceiling-exceeded"), ('baseline = "last.json"', "baseline-exceeded")],
)
def test_gate_stops_a_rise(shop, policy, rule):
    (shop.folder / "hostfit.toml").write_text('targets = "debian:12"\n' + policy)
    last = wheel_for(shop, 2, False)
    shop.run("inspect", last, "--format", "json", "-o", "last.json")
    assert shop.run("gate", last).returncode == 0
    report, status = shop.report("gate", wheel_for(shop, 3, False, "pkg-2.0"))
    assert status == 1
    assert any(rule in rules(result) for result in report["results"])


def test_html_shows_which_cpus_will_do(shop):
    page = shop.run("check", wheel_for(shop, 3, False), "--format", "html").stdout
    assert page.count("loads only") == 3
    assert "haswell" in page
