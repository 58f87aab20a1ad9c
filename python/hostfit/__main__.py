"""`python -m hostfit` is the `hostfit` command."""

import os
import sys

from hostfit._program import Error, program

try:
    os.execv(program(), ["hostfit", *sys.argv[1:]])
except (Error, OSError) as error:
    print(f"hostfit: {error}", file=sys.stderr)
    sys.exit(2)
