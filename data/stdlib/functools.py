def cached_property(function):
    return property(_host.cached(function))


def total_ordering(kind):
    return kind


update_wrapper = _host.wrap
if _host.minor >= 9:
    cache = _host.cached


def reduce(function, values, *initial):
    values = [*initial, *values]
    result = values[0]
    for value in values[1:]:
        result = function(result, value)
    return result


def wraps(wrapped, *rest, **options):
    return lambda wrapper: _host.wrap(wrapper, wrapped)


def lru_cache(maxsize=128, typed=False):
    return _host.cached(maxsize) if callable(maxsize) else _host.cached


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
