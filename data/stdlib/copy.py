def copy(value):
    return value.copy() if isinstance(value, (list, dict, set)) else _host.unknown
