import_module = _host.import_module
__import__ = __import__


def reload(module):
    _host.unknown(module)
    return module
