"""Stands for the target's Python when uv asks about it, and can do nothing else, so uv cannot build.

uv's own query runs on this machine, and the target's facts replace what it says. They are JSON in the file
that the first argument names. It must run on Python 3.6.
"""

import contextlib
import io
import json
import sys

query = sys.argv[-1]
if "\n" in query or not query.endswith("; from python.get_interpreter_info import main; main()"):
    sys.exit("hostfit builds nothing")
with contextlib.redirect_stdout(io.StringIO()) as output:
    exec(query, {})
answer = json.loads(output.getvalue())
# uv would otherwise choose for this machine in silence.
if not {"markers", "gil_disabled"} <= set(answer) or not (
    "platform" in answer or {"os", "arch"} <= set(answer)
):
    sys.exit("hostfit cannot tell this release of uv about the target; give --installer pip, or a lock")
with open(sys.argv[1], encoding="utf-8") as facts:
    json.dump({**answer, **json.load(facts)}, sys.stdout)
