cached_property = property


def _unchanged(function, *rest, **options):
    return function


cache = update_wrapper = total_ordering = _unchanged


def reduce(function, values, *initial):
    values = [*initial, *values]
    result = values[0]
    for value in values[1:]:
        result = function(result, value)
    return result


def wraps(wrapped, *rest, **options):
    return _unchanged


def lru_cache(maxsize=128, typed=False):
    return maxsize if callable(maxsize) else _unchanged


@_host.foreign
class partial:
    def __init__(self, function, /, *args, **keywords):
        self.func, self.args, self.keywords = function, args, keywords

    def __call__(self, *args, **keywords):
        return self.func(*self.args, *args, **keywords, **self.keywords)


@_host.foreign
class singledispatch:
    def __init__(self, function):
        self._functions = [function]

    def register(self, kind, function=None):
        # Without a class, `kind` is the function.
        self._functions.append(function or kind)
        return function or (lambda function: self.register(kind, function))

    def __call__(self, *args, **keywords):
        return _host.unknown(*self._functions, *args)
