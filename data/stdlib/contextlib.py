contextmanager = _contextmanager


class suppress:
    def __init__(self, *exceptions):
        self._suppressed = exceptions


@_host.foreign
class ExitStack:
    def __enter__(self):
        return self

    def enter_context(self, manager):
        _host.unknown(manager)
        return manager.__enter__()
