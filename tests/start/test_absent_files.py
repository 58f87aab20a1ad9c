"""Basic tools, redirections and subprocesses that need what is not there. The real ones give each line."""

from pathlib import Path

import pytest

from harness.userlands import host_root


def bring(machine, *names):
    for name in names:
        if not (machine.root / "usr/bin" / name).exists():
            host_root.make(machine.root, like=Path("/usr/bin", name))
            machine.put({f"usr/bin/{name}": Path("/usr/bin", name)})


@pytest.mark.parametrize(
    "line",
    [
        "cat here/file FILE",
        "head -n 1 FILE",
        "tail -1 /app/FILE",
        "wc -l FILE",
        "cut -d, -f 1 FILE",
        "sort -k 2 FILE",
        "base64 FILE",
        "ls FILE -l",
        "du -s FILE",
        "stat -c %u FILE",
        "grep -c '' FILE",
        "sed -i s/a/b/ FILE",
        "chmod +x FILE",
        "chown -R 0 FOLDER",
        "rm FILE",
        "cp -r FOLDER /tmp",
        "cp here/file FOLDER/new",
        "mv FILE /tmp",
        "install -m 600 FILE /tmp/new",
        "ln -s nowhere FOLDER/new",
        "touch FOLDER/new",
        "mkdir FOLDER/new",
        "cat <FILE",
        "id >FOLDER/new",
    ],
)
def test_a_tool_needs_its_file(machine, line):
    bring(machine, line.split()[0])
    machine.put({"app/here/file": "text\n"})
    for folder, verdict, rule in ("absent", "fails", "file-missing"), ("here", "loads", None):
        script = line.replace("FILE", "FOLDER/file").replace("FOLDER", folder)
        machine.agree(["sh", "-ec", f"{script}; id"], verdict, rule)


@pytest.mark.parametrize("script", ["x=$(cat absent); id", "cat absent && id", "cat <absent", "id >absent/x"])
def test_bash_stops_for_it(machine, script):
    machine.put({"app/start": f"#!/bin/bash -e\n{script}\n"})
    machine.agree(["/app/start"], "fails", "file-missing")


@pytest.mark.parametrize(
    "script",
    [
        "rm -f absent; rm absent 2>/dev/null || true; x=$(cat absent || echo none); cat absent | cat",
        "if cat absent; then absent; fi",
        "mkdir a/b -p; cat /dev/null >a/b/c; cp a/b/c d; cat - d </dev/null",
        "mkdir -p {a,b}; chown 0 a",
        'python3 -c \'open("made", "w")\'; cat made',
        "/app/make . made; cat made/start",
        "cat .hid*",
    ],
)
def test_a_file_that_is_made_or_done_without_is_silent(machine, script):
    machine.put({"app/.hidden": "", "app/make": "#!/bin/sh\nmkdir $2; cp start $2"})
    machine.put({"app/start": f"#!/bin/bash -e\n{script}\n"})
    machine.agree(["/app/start"], "loads")


def test_what_the_deployment_brings_is_silent(machine):
    script = "cat /run/secrets/key /etc/hosts /data/db/x; chown 0 /data; until cat /ready; do sleep 1; done"
    result = machine.shop.check(machine.image(["sh", "-ec", script], Volumes={"/data/db": {}}))
    assert (result["verdict"], result["findings"]) == ("loads", [])


def test_a_path_from_a_variable_that_is_not_set_is_unknown(machine):
    assert "KEYS" in machine.agree(["sh", "-ec", 'cat "$KEYS/key"'], "unknown", "file-missing")["cause"]


@pytest.mark.parametrize(
    ("line", "verdict"),
    [
        ("ls /media /var/lib/dpkg/info /root/.bashrc; touch /var/run/pid", "loads"),
        ("cat /opt/absent", "fails"),
    ],
)
def test_a_built_in_base_does_not_show_all_its_files(shop, line, verdict):
    (shop.folder / "Dockerfile").write_text(f"FROM python:3.12-slim\nCMD set -e; {line}\n")
    assert shop.check("Dockerfile")["verdict"] == verdict


@pytest.fixture
def with_subprocess(machine):
    library = f"usr/lib/{Path(machine.site).parent.name}"
    for name in "subprocess", "signal", "selectors", "locale":
        machine.put({f"{library}/{name}.py": Path("/", library, f"{name}.py")})
    return machine


@pytest.mark.parametrize(
    "call", ["run([NAME], check=True)", "check_output((NAME, '-u'))", "Popen(args=NAME).wait()"]
)
def test_python_starts_a_program(with_subprocess, call):
    for name, verdict, rule in ("id", "loads", None), ("absent", "fails", "import-raises"):
        code = f"import subprocess\nsubprocess.{call.replace('NAME', repr(name))}"
        with_subprocess.agree(["python3", "-c", code], verdict, rule)


@pytest.mark.parametrize(
    "code",
    [
        "try: subprocess.run(['absent'])\nexcept OSError: pass",
        "subprocess.run('absent', shell=True)",
        "subprocess.run(['tool'], env={'PATH': '/opt'})",
        "os.environ['PATH'] += ':/opt'\nsubprocess.run(['tool'])",
        "if os.getpid() < 0: subprocess.run(['absent'])",
        "class Own(subprocess.Popen): pass\nwith Own(['id']) as own: own.wait()",
        "kind = subprocess.Popen[bytes]",
    ],
)
def test_a_program_that_is_found_or_done_without_is_silent(with_subprocess, code):
    with_subprocess.put({"opt/tool": Path("/usr/bin/id")})
    with_subprocess.agree(["python3", "-c", f"import os, subprocess\n{code}"], "loads")


def test_an_earlier_subprocess_may_install_it(with_subprocess):
    code = "import os, subprocess\nos.system('cp /bin/id /bin/made')\nsubprocess.run(['made'])"
    with_subprocess.agree(["python3", "-c", code], "unknown", "import-undecided")
