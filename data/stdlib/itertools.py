def chain(*iterables):
    return [item for iterable in iterables for item in iterable]


def product(first, second=_host.unknown, *more, **options):
    return _host.unknown if more or options else [(left, right) for left in first for right in second]
