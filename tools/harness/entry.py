"""What the measuring commands share: their Debian packages, and the way they end."""

import importlib
import sys
from pathlib import Path
from typing import NoReturn

from harness import cache


def launch(name: str, step: str | None = "measure") -> NoReturn:
    """Runs main() of the module `name`. Exit 1 means a missed goal, and 2 no measurement."""
    try:
        tools = Path(__file__).resolve().parent.parent
        sys.path.append(str(tools.parent / "fixtures"))
        if step:
            cache.run([tools / "install-packages", step])
        # Imported only now, since it needs those packages.
        sys.exit(importlib.import_module(name).main(sys.argv[1:]))
    except cache.HarnessError as error:
        print(f"{Path(sys.argv[0]).name}: {error}", file=sys.stderr)
        sys.exit(2)
