TYPE_CHECKING = False


class Generic: ...


def cast(kind, value):
    return value


def final(definition):
    return definition


overload = final
