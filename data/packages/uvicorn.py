# after uvicorn.main in uvicorn 0.11 to 9
# It imports its loop, its protocols and the application by their names.
def run(app, factory=False, app_dir=None, loop="auto", http="auto", ws="auto", **options):
    import sys
    from contextlib import suppress

    from uvicorn import config

    if app_dir is not None:
        sys.path.insert(0, app_dir)
    if loop == "auto":
        with suppress(ImportError):
            import uvloop
    elif loop == "uvloop":
        import uvloop
    for protocol in config.HTTP_PROTOCOLS.get(http), config.WS_PROTOCOLS.get(ws), config.LIFESPAN["auto"]:
        if _host.is_true(protocol):
            _host.application(protocol)
    if _host.is_true(isinstance(app, str)):
        module, _, name = app.partition(":")
        complaint = f'Attribute "{name}" not found in module "{module}".'
        _host.application(app + "()" if factory else app, complaint)
    return _host.unknown(app, options)


def main(*arguments, **keywords):
    import os
    import sys

    switches = (
        "--reload --http2 --access-log --no-access-log --use-colors --no-use-colors --proxy-headers "
        "--no-proxy-headers --server-header --no-server-header --date-header --no-date-header --version "
        "--reset-contextvars --factory --help"
    )
    options, operands = _host.options(sys.argv[1:], switches, {}, "--host --port --workers --log-level")
    if "--help" in options or "--version" in options:
        return
    # A command that no shell reads keeps its variables as they are written.
    for port in options.get("--port", ()):
        if _host.is_true("$" in port):
            _host.raise_surely("SystemExit", f"Invalid value for '--port': '{port}' is not a valid integer.")
    name = operands[0] if operands else os.environ.get("UVICORN_APP")
    if not _host.is_true(isinstance(name, str)):
        _host.application(name)
    loop, http, ws = (options.get(option, ["auto"])[-1] for option in ("--loop", "--http", "--ws"))
    folder = options.get("--app-dir", [os.environ.get("UVICORN_APP_DIR", "")])[-1]
    run(name, "--factory" in options, folder, loop, http, ws)
