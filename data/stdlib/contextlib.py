contextmanager = _contextmanager


class suppress:
    def __init__(self, *exceptions):
        self._suppressed = exceptions

    def __enter__(self):
        return None

    def __exit__(self, kind, error, trace):
        return kind is not None and issubclass(kind, self._suppressed)


class ContextDecorator:
    def __call__(self, function):
        def inner(*arguments, **keywords):
            with self:
                return function(*arguments, **keywords)

        return inner


@_host.foreign
class ExitStack:
    def __init__(self):
        self._managers = []

    def __enter__(self):
        return self

    def __exit__(self, kind, error, trace):
        return kind is not None and any(each.__exit__(kind, error, trace) for each in self._managers)

    def enter_context(self, manager):
        self._managers.append(manager)
        _host.unknown(manager)
        return manager.__enter__()
