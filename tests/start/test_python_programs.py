"""Python's command line, and the application's own code, which is judged whole."""

import shutil
from pathlib import Path

import pytest

from workshop import MINOR, SLOW, finding

COMMANDS = [
    ["main.py"],
    ["-u", "-X", "utf8", "/app/main.py", "--port", "80"],
    ["-m", "main"],
    ["-Bmpkg"],
    ["-c", "import main; main.run()"],
    ["pkg"],
]


@pytest.mark.parametrize("arguments", COMMANDS)
def test_each_way_to_name_a_program(machine, arguments):
    for module, verdict, rule in ("os", "loads", None), ("absent", "fails", "module-missing"):
        main = f"import sys\ndef run():\n import {module}\nif __name__ == '__main__':\n sys.exit(run())"
        machine.put({"app/main.py": main, "app/pkg/__init__.py": "", "app/pkg/__main__.py": main})
        machine.agree(["python3", *arguments], verdict, rule)


def test_a_script_or_module_is_absent(machine):
    machine.agree(["python3", "main.py"], "fails", "command-missing")
    machine.agree(["python3", "-m", "main"], "fails", "module-missing", same_line=False)


def test_the_scripts_folder_is_searched_and_not_the_working_one(machine):
    machine.put({"opt/main.py": "import helper", "app/helper.py": ""})
    machine.agree(["python3", "/opt/main.py"], "fails", "module-missing")
    machine.agree(["python3", "/opt/main.py"], "loads", env={"PYTHONPATH": "."})
    machine.agree(["python3", "-I", "/opt/main.py"], "fails", "module-missing", env={"PYTHONPATH": "."})


def test_a_program_sees_its_arguments(machine):
    machine.put(
        {"app/main.py": "import sys\nif sys.argv[1] == 'b':\n import absent\nsys.exit(0)\nimport gone"}
    )
    machine.agree(["python3", "main.py", "a"], "loads")
    machine.agree(["python3", "main.py", "b"], "fails", "module-missing")


def test_a_program_exits_with_an_error(machine):
    machine.agree(["python3", "-c", "raise SystemExit(2)"], "fails", "import-raises", same_line=False)


@pytest.mark.parametrize(
    ("env", "verdict"),
    [
        ({"PYTHONHOME": "/nowhere"}, "fails"),
        ({"PYTHONHOME": "usr"}, "fails"),
        ({"PYTHONHOME": "/app:/usr"}, "fails"),
        ({"PYTHONHOME": "/usr/"}, "loads"),
        ({"PYTHONHOME": "../usr"}, "loads"),
        ({"PYTHONHOME": "/nowhere", "PYTHONPATH": f"/usr/lib/python3.{MINOR}"}, "loads"),
        ({"PYTHONHOME": "/usr:/nowhere"}, "unknown"),
    ],
)
def test_pythonhome(machine, env, verdict):
    machine.put({"app/lib.py": ""})
    rule = {"fails": "module-missing", "unknown": "import-undecided"}.get(verdict)
    first = machine.agree(["python3", "-c", "import lib"], verdict, rule, env=env, same_line=False)
    assert verdict == "loads" or "PYTHONHOME" in first["fixes"][0]
    assert machine.shop.check("image", "--import", "lib")["verdict"] == verdict


def test_pythonhome_on_a_built_in_image(shop):
    wheel = shop.wheel({"pkg.py": ""}, tag="py3-none-any")
    for home, verdict in ("/usr/local", "loads"), ("/nowhere", "unknown"):
        assert shop.check(wheel, "-t", "python:3.12-slim", f"--env=PYTHONHOME={home}")["verdict"] == verdict


def test_pythonhome_has_its_own_packages(machine):
    machine.put({f"{machine.site}/lib.py": "", "opt/lib/README": ""})
    (machine.root / f"opt/lib/python3.{MINOR}").symlink_to(f"/usr/lib/python3.{MINOR}")
    machine.agree(["python3", "-c", "import lib"], "loads")
    machine.agree(["python3", "-c", "import lib"], "fails", "module-missing", env={"PYTHONHOME": "/opt"})


