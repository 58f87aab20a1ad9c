"""Entry scripts. dash and bash say how each really ends."""

from pathlib import Path

import pytest

import package_writer
from workshop import finding

# Each ends in GOAL, which is a program that is there, and then one that is not.
REACHES_ITS_GOAL = [
    'exec "$@"',
    'X=GOAL; export X; exec "$X"',
    "cd /tmp && cd - >/dev/null; GOAL",
    'if [ "$1" = GOAL ]; then shift; set -- GOAL "$@"; fi\nexec "$@"',
    'case "$1" in -*) exit 0 ;; GOAL | x) "$1" ;; *) true ;; esac',
    'run() { local name=$1; shift; "$name" "$@"; }\nrun GOAL',
    'for name in true GOAL; do "$name"; done',
    'while [ $# -gt 0 ]; do last=$1; shift; done; exec "$last"',
    "set -e; GOAL; true",
    "GOAL || { echo failed; exit 1; }\ntrue",
    "if ! GOAL; then exit 1; fi",
    'exec "${UNSET:-GOAL}"',
    'name=/x/GOAL.y; name=${name##*/}; exec "${name%.y}"',
    'cd "$(dirname "$0")"; . ./settings; exec $SETTING',
    "cat <<END >/dev/null\nexit 0\nEND\nGOAL",
    '[ "$(id -u)" -ge 0 ] && exec GOAL\ntrue',
    "(cd /; GOAL)",
    "GOAL & wait $!",
    "echo | GOAL",
    'eval "exec GOAL"',
    "if grep -q x /etc/absent 2>/dev/null; then X=1; else X=2; fi; GOAL",
    "until sleep 0; do sleep 1; done; GOAL",
    "'''exec' GOAL\n' '''\ndef python(): (",
]


@pytest.mark.parametrize("shell", ["sh", "bash"])
@pytest.mark.parametrize("script", REACHES_ITS_GOAL)
def test_a_script_reaches_its_goal(machine, shell, script):
    for goal, verdict, rule in ("id", "loads", None), ("absent", "fails", "command-missing"):
        machine.put(
            {
                "app/start": f"#!/bin/{shell}\n{script.replace('GOAL', goal)}\n",
                "app/settings": f"SETTING={goal}",
            }
        )
        machine.agree(["/app/start", goal], verdict, rule, same_line=False)


@pytest.mark.parametrize(
    "script",
    [
        "absent; true",
        "set -e; absent || true",
        "absent &\nwait; true",
        "set -e; absent | cat",
    ],
)
def test_a_failure_that_the_script_survives_only_warns(machine, script):
    machine.put({"app/start": f"#!/bin/sh\n{script}\n"})
    assert machine.agree(["/app/start"], "loads", "command-missing")["severity"] == "warning"


@pytest.mark.parametrize(
    "script",
    [
        "if command -v absent >/dev/null; then absent; fi",
        "[ -x /app/absent ] && exec /app/absent\ntrue",
        "false && absent\ntrue",
        "if [ -w /absent ]; then absent; fi",
        "hash absent 2>/dev/null && absent\ntrue",
        'if [ -n "${DEBUG:-}" ]; then absent; fi',
        "sleep 0 || exit 1",
        "exit 0; absent",
    ],
)
def test_a_line_that_does_not_run_is_silent(machine, script):
    machine.put({"app/start": f"#!/bin/sh\nset -eu\n{script}\n"})
    machine.agree(["/app/start"], "loads")


@pytest.mark.parametrize(
    ("script", "rule"),
    [
        ("set -e\ncd /absent\ntrue", "command-missing"),
        (". /app/absent\ntrue", "command-missing"),
        ("names=(a b)\ntrue", "start-exits"),
        ("import sys; sys.stdout write(1)", "start-exits"),
        ("set -e\nsource /app/settings", "command-missing"),
    ],
)
def test_the_shell_itself_refuses_a_line(machine, script, rule):
    machine.put({"app/start": f"#!/bin/sh\n{script}\n", "app/settings": ""})
    machine.agree(["/app/start"], "fails", rule)


def test_windows_line_ends_are_named(machine):
    machine.put({"app/start": "set -e\r\nid\r\n"})
    assert "LF" in machine.agree(["sh", "start"], "fails", "start-exits", same_line=False)["fixes"][0]


@pytest.mark.parametrize("script", ['[ "${1:0:1}" = - ] || exec "${1:1}"', 'a=${1#x}; b=a; exec "${!b}"'])
def test_bashs_own_expansions(machine, script):
    machine.agree(["bash", "-c", script, "start", "xid"], "loads")
    machine.agree(["bash", "-c", script, "start", "xabsent"], "fails", "command-missing")


def test_which_is_a_script_on_debian(machine):
    machine.put({"usr/bin/which": Path("/usr/bin/which")})
    machine.agree(["sh", "-ec", "if which absent; then absent; fi"], "loads")
    machine.agree(["sh", "-ec", "if which id; then absent; fi"], "fails", "command-missing")


