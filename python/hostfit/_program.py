"""Finds and runs the native program that was installed with this package."""

import csv
import json
import os
import subprocess
from pathlib import Path
from typing import Any, Dict, Sequence, Tuple

Json = Dict[str, Any]


class Error(Exception):
    """hostfit could not answer: a bad option, an input that cannot be read, or nothing to check."""


def program() -> str:
    site = Path(__file__).absolute().parent.parent
    # `pip install --target` puts it here, and records another place.
    places = [site / "bin/hostfit"]
    for record in site.glob("hostfit-*.dist-info/RECORD"):
        with record.open(encoding="utf-8", newline="") as rows:
            places += [site / row[0] for row in csv.reader(rows) if row and row[0].endswith("bin/hostfit")]
    for place in places:
        if place.is_file():
            return os.path.normpath(place)
    raise Error(f"the hostfit program is not installed with {site / 'hostfit'}")


def run(command: str, options: Sequence[str], paths: Sequence[str]) -> Tuple[int, Json]:
    """The exit status and the report."""
    for option in options:
        if option.startswith("-o") or option.split("=")[0] in ("--output", "--format"):
            raise Error(f"{option}: the report is the function's result; to save one too, use --report")
    done = subprocess.run(
        [program(), command, "--format=json", *options, "--", *paths],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    if done.returncode not in (0, 1, 3):
        raise Error(done.stderr.decode(errors="replace").strip() or f"exit status {done.returncode}")
    try:
        return done.returncode, json.loads(done.stdout)
    except ValueError:
        raise Error(
            f"with these options `hostfit {command}` prints something other than one report"
        ) from None
