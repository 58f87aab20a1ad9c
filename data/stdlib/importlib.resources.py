from pathlib import Path


def files(package):
    module = _host.import_module(package) if isinstance(package, str) else package
    return Path(module.__path__[0]) if hasattr(module, "__path__") else Path(module.__file__).parent


def as_file(resource):
    return resource


def path(package, resource):
    return files(package) / resource
