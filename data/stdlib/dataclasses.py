def dataclass(kind=None, /, **options):
    return dataclass if kind is None else _host.dataclass(kind)
