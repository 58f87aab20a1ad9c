"""Programs that die at once, wheels of programs, and the byte code of frozen ones."""

import subprocess
import sys

import pytest

import package_writer
from workshop import MACHINE, SUFFIX, finding, rules

PLATFORM = f"py3-none-linux_{MACHINE}"


def program(shop, source, *flags):
    command = ["gcc", "-w", "-xc", "-", "-xnone", "-o", "tool", "-Wl,--no-as-needed,-z,lazy", *flags]
    subprocess.run(command, input=source, text=True, cwd=shop.folder, check=True)
    return shop.folder / "tool"


@pytest.mark.parametrize(
    ("body", "level", "verdict"),
    [
        ('puts("a"); return second() + 1;', "-O0", "fails"),
        ("return through();", "-O2", "fails"),
        ('if (count > 1) puts("a"); second(); return 0;', "-O0", "unknown"),
        ("if (count > 1) second(); return 0;", "-O2", "loads"),
        ("exit(0); second();", "-O0", "loads"),
    ],
)
def test_a_main_that_calls_what_is_absent(shop, body, level, verdict):
    through = "int second(void); int through(void) { return second(); }"
    library = shop.library("libx.so", "int first(void) {} int second(void) {} int through(void) {}")
    declarations = "int first(void), second(void), through(void), puts(const char *); void exit(int);"
    source = f"{declarations} int unused(void) {{ return first(); }} int main(int count) {{ {body} }}"
    tool = program(shop, source, level, library, "-Wl,-rpath,$ORIGIN")
    shop.library("libx.so", through, "-Wl,-z,lazy")
    done = subprocess.run([tool], capture_output=True, text=True)
    result = shop.check(tool)
    assert (result["verdict"], done.returncode != 0) == (verdict, verdict != "loads")
    assert verdict != "fails" or result["loader_message"] == done.stderr.strip()


@pytest.mark.parametrize(
    ("files", "place", "is_needed"),
    [
        ({"pkg/__init__.py": "import os"}, "pkg-1.0.data/scripts/tool", True),
        ({"pkg/__init__.py": "# Only a marker"}, "pkg/bin/tool", True),
        (
            {
                "pkg/a.py": "main = 1",
                "pkg-1.0.dist-info/entry_points.txt": "[console_scripts]\ntool = pkg.a:main",
            },
            "pkg/tool",
            True,
        ),
        ({"pkg/__init__.py": "import os"}, "pkg/bin/tool", False),
    ],
)
def test_a_wheel_of_a_program(shop, files, place, is_needed):
    for flags in ([], [shop.library("gone/libgone.so.1")]):
        tool = program(shop, "int main(void) {}", *flags)
        starts = subprocess.run([tool], capture_output=True).returncode == 0
        result = shop.check(shop.wheel(files | {place: tool}, tag=PLATFORM))
        assert rules(result) == ([] if starts else ["library-missing"])
        assert result["verdict"] == ("fails" if is_needed and not starts else "loads")


def test_a_wheel_with_a_build_of_its_program_for_each_machine(shop, foreign):
    tool = program(shop, "int main(void) {}")
    files = {"pkg/__init__.py": "", "pkg/other/tool": foreign(tool)}
    assert shop.check(shop.wheel(files, tag="py3-none-any"))["verdict"] == "fails"
    assert shop.check(shop.wheel(files | {"pkg/own/tool": tool}, tag="py3-none-any"))["verdict"] == "loads"


def test_the_program_of_a_wheel_in_a_venv(shop):
    tool = program(shop, "int main(void) {}", shop.library("gone/libgone.so.1"))
    wheel = shop.wheel({"pkg/__init__.py": "import os", "pkg-1.0.data/scripts/tool": tool}, tag=PLATFORM)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "env"], cwd=shop.folder, check=True)
    pip = [sys.executable, "-m", "pip", "--python", "env/bin/python", "install", "-q", "--no-index", wheel]
    subprocess.run(pip, cwd=shop.folder, check=True)
    (shop.folder / "env/bin/tool").chmod(0o755)
    assert rules(shop.check("env")) == ["library-missing"]
    (shop.folder / "env/bin/tool").write_bytes(program(shop, "int main(void) {}").read_bytes())
    assert rules(shop.check("env")) == []


FROZEN = {
    "missing": ({"app.py": '"""Text."""\nimport os, json\ndef f(): pass\nimport absent'}, "fails"),
    "deep": (
        {
            "app.py": "from a import b",
            "a/__init__.py": "",
            "a/b.py": "from . import c",
            "a/c.py": "import a.d",
        },
        "fails",
    ),
    "module": ({"app.py": "import broken"}, "fails"),
    "late": ({"app.py": "print()\nimport absent"}, "unknown"),
    "by name": ({"app.py": "__import__('absent')"}, "unknown"),
    "sound": ({"app.py": "from a import b", "a/__init__.py": "b = 1"}, "unknown"),
    "guarded": ({"app.py": "try: import absent\nexcept ImportError: pass"}, "unknown"),
    "supplied": (
        {"app.py": "import a, absent", "a.py": "import sys\nsys.modules['absent'] = sys"},
        "unknown",
    ),
}


@pytest.mark.parametrize("case", FROZEN)
def test_a_frozen_program_is_no_pass(shop, case):
    sources, verdict = FROZEN[case]
    files = {"libpython3.so": shop.library("libpython3.so", "void PyModule_Create2(void) {}")}
    if case == "module":
        files["broken" + SUFFIX] = shop.module("broken", "", shop.library("gone/libgone.so.1"))
    package_writer.lay_out(
        shop.folder / "site", files | {name: text.encode() for name, text in sources.items()}
    )
    error = shop.really("import app")
    result = shop.check(
        package_writer.freeze(program(shop, "int main(void) {}"), files, "libpython3.so", sources)
    )
    assert result["verdict"] == verdict
    if verdict == "fails":
        assert result["loader_message"] == error
    else:
        assert finding(result, "module-missing" if case == "supplied" else "byte-code-unread")