def test_bash_reads_a_file_first(machine):
    machine.put(
        {"opt/tool": machine.root / "bin/id", "etc/first": "PATH=/opt", "root/.bashrc": ". /etc/first"}
    )
    machine.agree(["bash", "-c", "tool"], "fails", "command-missing", env={"HOME": "/root"})
    machine.agree(["bash", "-c", "tool"], "loads", env={"BASH_ENV": "/etc/first"})
    machine.agree(["bash", "-ic", "tool"], "loads", env={"HOME": "/root"})


def test_a_module_that_an_earlier_program_writes_is_not_absent(machine):
    machine.put({"app/make.py": "open('made.py', 'w')", "app/main.py": "import made"})
    machine.agree(["python3", "main.py"], "fails", "module-missing")
    machine.agree(["sh", "-c", "python3 make.py && python3 main.py"], "unknown", "import-undecided")


def test_a_script_that_always_gives_up_fails(machine):
    machine.agree(["sh", "-c", "exit 3"], "fails", "start-exits", same_line=False)


@pytest.mark.parametrize(
    ("script", "rule", "named"),
    [
        ('exec "$(cat /app/name)"', "start-undecided", "/app/start:2"),
        ('eval "$(cat /app/name)"\nid', "start-undecided", "/app/start:2"),
        (': "${DATABASE:?}"', "start-undecided", "DATABASE"),
        ('[ -n "$DATABASE" ] || exit 1', "start-undecided", "variables"),
        ("if grep -q id /app/name; then exec absent; fi", "command-missing", "condition"),
        ("cp /bin/id /usr/bin/made; made", "start-undecided", "made"),
        ("/app/other; absent", "command-missing", "/app/other"),
        ("fi", "start-undecided", "/app/start:2"),
    ],
)
def test_what_is_not_understood_is_unknown_and_named(machine, script, rule, named):
    machine.put(
        {"app/start": f"#!/bin/sh\n{script}\n", "app/name": "id", "app/other": machine.root / "bin/id"}
    )
    first = machine.agree(["/app/start"], "unknown", rule)
    assert named in " ".join([first["message"], first["cause"] or "", *first["through"]])


def test_a_file_that_is_removed_first_is_no_pass(machine):
    machine.put({"app/main.py": "import helper", "app/helper.py": ""})
    machine.agree(["sh", "-c", "rm /app/helper.py; python3 main.py"], "unknown", "import-undecided")


@pytest.mark.parametrize(
    "script", ["f() { f; }; f", "a=x; while true; do a=$a$a; done", "(" * 5000, "exec /app/start"]
)
def test_a_script_without_end_is_given_up(machine, script):
    machine.put({"app/start": f"#!/bin/sh\n{script}\n"})
    assert finding(machine.shop.check(machine.image(["/app/start"])), "start-undecided")


@pytest.mark.parametrize(
    "script",
    [
        "$SECRET",
        "cd $SECRET",
        "python3 $SECRET",
        "python3 -m $SECRET",
        ". ${SECRET#x}",
        "A=/$SECRET python3 main.py $SECRET",
    ],
)
def test_the_images_variables_stay_out_of_the_report(machine, script):
    machine.put({"app/main.py": "import os, sys\nraise ValueError(os.environ['A'], sys.argv[1])"})
    image = machine.image(["sh", "-c", script], {"SECRET": "xCANARY"})
    done = machine.shop.run("check", image, "--format=json")
    assert done.returncode != 2 and "CANARY" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    "line",
    [
        "export LD_LIBRARY_PATH=/opt  # a comment",
        "export LC_ALL=C LD_LIBRARY_PATH=/opt",
        "LD_LIBRARY_PATH=/opt; export LD_LIBRARY_PATH",
        "export LD_LIBRARY_PATH=/opt${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}",
        "LD_LIBRARY_PATH=/opt",
    ],
)
def test_a_sifs_environment_and_runscript(machine, line):
    library = machine.shop.library("libgone.so.1", "int f(void) { return 0; }")
    module = machine.shop.module("native", "int f(void);", library, init="f();")
    environment, runscript = ".singularity.d/env/90-environment.sh", ".singularity.d/runscript"
    machine.put({"opt/libgone.so.1": library, f"opt/{module.name}": module, "opt/main.py": "import native"})
    machine.put({environment: line, runscript: '#!/bin/sh\nexec python3 /opt/main.py "$@"\n'})
    works = machine.really(["sh", "-c", f". /{environment}; /{runscript}"]) is None
    result = machine.shop.check(package_writer.sif(package_writer.squashfs(machine.root)))
    assert (result["verdict"], works) == (("loads", True) if "export" in line else ("fails", False))


@pytest.mark.parametrize(("shell", "verdict"), [("bash", "loads"), ("sh", "fails")])
def test_only_bash_has_the_keyword_function(machine, shell, verdict):
    machine.put({"app/start": f"#!/bin/{shell}\nfunction go() {{ true; }}\ngo\n"})
    machine.agree(["./start"], verdict, "start-exits" if verdict == "fails" else None)