@pytest.mark.parametrize(
    ("name", "text", "verdict", "rule"),
    [
        ("python3._pth", "/app\nimport site", "fails", "module-missing"),
        (f"python3.{MINOR}._pth", "", "fails", "module-missing"),
        ("python3._pth", f"../lib/python3.{MINOR}  # its own", "unknown", "import-undecided"),
        ("python._pth", "", "loads", None),
    ],
)
def test_a_path_file_beside_the_interpreter(machine, name, text, verdict, rule):
    machine.put({f"usr/bin/{name}": text, f"{machine.site}/lib.py": ""})
    machine.agree(["python3", "-c", "import lib"], verdict, rule, same_line=False)
    assert machine.shop.check("image", "--import", "lib")["verdict"] == verdict


def test_a_variable_that_only_the_deployment_gives_is_unknown(machine):
    machine.put({"app/main.py": "import os\nURL = os.environ['DATABASE']"})
    assert (
        "DATABASE" in machine.agree(["python3", "main.py"], "unknown", "import-undecided")["loader_message"]
    )
    machine.agree(["python3", "main.py"], "loads", env={"DATABASE": "postgres://db"})


def served(machine, code):
    """Whether calling its handler really works, and what hostfit says of a start that does not call it."""
    machine.put({"app/web.py": code, "app/main.py": "import web", "app/helper.py": "name = 1"})
    works = machine.really(["python3", "-c", "import web; web.handle(1)"]) is None
    return works, machine.shop.check(machine.image(["python3", "main.py"]), "--run", "python3 main.py")[
        "verdict"
    ]


@pytest.mark.parametrize(
    "code",
    [
        "def handle(request):\n import MODULE",
        "def handle(request):\n if not request: return\n for _ in [1]:\n  import MODULE",
        "def handle(request):\n def inner():\n  import MODULE\n inner()",
        "class View:\n def get(self):\n  import MODULE\ndef handle(request): View().get()",
        "def handle(request):\n try:\n  import MODULE\n except KeyError: pass",
        "import importlib\ndef handle(request):\n importlib.import_module('MODULE')",
        "import sys\ndef handle(request):\n if sys.platform == 'linux':\n  from MODULE import name",
    ],
)
def test_an_import_in_a_handler_counts(machine, code):
    assert served(machine, code.replace("MODULE", "helper")) == (True, "loads")
    assert served(machine, code.replace("MODULE", "absent")) == (False, "fails")


@pytest.mark.parametrize(
    "code",
    [
        "def handle(request):\n try:\n  import absent\n except ImportError: pass",
        "import contextlib\ndef handle(request):\n with contextlib.suppress(ImportError):\n  import absent",
        "import sys\ndef handle(request):\n if sys.platform == 'win32':\n  import absent",
        "DEBUG = False\ndef handle(request):\n if not DEBUG: return\n import absent",
        "def load():\n import absent\ndef handle(request):\n try: load()\n except Exception: pass",
        "def load():\n import absent\ntry: load()\nexcept ImportError: pass\ndef handle(request): pass",
        "def on_windows():\n import winreg\ndef handle(request): pass",
        "import sys\nif sys.platform == 'win32':\n def other():\n  import absent\ndef handle(request): pass",
    ],
)
def test_one_that_is_guarded_or_ruled_out_does_not(machine, code):
    assert served(machine, code) == (True, "loads")


def test_one_that_hangs_on_the_request_is_unknown(machine):
    assert served(machine, "def handle(request):\n if request:\n  import absent") == (False, "unknown")


@pytest.mark.parametrize("folder", ["site", "app"])
@pytest.mark.parametrize("origin", ["index", "folder", "conda"])
def test_an_installed_package_is_the_applications_only_if_it_came_from_a_folder(machine, folder, origin):
    place = machine.site if folder == "site" else folder
    metadata = {"METADATA": "Name: lib\nVersion: 1\n", "RECORD": "lib.py,,\n"}
    metadata |= {"direct_url.json": '{"url": "file:///src", "dir_info": {}}'} if origin != "index" else {}
    metadata |= {"INSTALLER": "conda"} if origin == "conda" else {}
    machine.put({f"{place}/lib-1.dist-info/{name}": text for name, text in metadata.items()})
    machine.put({f"{place}/lib.py": "def optional():\n import absent", "app/main.py": "import lib"})
    result = machine.shop.check(machine.image([]), "--run", "python3 main.py")
    assert result["verdict"] == ("fails" if origin == "folder" else "loads")


