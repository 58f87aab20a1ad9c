# after gunicorn.app.wsgiapp in gunicorn 19 to 99
# The command reads its configuration, imports the class of its workers, and each of those the application.
def run(prog=None):
    import os
    import runpy
    import sys

    switches = (
        "--reload --spew --check-config --print-config --preload --no-sendfile --reuse-port -D --daemon "
        "--initgroups --disable-redirect-access-to-syslog --capture-output --log-syslog -R "
        "--enable-stdio-inheritance --enable-backlog-metric --suppress-ragged-eofs --do-handshake-on-connect "
        "--permit-obsolete-folding --strip-header-spaces --permit-unconventional-http-method --version -v "
        "--permit-unconventional-http-version --casefold-http-method --no-control-socket --help -h"
    )
    aliases = {"-c": "--config", "-k": "--worker-class", "-e": "--env", "-p": "--pid", "-v": "--help"}
    aliases.update({"--log-file": "--error-logfile", "-h": "--help", "--version": "--help"})
    variable = os.environ.get("GUNICORN_CMD_ARGS", "")
    arguments = variable.split() + sys.argv[1:]
    options, operands = _host.options(
        arguments, switches, aliases, "-b --bind -w --workers --threads -t --timeout"
    )
    if "--help" in options:
        return

    # Its options are declared in one file, and argparse takes any beginning of one.
    declared = '"--help" ' + _host.read(os.path.dirname(sys.modules["gunicorn"].__file__) + "/config.py")
    declared = declared.replace("'", '"')
    is_split_right = "'" not in variable and '"' not in variable
    for option in _host.options(arguments if is_split_right else sys.argv[1:], switches)[0]:
        is_option = option.lstrip("-")[:1] not in "0123456789" and " " not in option
        endings = {rest.partition('"')[0] for rest in declared.split(f'"{option}')[1:]}
        if _host.is_true(is_option and not endings):
            _host.raise_surely("SystemExit", f"unrecognized arguments: {option}")
        if _host.is_true(is_option and option[:2] == "--" and len(endings) > 1 and "" not in endings):
            _host.raise_surely("SystemExit", f"ambiguous option: {option}")

    # A command that no shell reads keeps its variables as they are written.
    binds = "--check-config" not in options and "--print-config" not in options
    for address in options.get("-b", []) + options.get("--bind", []) if binds else ():
        if _host.is_true(":$" in address):
            _host.raise_surely("SystemExit", f"'{address.rpartition(':')[2]}' is not a valid port number.")

    def enter(folder):
        os.chdir(folder)
        sys.path.insert(0, os.getcwd())

    enter(options.get("--chdir", ["."])[-1])
    config = options.get("--config", ["gunicorn.conf.py"])[-1].removeprefix("file:")
    settings, maker = {}, ""
    if config.startswith("python:"):
        settings, maker = _host.import_module(config[7:]).__dict__, "its configuration"
    elif os.path.exists(config):
        # Code that imports nothing makes no folder.
        maker = "" if _host.is_true("import" not in _host.read(config)) else "its configuration"
        settings = runpy.run_path(os.path.abspath(config), run_name="__config__")
    elif "--config" in options:
        _host.raise_surely("SystemExit", f"{config!r} doesn't exist")

    def setting(option, name, default=None):
        return options.get(option, [settings.get(name, default)])[-1]

    if "--chdir" not in options and "chdir" in settings:
        enter(settings["chdir"])
    for folder in setting("--pythonpath", "pythonpath", ".").split(","):
        sys.path.insert(0, os.path.abspath(folder))
    for assignment in options.get("--env", settings.get("raw_env", ())):
        os.environ[assignment.partition("=")[0]] = assignment.partition("=")[2]
    logs = ("--error-logfile", "errorlog"), ("--access-logfile", "accesslog")
    for option, name in logs if binds else ():
        if (log := setting(option, name)) not in (None, "-"):
            _host.write(log)
            if _host.is_true(setting("--logger-class", "logger_class") is None):
                error = "FileNotFoundError(2, 'No such file or directory')"
                _host.need_folder(os.path.dirname(log) or ".", f"'{log}' isn't writable [{error}]", maker)
    if "--preload" in options or not _host.is_true(not settings.get("preload_app")):
        maker = maker or "the application"
    if binds and (pid := setting("--pid", "pidfile")) is not None:
        folder = os.path.dirname(pid) or "."
        _host.need_folder(folder, f"{folder} doesn't exist. Can't create pidfile.", maker)
        # One that is there is replaced, whatever its mode.
        if _host.is_true(not os.path.exists(pid)):
            _host.write(pid)
    if binds and (folder := setting("--worker-tmp-dir", "worker_tmp_dir")):
        _host.need_folder(folder, f"{folder} doesn't exist. Can't create workertmp.", maker)

    worker = setting("--worker-class", "worker_class", "sync")
    if "." in worker and not worker.startswith("egg:"):
        _host.application(":".join(worker.rsplit(".", 1)))
    else:
        from gunicorn.workers import SUPPORTED_WORKERS

        _host.import_module(SUPPORTED_WORKERS[worker].rpartition(".")[0])
    module, _, name = (operands[0] if operands else settings.get("wsgi_app")).partition(":")
    name = name or "application"
    _host.application(
        f"{module}:{name}", f"Failed to find attribute {name.partition('(')[0]!r} in {module!r}."
    )
