# The members are made in src/python/evaluation/enums.cc.
@_host.enum
class Enum: ...


@_host.foreign
class IntEnum(Enum): ...


@_host.foreign
class Flag(Enum): ...


class IntFlag(Flag): ...


class auto: ...


def unique(kind):
    return kind


if _host.minor >= 11:

    @_host.foreign
    class StrEnum(Enum): ...

    def global_enum(kind, update_str=False):
        vars(_host.modules[kind.__module__]).update(_host.unknown)
        return kind
