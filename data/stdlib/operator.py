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
