"""`tools/accuracy release`: the released wheel, installed by pip and run on old glibc and on musl."""

import subprocess
import tempfile
from pathlib import Path

from harness import cache, markdown, programs
from harness.userlands import pythons

_PLATFORMS = {"glibc-2.17": "manylinux2014_x86_64", "musl": "musllinux_1_1_x86_64"}
_USE = """
import subprocess, sys, hostfit
assert hostfit.check(sys.executable).verdict == "loads"
assert hostfit.check("/work/libneedy.so").results[0].findings[0].rule == "library-missing"
assert subprocess.call([sys.executable, "-m", "hostfit", "check", "/work/libneedy.so"]) == 1
open("/work/rules.toml", "w", encoding="utf-16").write('targets = "host"')
assert hostfit.gate("/work/libneedy.so", "/work/rules.toml").verdict == "fails"
# The libraries that a dynamic program would take from here are no libraries.
broken = {"LD_LIBRARY_PATH": "/work/broken"}
assert subprocess.call(["/work/bin/hostfit", "inspect", "/work/libneedy.so"], env=broken) == 0
"""


def run() -> int:
    wheels = list(programs.TOP.glob("build/release/hostfit-*.whl"))
    if not wheels:
        raise cache.HarnessError("there is no wheel: run tools/release")
    rows = []
    for name, platform in _PLATFORMS.items():
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            cache.run(
                [
                    *pythons.tool("pip"),
                    "install",
                    "--no-deps",
                    f"--platform={platform}",
                    "--target",
                    folder,
                    *wheels,
                ]
            )
            _furnish(folder)
            command = pythons.userland_with_python(name).command(
                [pythons.INTERPRETER, "-c", _USE], {folder: "/work"}, {"PYTHONPATH": "/work"}
            )
            done = subprocess.run(command, capture_output=True, text=True)
        rows.append([name, done.stderr.strip() if done.returncode else "works"])
    print(markdown.table(["Root", "The command and the API"], rows))
    return 0 if all(answer == "works" for _, answer in rows) else 1


def _furnish(folder: Path) -> None:
    library = ["cc", "-shared", "-nostdlib", "-xc", "/dev/null", "-xnone", "-o"]
    cache.run([*library, "libgone.so"], folder)
    cache.run([*library, "libneedy.so", "-Wl,--no-as-needed", "-L.", "-lgone"], folder)
    (folder / "libgone.so").unlink()
    (folder / "broken").mkdir()
    for name in ("libc.so.6", "libm.so.6", "libstdc++.so.6", "libgcc_s.so.1"):
        (folder / "broken" / name).write_text("no library")
