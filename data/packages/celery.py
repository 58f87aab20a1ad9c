# after celery.bin.celery in celery 5 to 9
# A worker imports the application, the modules that it lists, and the clients of its broker and back end.
def main():
    import os
    import sys
    from importlib.util import find_spec

    switches = "-C --no-color -q --quiet --version --skip-checks --help -B --beat -E --task-events"
    options, operands = _host.options(sys.argv[1:], switches, {"-A": "--app", "-b": "--broker"})
    name = options.get("--app", [os.environ.get("CELERY_APP")])[-1]
    if name is None or "--help" in options:
        return
    os.chdir(options.get("--workdir", ["."])[-1])
    sys.path.insert(0, os.getcwd())
    parent, _, last = name.rpartition(".")
    if ":" not in name and parent and last in _host.application(parent).__dict__:
        name = f"{parent}:{last}"
    app = _host.application(name)
    if isinstance(app, type(sys)):
        names = app.__dict__
        if "app" not in names and "celery" not in names and "__path__" in names:
            names = _host.application(app.__name__ + ".celery").__dict__
        app = names.get("app", names.get("celery", _host.unknown))
    if "worker" not in operands:
        return
    from celery.apps.worker import WorkController
    from celery.worker.consumer import Consumer

    for step in [*WorkController.Blueprint.default_steps, *Consumer.Blueprint.default_steps]:
        if _host.is_true(step):
            _host.import_module(step.partition(":")[0])

    if os.environ.get("DJANGO_SETTINGS_MODULE") and find_spec("django") is not None:
        import django

        django.setup()
    given = sys.modules["celery.app.base"].Celery.__init__.given
    for module in given.get("include") or ():
        if _host.is_true(module):
            _host.import_module(module)
    for url in options.get("--broker", [given.get("broker")])[-1], given.get("backend"):
        if _host.is_true(url and url.startswith(("redis:", "rediss:"))):
            import redis  # noqa: F401
