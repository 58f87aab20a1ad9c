# after streamlit.web.cli in streamlit 1.12 to 9
# `streamlit run` runs the script as `__main__` for each visitor, with its folder on the path.
def main(*arguments, **keywords):
    import os
    import runpy
    import sys

    _, operands = _host.options(sys.argv[1:], "--help --version")
    if not operands or operands[0] != "run":
        return
    script = operands[1] if len(operands) > 1 else "streamlit_app.py"
    if not _host.is_true(script.endswith(".py") and "://" not in script):
        _host.application(_host.unknown)
        return
    if not os.path.exists(script):
        _host.raise_surely("SystemExit", f"Invalid value: File does not exist: {script}")
    sys.path.insert(0, os.path.dirname(os.path.abspath(script)))
    runpy.run_path(os.path.abspath(script), run_name="__main__")
    for page in _host.glob(sys.path[0] + "/pages/*.py"):
        runpy.run_path(page, run_name="__main__")
