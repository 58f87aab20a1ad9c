@_host.foreign
class ModuleType:
    def __init__(self, name, doc=None):
        self.__name__ = name

    def __bool__(self):
        return True


def MappingProxyType(mapping):
    return mapping


class SimpleNamespace:
    def __init__(self, **attributes):
        self.__dict__.update(attributes)
