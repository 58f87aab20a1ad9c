import pkgutil


def locate(path, forceload=0):
    try:
        return pkgutil.resolve_name(path)
    except (ModuleNotFoundError, AttributeError):
        return _host.unknown  # None, or something among the builtins
