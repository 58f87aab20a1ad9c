"""A noexec mount, made in a namespace of the test's own, against the real loaders."""

import json
import subprocess

import pytest

from workshop import CLEAN_ENVIRONMENT, rules

OPENER = """
#include <dlfcn.h>
#include <stdio.h>
int main(int count, char** words) { return dlopen(words[1], RTLD_NOW) ? 0 : puts(dlerror()); }
"""


def on_mount(shop, option, *command):
    """Runs a command while the folder `mount` is a file system that holds what is in `files`."""
    (shop.folder / "mount").mkdir(exist_ok=True)
    script = f'mount -t tmpfs -o {option} none mount && cp files/* mount || exit 99; "$@"'
    argv = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", *command]
    done = subprocess.run(argv, cwd=shop.folder, env=CLEAN_ENVIRONMENT, capture_output=True, text=True)
    if done.returncode == 99 or done.stderr.startswith("unshare:"):
        pytest.skip(f"cannot mount here: {done.stderr}")
    return done


def predicted(shop, option, *arguments):
    return json.loads(on_mount(shop, option, shop.hostfit, "check", *arguments, "--format=json").stdout)[
        "results"
    ][0]


def test_glibc_cannot_map_a_library(shop):
    subprocess.run(["gcc", "-xc", "-", "-o", shop.folder / "opener"], input=OPENER, text=True, check=True)
    shop.library("files/libdep.so")
    path = shop.folder / "mount/libdep.so"
    real = on_mount(shop, "noexec", "./opener", path).stdout.strip()
    result = predicted(shop, "noexec", path)
    assert (rules(result), result["loader_message"]) == (["noexec-mount"], real)
    assert rules(predicted(shop, "exec", path)) == []


def test_musl_cannot_map_a_library_and_no_program_starts(shop):
    shop.library("files/libdep.so", "void code(void) {}", "-nostdlib")
    program = shop.folder / "files/program"
    link = ["-Wl,--no-as-needed", f"-L{program.parent}", "-ldep", f"-Wl,-rpath,{shop.folder}/mount"]
    subprocess.run(
        ["musl-gcc", "-xc", "-", "-o", program, *link], input="int main() {}", text=True, check=True
    )
    real = on_mount(shop, "noexec", program).stderr.splitlines()[0]
    assert predicted(shop, "noexec", program)["loader_message"] == real

    mounted = shop.folder / "mount/program"
    real = on_mount(shop, "noexec", mounted).stderr.strip()
    assert real.endswith(predicted(shop, "noexec", mounted)["loader_message"])
