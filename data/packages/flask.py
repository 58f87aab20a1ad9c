# after flask.cli in flask 2 to 9
# The command takes a module or a path, and calls its factory if it has no application.
def main():
    import os
    import sys
    from importlib.util import find_spec

    switches = "--debug --no-debug --version --help --reload --no-reload --debugger --no-debugger"
    options, _ = _host.options(sys.argv[1:], switches, {"-A": "--app"})
    if "--help" in options or "--version" in options:
        return
    if find_spec("dotenv") is not None:
        import dotenv

        for file in ".env", ".flaskenv":
            for line in (_host.read(file) or "").splitlines():
                variable, found, value = line.removeprefix("export ").partition("=")
                if found and not variable.startswith("#"):
                    is_app = variable.strip() == "FLASK_APP"
                    os.environ.setdefault(variable.strip(), value.strip(" \"'") if is_app else _host.unknown)
    usual = "wsgi" if os.path.exists("wsgi.py") or os.path.isdir("wsgi") else "app"
    is_named = "--app" in options or "FLASK_APP" in os.environ
    if _host.is_true(not is_named and not os.path.exists(usual) and not os.path.exists(f"{usual}.py")):
        _host.raise_surely("SystemExit", "Could not locate a Flask application.")
    path, _, name = options.get("--app", [os.environ.get("FLASK_APP", usual)])[-1].partition(":")
    folder, module = os.path.split(os.path.abspath(path.removesuffix(".py")).removesuffix("/__init__"))
    while _host.is_true(os.path.exists(f"{folder}/__init__.py")) and folder != "/":
        folder, module = os.path.dirname(folder), f"{os.path.basename(folder)}.{module}"
    sys.path.insert(0, folder)
    names = _host.application(module).__dict__
    if name:
        _host.application(
            f"{module}:{name}", f"Failed to find attribute {name.partition('(')[0]!r} in {module!r}."
        )
    elif "app" not in names and "application" not in names:
        names.get("create_app", names.get("make_app", _host.unknown))()
