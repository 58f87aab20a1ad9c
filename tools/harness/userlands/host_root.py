"""The smallest real root: a few of this machine's libraries, with nothing to download."""

import shutil
from pathlib import Path

from harness import cache


def make(root: Path, like: Path = Path("/bin/true")) -> Path:
    """Copies the loader and the libraries that the file `like` needs to their own paths under `root`."""
    for word in cache.run(["ldd", like]).split():
        if word.startswith("/"):
            (root / word[1:]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(word, root / word[1:])
    (root / "usr/lib").mkdir(parents=True, exist_ok=True)
    return root
