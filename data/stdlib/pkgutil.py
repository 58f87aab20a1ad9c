import os
import sys


def extend_path(path, name):
    folders = [os.path.join(entry, *name.split(".")) for entry in sys.path]
    return [*path, *(folder for folder in folders if folder not in path and os.path.isdir(folder))]


def iter_modules(path=None, prefix=""):
    for folder in sys.path if path is None else path:
        for entry in _host.listdir(folder) or ():
            is_package = os.path.isfile(os.path.join(folder, entry, "__init__.py"))
            if is_package or (entry.endswith((".py", ".so")) and entry != "__init__.py"):
                name = prefix + entry.partition(".")[0]
                yield _host.named_tuple(module_finder=_host.unknown, name=name, ispkg=is_package)
