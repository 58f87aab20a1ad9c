import os
import sys


def extend_path(path, name):
    folders = [os.path.join(entry, *name.split(".")) for entry in sys.path]
    return [*path, *(folder for folder in folders if folder not in path and os.path.isdir(folder))]


def iter_modules(path=None, prefix=""):
    for folder in sys.path if path is None else path:
        for entry in sorted(_host.listdir(folder) or ()):
            is_package = os.path.isfile(os.path.join(folder, entry, "__init__.py"))
            if is_package or (entry.endswith((".py", ".so")) and entry != "__init__.py"):
                name = prefix + entry.partition(".")[0]
                yield _host.named_tuple(module_finder=_host.unknown, name=name, ispkg=is_package)


def walk_packages(path=None, prefix="", onerror=None):
    for found in iter_modules(path, prefix):
        yield found
        if found.ispkg:
            try:
                package = _host.import_module(found.name)
            except ImportError:
                continue
            yield from walk_packages(package.__path__, found.name + ".")


def resolve_name(name):
    module, colon, attributes = name.partition(":")
    parts = module.split(".")
    found = _host.import_module(module if colon else parts[0])
    for part in filter(None, attributes.split(".")) if colon else parts[1:]:
        if not colon and hasattr(found, "__path__") and _host.find_module(f"{found.__name__}.{part}"):
            _host.import_module(f"{found.__name__}.{part}")
        found = getattr(found, part)
    return found
