# after django in django 2 to 99
# Setting up imports the settings, each installed application with its models, and the database's back end.
def setup(set_prefix=True, *, _serves=False, _also=None):
    import os
    from importlib.util import find_spec

    import django.urls
    import django.utils.log
    from django.apps import apps

    # Models register themselves in ways that are not followed.
    apps.apps_ready = apps.models_ready = apps.ready = True
    apps.app_configs = apps.all_models = apps.get_model = apps.get_app_config = _host.unknown
    if "DJANGO_SETTINGS_MODULE" not in os.environ:
        return
    settings = _host.application(os.environ["DJANGO_SETTINGS_MODULE"]).__dict__

    def known(names):
        return [name for name in names if _host.is_true(name)]

    def load(dotted):
        return _host.application(":".join(dotted.rsplit(".", 1)))

    def load_each(packages, module):
        for package in packages:
            if _host.is_true(find_spec(f"{package}.{module}")):
                _host.import_module(f"{package}.{module}")

    logging = settings.get("LOGGING", {})
    for kind in "formatters", "filters", "handlers":
        for part in known(logging.get(kind, {}).values()):
            for name in known([part.get("()"), part.get("class")]):
                if _host.is_true(isinstance(name, str) and not name.startswith("logging.")):
                    load(name)
            for file in known([not part.get("delay") and part.get("filename")]):
                _host.write(file)
    packages = []
    for entry in known(settings.get("INSTALLED_APPS", ())):
        if entry.rpartition(".")[2][0] in "ABCDEFGHIJKLMNOPQRSTUVWXYZ":
            packages += known([load(entry).name])
        else:
            _host.import_module(entry)
            packages.append(entry)
    load_each(packages, "apps")
    for engine in known([settings.get("DATABASES", {}).get("default", {}).get("ENGINE")]):
        _host.import_module(engine + ".base")
    load_each(packages, "models")
    load_each(packages if "django.contrib.admin" in packages else (), "admin")
    load_each(packages if _also else (), _also)
    if _serves:
        for middleware in known(settings.get("MIDDLEWARE", ())):
            load(middleware)
        for urls in known([settings.get("ROOT_URLCONF")]):
            _host.import_module(urls)
