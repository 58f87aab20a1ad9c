class ABCMeta: ...


class ABC: ...


def abstractmethod(function):
    return function