def test_import_asks_for_an_attribute(shop):
    wheel = shop.wheel({"web.py": "app = 1"})
    assert shop.check(wheel, "--import", "web:app")["verdict"] == "loads"
    line = finding(shop.check(wheel, "--import", "web:other"), "import-raises")["loader_message"]
    shop.unpack(wheel)
    assert line == shop.really("import web; web.other")


def test_a_server_that_is_not_known_earns_no_pass(machine):
    machine.put({"app/web.py": "import absent", f"{machine.site}/server.py": ""})
    result = machine.shop.check(machine.image([]), "--run", "python3 -m server web:app")
    assert "web:app" in finding(result, "import-undecided")["cause"]


@pytest.mark.parametrize("target", ["host", "python:3.12-slim"])
def test_a_wheels_console_script_and_a_local_one(shop, target):
    scripts = "[console_scripts]\ngood = pkg:good\nbad = pkg:bad\n"
    code = "def good(): pass\ndef bad():\n import absent"
    wheel = shop.wheel({"pkg.py": code, "pkg-1.0.dist-info/entry_points.txt": scripts}, tag="py3-none-any")
    (shop.folder / "main.py").write_text("import pkg\npkg.bad()")
    verdicts = [
        shop.check(wheel, "-t", target, "--run", line)["verdict"]
        for line in ("good", "bad", "python main.py")
    ]
    assert verdicts == ["loads", "fails", "fails"]


@pytest.mark.parametrize(
    ("command", "verdict"),
    [(["-m", "pkg.main"], "loads"), (["pkg/main.py"], "fails")],
    ids=["module", "script"],
)
def test_a_relative_import_needs_a_package(machine, command, verdict):
    machine.put({"app/pkg/main.py": "from .part import x", "app/pkg/part.py": "x = 1"})
    machine.agree(["python3", *command], verdict, "import-raises" if verdict == "fails" else None)


@pytest.mark.parametrize("is_in_order", [True, False])
def test_the_applications_circle_is_sure_though_a_library_was_not_followed(machine, is_in_order):
    library = f"def slow():\n{SLOW} import os.path\nslow()\nslow()"
    lines = ["app = 1", "import routes"][:: 1 if is_in_order else -1]
    files = {"app/web.py": "\n".join(["import library", *lines]), "app/routes.py": "from web import app"}
    machine.put(files | {f"{machine.site}/library.py": library})
    verdict, rule = ("loads", None) if is_in_order else ("fails", "import-raises")
    machine.agree(["python3", "-c", "import web"], verdict, rule, same_line=False)


@pytest.mark.parametrize(
    ("maker", "user"),
    [
        ("open('made.sh', 'w').write('A=1')", "'; . ./made.sh"),
        ("import os; os.rename('example', 'made.sh')", "'; . ./made.sh"),
        ("import shutil; shutil.copy('example', 'made.py')", "; import made'"),
        ("import os; os.symlink('example', 'made.py')", "; import made'"),
        ("import subprocess; subprocess.run(['cp', 'example', 'made.py'])", "; import made'"),
    ],
)
def test_a_program_makes_what_is_needed_later(machine, maker, user):
    library = Path(shutil.__file__).parent
    for name in ("shutil", "subprocess", "signal", "selectors", "locale"):
        machine.put({f"{library}/{name}.py"[1:]: library / f"{name}.py"})
    for name, verdicts in ("other", {"fails"}), ("made", {"loads", "unknown"}):
        machine.put({"app/example": ""})
        code = maker.replace("made", name).replace("'", '"')
        command = ["sh", "-ec", f"python3 -c '{code}{user}"]
        assert machine.shop.check(machine.image(command))["verdict"] in verdicts
        assert (machine.really(command) is None) == (name == "made")


def test_a_command_has_the_packages_of_the_python_that_it_finds(machine):
    machine.put({f"{machine.site}/lib.py": ""})
    (machine.shop.folder / "code").mkdir()
    (machine.shop.folder / "code/main.py").write_text("")
    for module, verdict in ("lib", "loads"), ("absent", "fails"):
        assert (machine.really(["python3", "-m", module]) is None) == (verdict == "loads")
        result = machine.shop.check("code", "-t", machine.root, "--run", f"python3 -m {module}")
        assert result["verdict"] == verdict
