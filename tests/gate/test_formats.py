"""The reports for CI and for people."""

import html.parser
import json
import re
import xml.etree.ElementTree as ET

import pytest

from harness.generators import rule_list
from workshop import TAG, TOP

FORMATS = ["text", "json", "sarif", "junit", "markdown", "html"]
HOSTILE = (
    b"lib<script>x</script>\"'&]]>[a](b)`|\x1b[31m\xc2\x9b\xff\n::error::x ::warning::y ##[error]z"
    + b" ::a" * 40
)


@pytest.fixture
def failing(shop):
    return shop.package(
        shop.module("native", "#include <math.h>\ndouble f(double x) { return exp(x); }", "-lm")
    )


def rendered(shop, wheel, form, command="check"):
    targets = ["-t", "ubuntu:18.04", "-t", "ubuntu:20.04"] if command == "check" else []
    return shop.run(command, wheel, *targets, "--format", form).stdout


def test_sarif(shop, failing):
    (run,) = json.loads(rendered(shop, failing.name, "sarif"))["runs"]
    (result,) = run["results"]
    assert (result["ruleId"], result["level"]) == ("version-missing", "error")
    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == ["version-missing"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == failing.name
    assert "GLIBC_2.29' not found" in result["message"]["text"]


def test_sarif_points_at_the_wheel_at_fault(shop, failing):
    other = shop.wheel({"aaa.py": ""}, "aaa-1")
    report = shop.run("check", other.name, failing.name, "-t", "ubuntu:18.04", "--format", "sarif").stdout
    (result,) = json.loads(report)["runs"][0]["results"]
    place = result["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]) == (failing.name, {"startLine": 1})
    assert result["partialFingerprints"]


def test_junit(shop, failing):
    suite = ET.fromstring(
        shop.run(
            "check", failing, "absent.whl", "-t", "ubuntu:18.04", "-t", "ubuntu:20.04", "--format", "junit"
        ).stdout
    )[0]
    assert [suite.get(count) for count in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert [[child.tag for child in case] for case in suite] == [["failure"], [], ["error"]]


def test_markdown(shop, failing):
    assert "| pkg 1.0 | ✗ version-missing | ✓ imports |" in rendered(shop, failing, "markdown")


def test_html_is_self_contained_and_marks_the_failing_path(shop, failing):
    page = rendered(shop, failing, "html")
    assert not re.search(r"<script|<link|src=|url\(|href=\"[^#]", page)
    assert re.search(r'class="failing"><title>libm.so.6<', page)


class Tags(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.names = set()
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.names.add(tag)


@pytest.mark.parametrize("command", ["check", "audit"])
@pytest.mark.parametrize("form", FORMATS)
def test_names_stay_text(shop, form, command):
    shop.compile("libevil.so", "", b"-Wl,-soname," + HOSTILE)
    wheel = shop.package(shop.module("native", "", "-levil"), tag=TAG.replace("linux", "manylinux2014"))
    output = rendered(shop, wheel, form, command)
    assert "script" in output
    assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]|##\[|^\s*::", output, re.MULTILINE)
    if form == "html":
        assert "script" not in Tags(output).names
    if form == "markdown":
        assert not re.search(r"(?<!\\)(<script|\[a\])", output)
    if form == "junit":
        assert "<script>" in "".join(ET.fromstring(output).itertext())


def test_the_rule_page_is_current(shop):
    assert rule_list.PAGE.read_text() == rule_list.text(shop.hostfit), "run tools/generate rule-list"


def test_explain(shop):
    assert "1,664 bytes" in shop.run("explain", "static-tls").stdout
    one = shop.run("explain", "static-tls", "--format", "markdown").stdout
    assert one.startswith("## static-tls\n")
    assert one in shop.run("explain", "--format", "markdown").stdout
    assert "did you mean static-tls?" in shop.run("explain", "static-tsl").stderr


def test_every_rule_in_the_source_is_described_and_tested(shop):
    described = {
        line.split()[0] for line in shop.run("explain").stdout.splitlines() if not line.startswith(" ")
    }
    source = "".join(path.read_text() for path in (TOP / "src").rglob("*.cc"))
    tests = "".join(path.read_text() for path in (TOP / "tests").rglob("*.py"))
    assert set(re.findall(r'\.rule = "([a-z0-9-]+)"', source)) <= described
    assert {rule for rule in described if f'"{rule}"' not in source} == set()
    assert {rule for rule in described if f'"{rule}"' not in tests} == set()


def test_the_github_action(shop, failing):
    (shop.folder / "rules.toml").write_text('targets = "ubuntu:18.04"')
    settings = {
        "HOSTFIT": str(shop.hostfit),
        "HOSTFIT_PATHS": f"{failing}\n",
        "HOSTFIT_POLICY": "rules.toml",
        "HOSTFIT_SARIF": "out.sarif",
    }
    assert shop.action(settings).returncode == 1
    assert "version-missing" in (shop.folder / "summary.md").read_text()
    assert "version-missing" in (shop.folder / "out.sarif").read_text()
