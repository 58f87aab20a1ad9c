"""Progress, Ctrl-C, closed pipes and full disks."""

import contextlib
import os
import pty
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest

from workshop import CLEAN_ENVIRONMENT


@pytest.fixture
def slow(shop):
    """Starts a check that is under way, and has a temporary file, by the time that it is given back."""
    wheel = shop.wheel({"pkg.py": "x = 1\n" * 20000, "large.so": b"\x7fELF" + bytes(200 << 20)})
    (shop.folder / "scratch").mkdir()

    def start(*arguments, **options):
        command = [shop.hostfit, "check", wheel, "--target", "*:*", *arguments]
        environment = CLEAN_ENVIRONMENT | {"TMPDIR": str(shop.folder / "scratch")}
        process = subprocess.Popen(command, cwd=shop.folder, env=environment, **options)
        while "/scratch/" not in Path(f"/proc/{process.pid}/maps").read_text():
            assert process.poll() is None
        return process

    return start


def hold_up(process):
    """Makes the work last over a second, however fast the machine."""
    process.send_signal(signal.SIGSTOP)
    time.sleep(1.2)
    process.send_signal(signal.SIGCONT)


def shown_on_a_terminal(slow):
    screen, terminal = pty.openpty()
    process = slow(stdout=subprocess.DEVNULL, stderr=terminal)
    os.close(terminal)
    hold_up(process)
    shown = b""
    # The read fails once the program has ended.
    with contextlib.suppress(OSError), os.fdopen(screen, "rb", buffering=0) as reader:
        while more := reader.read(65536):
            shown += more
    process.wait()
    return shown


def test_progress_on_a_terminal_is_wiped_at_the_end(slow):
    # On a busy machine, the work may end before it is held up.
    shown = shown_on_a_terminal(slow) or shown_on_a_terminal(slow) or shown_on_a_terminal(slow)
    assert shown.startswith((b"\rhostfit: reading", b"\rhostfit: checking"))
    assert shown.endswith(b"\r\x1b[K")


def test_no_progress_in_a_pipe(slow):
    process = slow(stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    hold_up(process)
    assert process.communicate()[1] == b""


def test_ctrl_c_leaves_nothing_and_keeps_the_old_report(shop, slow):
    (shop.folder / "report.txt").write_text("old")
    before = sorted(shop.folder.rglob("*"))
    process = slow("-o", "report.txt", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    process.send_signal(signal.SIGINT)
    assert process.wait() == -signal.SIGINT
    assert sorted(shop.folder.rglob("*")) == before
    assert (shop.folder / "report.txt").read_text() == "old"


@pytest.mark.parametrize("name", ["report.txt", "link"])
def test_a_write_that_fails_keeps_the_old_report(shop, name):
    (shop.folder / "report.txt").write_text("old")
    (shop.folder / "link").symlink_to("report.txt")
    done = shop.run(
        "targets", "-o", name, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99))
    )
    assert (done.returncode, done.stderr) == (2, f"hostfit: cannot write {name}: File too large\n")
    assert {path.name: path.read_text() for path in shop.folder.iterdir()} == {
        "report.txt": "old",
        "link": "old",
    }


def test_a_full_device_is_an_error(shop):
    done = shop.run("targets", "-o", "/dev/full")
    assert (done.returncode, done.stderr) == (2, "hostfit: cannot write /dev/full: No space left on device\n")


def test_a_closed_pipe_ends_it_quietly(shop):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([shop.hostfit, "targets"], stdout=writer, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (-signal.SIGPIPE, b"")
