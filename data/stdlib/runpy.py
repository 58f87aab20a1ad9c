def run_path(path, init_globals=None, run_name="<run_path>"):
    module = _host.new_module(run_name, path)
    _host.execute_module(module, path)
    return module.__dict__


def run_module(name, *rest, **options):
    return _host.import_module(name).__dict__
