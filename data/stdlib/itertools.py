def chain(*iterables):
    return (item for iterable in iterables for item in iterable)


def product(first, second=_host.unknown, *more, **options):
    second = list(second)
    return _host.unknown if more or options else ((left, right) for left in first for right in second)


def takewhile(test, values):
    taken = []
    for value in values:
        if not test(value):
            break
        taken.append(value)
    return iter(taken)


def dropwhile(test, values):
    values = list(values)
    return iter(values[len(list(takewhile(test, values))) :])


def starmap(function, rows):
    return (function(*row) for row in rows)
