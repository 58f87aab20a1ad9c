TYPE_CHECKING = False


class Generic: ...


def cast(kind, value):
    return value


def final(definition):
    return definition


overload = final


@_host.foreign
class NamedTuple:
    # The order of the fields is in annotations, which are not kept.
    def __init__(self, *values, **named):
        _host.unknown(*values)
        self.__dict__.update(named)
