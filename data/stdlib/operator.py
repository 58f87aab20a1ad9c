def lt(left, right):
    return left < right


def le(left, right):
    return left <= right


def eq(left, right):
    return left == right


def ne(left, right):
    return left != right


def ge(left, right):
    return left >= right


def gt(left, right):
    return left > right


def call(function, /, *args, **keywords):
    return function(*args, **keywords)


def methodcaller(name, /, *args, **keywords):
    return lambda value: getattr(value, name)(*args, **keywords)
