"""A Dockerfile as people save and name it, and its reports."""

import json

import pytest

from workshop import finding, rules

TEXT = """\
# syntax=docker/dockerfile:1
ARG V=3.12
FROM python:${V}-slim AS base
ENV TOKEN=hunter2-hunter2 \\
    # a comment

    PYTHONPATH=/srv
COPY main.py /srv/
FROM base
CMD ["python", "-m", "main"]
"""
DOUBLING = "".join(f"FROM scratch\nCOPY --from={n} / /a\nCOPY --from={n} / /b\n" for n in range(60))


@pytest.fixture
def app(shop):
    (shop.folder / "main.py").write_text("from typing import Self\n")

    def write(text=TEXT, name="Dockerfile"):
        (shop.folder / name).parent.mkdir(exist_ok=True)
        (shop.folder / name).write_bytes(text.encode())
        return name

    return write


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Dockerfile", TEXT),
        ("api.dockerfile", "\ufeff" + TEXT.replace("\n", " \r\n")),
        ("recipe", "\n\n" + TEXT.replace("FROM", "from").replace("CMD", "  cmd").rstrip()),
        ("docker/Dockerfile", TEXT),
    ],
    ids=["clean", "Windows", "by its content", "built from above"],
)
def test_the_answer_follows_its_arguments(shop, app, name, text):
    assert shop.check(app(text, name))["verdict"] == "loads"
    result = shop.check(name, "--build-arg", "V=3.10")
    assert (result["verdict"], result["findings"][0]["source"]["file"]) == ("fails", name)
    assert "hunter2" not in json.dumps(result)


def test_sarif_points_at_the_line(shop, app):
    app(TEXT.replace("COPY main.py /srv/\n", "COPY <<END /srv/main.py\nimport absent\nEND\n"))
    (result,) = json.loads(shop.run("check", ".", "--format", "sarif").stdout)["runs"][0]["results"]
    place = result["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == ("Dockerfile", 8)


def test_the_line_of_dockerignore_is_named(shop, app):
    app(TEXT.replace("COPY main.py", "COPY ."))
    assert shop.check(".")["verdict"] == "loads"
    app("# tools\r\nm*.py\r\n", ".dockerignore")
    assert finding(shop.check("."), "module-missing")["source"] == {"file": ".dockerignore", "line": 2}


def test_it_is_a_target_too_and_a_stage_can_be_named(shop, app):
    app(TEXT + "RUN make\nFROM python:3.10-slim\n")
    wheel = shop.wheel({"pkg/__init__.py": "from typing import Self"}, tag="py3-none-any")
    assert shop.check(wheel, "-t", "Dockerfile")["verdict"] == "fails"
    assert shop.check(wheel, "-t", "Dockerfile", "--stage", "base")["verdict"] == "loads"
    assert rules(shop.check(wheel, "-t", "Dockerfile", "--stage", "1")) == ["build-fails"]


def test_a_base_that_cannot_be_had_is_unknown(shop, app):
    result = shop.check(app("FROM example.invalid/base:1\nCOPY main.py /\nRUN x\n"), "--offline")
    assert (result["verdict"], rules(result)) == ("unknown", ["build-undecided"])


def test_a_context_cannot_lead_out(shop, app):
    (shop.folder / "app").mkdir()
    (shop.folder / "app/link").symlink_to(shop.folder)
    for source in ("../main.py", "link/main.py"):
        app(f"FROM python:3.12-slim\nCOPY {source} /\n", "app/Dockerfile")
        assert rules(shop.check("app/Dockerfile", "app")) == ["build-fails"]


def test_inspect_names_what_is_not_understood(shop, app):
    app(TEXT + "RUN apt-get -y install x && rm -rf /a\nRUN cd /srv; npm ci\nRUN pip install --odd x\n")
    report, status = shop.report("inspect", "Dockerfile")
    lines = [(each["line"], each["command"]) for each in report["dockerfiles"][0]["run_lines"]]
    assert (status, lines) == (0, [(11, None), (12, "npm"), (13, "pip install --odd")])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no FROM line"),
        ("FROM scratch\rCMD x\r", "carriage return alone"),
        ("FROM scratch\nCOPPY a b\n", "line 2: this is no instruction; did you mean copy?"),
        ("FROM scratch\nRUN <<END\n", "line 2: a here-document has no line that ends it"),
        ("FROM scratch\nENV A=${B\n", "line 2: "),
        ("FROM scratch AS a\nCOPY --from=a / /\n", "depends on itself"),
        ("FROM scratch\nENV A=12345678\n" + "ENV A=$A$A\n" * 40, "a value is longer than"),
        ("FROM scratch\n" + "EXPOSE 1\n" * 3000, "over 2000 instructions"),
        ("FROM debian:12-slim\n" + DOUBLING, "--limit entries"),
        ("FROM scratch\nCOPY . /" + "a" * 256, "line 2: a path is longer than Linux allows"),
        ("FROM scratch\nWORKDIR " + "/a" * 200_000, "line 2: a path is longer than Linux allows"),
    ],
    ids=range(11),
)
def test_bad_text_is_refused_with_its_cause(shop, app, text, message):
    done = shop.run("check", app(text), "--limit", "entries=5000")
    assert done.returncode == 2 and message in done.stderr


def test_an_argument_may_be_a_secret(shop, app):
    result = shop.check(
        app("FROM python:3.12-slim\nARG KEY\nCOPY $KEY.pem /\n"), "--build-arg", "KEY=hunter2x"
    )
    assert "$KEY.pem" in finding(result, "build-fails")["message"] and "hunter2x" not in json.dumps(result)


@pytest.mark.parametrize(("line", "verdict"), [("", "fails"), ("RUN apk add x\n", "unknown")])
def test_a_shell_that_packages_may_bring_earns_no_pass(shop, app, line, verdict):
    text = f'FROM python:3.12-alpine\n{line}COPY --chmod=755 <<END /start\n#!/bin/bash\nEND\nCMD ["/start"]\n'
    assert shop.check(app(text), "--offline")["verdict"] == verdict
