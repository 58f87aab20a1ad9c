"""Code that Python or a shell reads from its standard input."""

import pytest

FORMS = [
    "python3 - <<E\nimport MODULE\nE",
    "python3 <<'E'\nprice = '$(x'\nimport MODULE\nE",
    'python3 -u - one <<-E\n\timport sys\n\tif sys.argv == ["-", "one"] and __file__: import MODULE\n\tE',
    'name=MODULE; env python3 - "$(id -u)" <<E\nimport $name\nE',
    "echo 'import MODULE' | python3",
    "cat <<E | python3 -\nimport MODULE\nE",
    "echo 'import MODULE' >/dev/null; python3 <code",
    'ready() {\npython3 <<E\nurl = "$SECRET/$(id -u)"\nprint(url, ${#SECRET})\nimport MODULE\nE\n}\nready',
    "sh <<E\npython3 -c 'import MODULE'\nE",
]


@pytest.mark.parametrize("form", FORMS)
def test_its_imports_count(machine, form):
    for module, verdict, rule in ("os", "loads", None), ("absent", "fails", "module-missing"):
        machine.put({"app/code": f"import {module}"})
        script = form.replace("MODULE", module) + "\n"
        first = machine.agree(["sh", "-c", script], verdict, rule, env={"SECRET": "xCANARY"})
        assert "CANARY" not in str(first)


def test_a_here_string(machine):
    machine.agree(["bash", "-c", "python3 <<<'import absent'"], "fails", "module-missing")


@pytest.mark.parametrize(
    "script",
    [
        "python3 -c '' <<E\nimport absent\nE",
        "python3 3<<E </dev/null\nimport absent\nE",
        "id | python3 --version",
        "cat <<E\n E\nabsent\nE",
    ],
)
def test_what_is_not_read_as_code_is_silent(machine, script):
    machine.agree(["sh", "-ec", script], "loads")


@pytest.mark.parametrize(
    "script",
    [
        "id | python3",
        "id | sh",
        "python3 <<E\n$SECRET\nE",
        "python3 <<E\nimport $SECRET\nE",
        "{ read first; python3; } <<E\nimport absent\nE",
    ],
)
def test_code_that_is_not_known_is_unknown(machine, script):
    first = machine.agree(["sh", "-c", script], "unknown", "start-undecided", env={"SECRET": "xCANARY"})
    assert "from its input" in first["cause"]
