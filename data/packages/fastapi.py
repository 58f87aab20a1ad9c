# after fastapi_cli.cli in fastapi-cli 0.0.1 to 9
# `fastapi run` finds the module of a path, and has uvicorn serve it.
def main():
    import os
    import sys

    import uvicorn

    switches = (
        "--reload --no-reload --proxy-headers --no-proxy-headers --verbose --no-verbose --version --help"
    )
    options, operands = _host.options(sys.argv[1:], switches, {"-e": "--entrypoint"})
    if not operands or operands[0] not in ("run", "dev") or "--help" in options:
        return
    if "--entrypoint" in options:
        uvicorn.run(options["--entrypoint"][-1], app_dir="")
        return
    usual = [f"{folder}{name}.py" for folder in ("", "app/") for name in ("main", "app", "api")]
    paths = operands[1:] or [path for path in usual if os.path.isfile(path)] or [_host.unknown]
    folder, module = os.path.split(os.path.abspath(paths[0].removesuffix(".py")).removesuffix("/__init__"))
    while _host.is_true(os.path.exists(f"{folder}/__init__.py")) and folder != "/":
        folder, module = os.path.dirname(folder), f"{os.path.basename(folder)}.{module}"
    uvicorn.run(None, app_dir=folder)
    _host.application(module + ":" + options.get("--app", [""])[-1])
