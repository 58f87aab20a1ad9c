"""Finding and starting a program, as the kernel and each kind of caller do it."""

import subprocess

import pytest

from workshop import finding

SCRIPTS = {
    "absent": (None, "command-missing"),
    "moved interpreter": ("#!/build/venv/bin/python\n", "script-interpreter-missing"),
    "CRLF": ("#!/bin/sh\r\necho\r\n", "script-interpreter-missing"),
    "no x bit": ("echo\n", "permission-denied"),
}


def program(machine, source, *flags):
    path = machine.root / "app/start"
    subprocess.run(["gcc", "-xc", "-", "-xnone", "-o", path, *flags], input=source, text=True, check=True)
    return path


@pytest.mark.parametrize("shell", ["sh", "bash"])
@pytest.mark.parametrize("kind", SCRIPTS)
def test_a_shell_cannot_start_it(machine, shell, kind):
    text, rule = SCRIPTS[kind]
    machine.put({"app/start": text} if text else {})
    machine.agree([shell, "-c", "/app/start"], "fails", rule)


@pytest.mark.parametrize("lead", ["", "exec "])
@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_name_is_not_on_path(machine, shell, lead):
    machine.agree([shell, "-c", lead + "absent"], "fails", "command-missing")


@pytest.mark.parametrize(
    ("text", "command", "line"),
    [
        (None, "start", 'exec: "start": executable file not found in $PATH'),
        (None, "/app/start", 'exec: "/app/start": stat /app/start: no such file or directory'),
        ("#!/absent\n", "/app/start", "exec /app/start: no such file or directory"),
        ("\ufeff#!/bin/sh\n", "/app/start", "exec /app/start: exec format error"),
        ("echo\n", "./start", 'exec: "./start": permission denied'),
    ],
)
def test_an_engine_has_its_own_words(machine, text, command, line):
    machine.put({"app/start": text} if text else {})
    result = machine.shop.check(machine.image([command]))
    assert (result["verdict"], result["findings"][0]["loader_message"]) == ("fails", line)


@pytest.mark.parametrize(
    "line", ["#!/bin/sh", "#! /usr/bin/env sh", "#!/bin/sh -e", "#!/usr/bin/env -S sh -e"]
)
def test_a_sound_script_starts(machine, line):
    machine.put({"app/start": line + "\necho started\n"})
    machine.agree(["/app/start"], "loads")


def test_env_does_not_find_the_interpreter(machine):
    machine.put({"app/start": "#!/usr/bin/env python\n"})
    machine.agree(["/app/start"], "fails", "command-missing")


def test_a_shell_runs_a_script_that_has_no_first_line(machine):
    machine.put({"app/start": "exec absent\n"})
    (machine.root / "app/start").chmod(0o755)
    machine.agree(["sh", "-c", "./start"], "fails", "command-missing", same_line=False)


def test_python_that_a_shell_reads_is_named_by_its_file(machine):
    machine.put({"app/start": "\ufeff#!/usr/bin/python3\nfrom app import main\nsys.exit(main())\n"})
    command = ["sh", "-c", "/app/start"]
    machine.agree(command, "fails", "start-exits", same_line=False)
    assert machine.shop.check(machine.image(command))["subject"] == "/app/start"


def test_a_later_folder_of_path_serves(machine):
    machine.put({"app/cat": "not executable"})
    machine.agree(["sh", "-c", "cat /dev/null"], "loads", env={"PATH": "/app:/usr/bin"})


def test_a_program_lacks_a_library(machine):
    library = machine.shop.library("libgone.so.1", "int f(void) { return 0; }")
    program(machine, "int f(void); int main(void) { return f(); }", library)
    machine.agree(["nohup", "/app/start"], "fails", "library-missing")
    machine.put({"opt/libgone.so.1": library})
    machine.agree(["env", "LD_LIBRARY_PATH=/opt", "/app/start"], "loads")


def test_a_program_lacks_its_loader(machine):
    program(machine, "int main(void) {}", "-Wl,--dynamic-linker=/lib/ld-other.so")
    machine.agree(["bash", "-c", "/app/start"], "fails", "interpreter-missing")


def test_a_program_is_for_another_architecture(machine):
    path = program(machine, "int main(void) {}")
    content = bytearray(path.read_bytes())
    content[18:20] = (243).to_bytes(2, "little")  # RISC-V
    path.write_bytes(content)
    result = machine.shop.check(machine.image(["/app/start"]))
    assert result["findings"][0]["loader_message"] == "exec /app/start: exec format error"


def test_an_image_may_hold_one_static_program_and_nothing_else(machine):
    program(machine, "int main(void) {}", "-static")
    subprocess.run(
        ["rm", "-r", *(path for path in machine.root.iterdir() if path.name not in ("app", "dev"))],
        check=True,
    )
    machine.agree(["/app/start"], "loads")


def test_a_script_without_a_first_line_is_no_program_to_an_engine(machine):
    machine.put({"app/start": "echo\n"})
    (machine.root / "app/start").chmod(0o755)
    assert finding(machine.shop.check(machine.image(["/app/start"])), "command-invalid")


@pytest.mark.parametrize(("mode", "verdict"), [(0o755, "loads"), (0o644, "fails")])
def test_a_program_in_an_archive_needs_its_x_bit(machine, mode, verdict):
    program(machine, "int main(void) {}").chmod(mode)
    subprocess.run(["tar", "-czf", machine.shop.folder / "app.tgz", "-C", machine.root, "app"], check=True)
    assert (machine.really(["sh", "-c", "/app/start"]) is None) == (verdict == "loads")
    assert machine.shop.check("app.tgz")["verdict"] == verdict


def test_run_takes_the_place_of_the_images_command(machine):
    image = machine.image(["absent"])
    assert machine.shop.check(image, "--run", "cat /dev/null")["verdict"] == "loads"
    assert machine.shop.check(image, "--import", "os")["verdict"] == "loads"
    assert machine.shop.check(image)["verdict"] == "fails"


def test_the_images_user_has_no_account(machine):
    assert finding(machine.shop.check(machine.image(["cat"], User="app")), "user-missing")
    machine.put({"etc/passwd": "app:x:1000:1000::/app:/bin/sh\n"})
    assert machine.shop.check(machine.image(["cat"], User="app"))["verdict"] == "loads"
