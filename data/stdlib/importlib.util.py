from importlib.machinery import ModuleSpec, SourceFileLoader, _file_spec


def find_spec(name, package=None):
    if name.startswith("."):
        name = _host.unknown if name.startswith("..") else package + name
    found = _host.find_module(name)
    return None if found is None else _file_spec(name, found[0], found[1])


def spec_from_file_location(name, location=None, loader=None, **options):
    location = _host.fspath(location)
    return _file_spec(name, location) if loader is None else ModuleSpec(name, loader, location)


def spec_from_loader(name, loader, origin=None, **options):
    return ModuleSpec(name, loader, origin)


def module_from_spec(spec):
    if isinstance(spec.loader, SourceFileLoader):
        return spec.loader.create_module(spec)
    return _host.unknown
