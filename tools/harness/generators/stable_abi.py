"""Writes data/stable-abi.tsv: the version in which each symbol joined CPython's stable ABI."""

import importlib
import subprocess
import sys
import tempfile

from harness.generators import DATA

# abi3info is CPython's Misc/stable_abi.toml as a Python package.
SOURCE = "abi3info==2026.9.25"
HEADER = f"""\
# The Python 3 minor version in which each symbol joined the stable ABI. Made by tools/generate stable-abi.
# Source: CPython's Misc/stable_abi.toml, through {SOURCE}.
symbol\tadded
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--target", folder, SOURCE], check=True)
        sys.path.insert(0, folder)
        info = importlib.import_module("abi3info")
        rows = sorted(
            f"{symbol.name}\t{item.added.minor}\n" for symbol, item in (info.FUNCTIONS | info.DATAS).items()
        )
    (DATA / "stable-abi.tsv").write_text(HEADER + "".join(rows))
