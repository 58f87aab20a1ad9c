class ABCMeta: ...


class ABC:
    register = _host.unknown


def abstractmethod(function):
    return function
