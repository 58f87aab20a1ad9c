# after celery.bin.celery in celery 5 to 9
# A worker imports the application, the modules that it lists, its own steps, and the client of its broker.
def main():
    import os
    import sys
    from importlib.util import find_spec

    from celery.app import base

    switches = "-C --no-color -q --quiet --version --skip-checks --help -B --beat -E --task-events"
    switches += " --without-gossip --without-mingle --without-heartbeat --purge -D --detach"
    valued = "-A --app -b --broker -Q --queues -c --concurrency -P --pool -l --loglevel -n --hostname"
    options, operands = _host.options(sys.argv[1:], switches, {"-A": "--app", "-b": "--broker"}, valued)
    name = options.get("--app", [os.environ.get("CELERY_APP")])[-1]
    if name is None or "--help" in options:
        return
    modules, packages, urls = [], [], options.get("--broker", [])

    @_host.foreign
    class Celery:
        def __init__(self, *arguments, include=None, broker=None, backend=None, **settings):
            modules.extend(include or ())
            urls.extend([None if urls else broker, backend])

        def config_from_object(self, source, *arguments, **settings):
            if _host.is_true(isinstance(source, str) and ":" not in source and "." not in source):
                modules.extend(_host.import_module(source).__dict__.get("imports", ()))

        def autodiscover_tasks(self, names=(), related_name="tasks", **settings):
            if _host.is_true(isinstance(names, (list, tuple))):
                packages.extend(f"{package}.{related_name}" for package in names)

    # The package has put a lazy object in its own place, which is not followed.
    package = _host.new_module("celery", base.__file__.replace("app/base.py", "__init__.py"))
    package.Celery, package.__getattr__ = Celery, lambda name: _host.unknown
    sys.modules["celery"] = package

    os.chdir(options.get("--workdir", ["."])[-1])
    sys.path.insert(0, os.getcwd())
    parent, _, last = name.rpartition(".")
    if ":" not in name and parent and last in _host.application(parent).__dict__:
        name = f"{parent}:{last}"
    found = _host.application(name)
    if _host.is_true(isinstance(found, type(sys))):
        names = found.__dict__
        if "app" not in names and "celery" not in names and "__path__" in names:
            _host.application(found.__name__ + ".celery")
    if "worker" not in operands:
        return

    for pool in options.get("-P", []) + options.get("--pool", []):
        if _host.is_true(pool in ("eventlet", "gevent")):
            _host.import_module(pool)
    _host.import_module("celery.apps.worker")
    _host.import_module("celery.worker.consumer")
    if "DJANGO_SETTINGS_MODULE" in os.environ and find_spec("django") is not None:
        _host.import_module("django").setup(_also="tasks")
    for module in modules + [each for each in packages if _host.is_true(find_spec(each))]:
        if _host.is_true(module):
            _host.import_module(module)
    for url in urls:
        if _host.is_true(url and url.startswith(("redis:", "rediss:"))):
            _host.import_module("redis")
