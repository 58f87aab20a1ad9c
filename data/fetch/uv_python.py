"""Stands for the target's Python when uv asks about it, and can do nothing else, so uv cannot build.

uv's own query runs on this machine, and the target's facts replace what it says. They are JSON in the file
that the first argument names. It must run on Python 3.6.
"""

import ast
import contextlib
import importlib
import io
import json
import re
import sys

query = re.fullmatch(
    r"import sys; sys\.path = (\[[^]]*\]) \+ sys\.path; "
    r"from python\.get_interpreter_info import main; main\(\)",
    sys.argv[-1],
)
if not query:
    sys.exit("hostfit builds nothing")
sys.path[:0] = ast.literal_eval(query.group(1))
with contextlib.redirect_stdout(io.StringIO()) as output:
    importlib.import_module("python.get_interpreter_info").main()
with open(sys.argv[1], encoding="utf-8") as facts:
    json.dump({**json.loads(output.getvalue()), **json.load(facts)}, sys.stdout)
