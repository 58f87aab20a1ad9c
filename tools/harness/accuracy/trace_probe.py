"""Runs inside a userland: does what `ldd -r` does to each file named, and prints the first complaint.

The bare userlands have no shell for the real ldd, which is a script that starts the loader in this way.
"""

import re
import subprocess
import sys

_COMPLAINT = re.compile(r"not found|undefined symbol|^Error |error while loading")
_INTERPRETER_SYMBOL = re.compile(r"undefined symbol: _?Py|: _?Py\w+: symbol not found")


def main(libc: str, library_path: str, *files: str) -> None:
    loader = ["/lib64/ld-linux-x86-64.so.2"]
    env = {"LD_LIBRARY_PATH": library_path}
    if libc == "musl":
        loader = ["/lib/ld-musl-x86_64.so.1", "--list"]
    else:
        env |= {"LD_TRACE_LOADED_OBJECTS": "1", "LD_WARN": "yes", "LD_BIND_NOW": "yes"}
    for file in files:
        done = subprocess.run([*loader, file], env=env, capture_output=True, text=True)
        for line in (done.stderr + done.stdout).splitlines():
            if _COMPLAINT.search(line) and not _INTERPRETER_SYMBOL.search(line):
                print(f"{file}: {line.strip()}")
                return


if __name__ == "__main__":
    main(*sys.argv[1:])
