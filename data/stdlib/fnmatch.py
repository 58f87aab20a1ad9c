fnmatch = fnmatchcase = _host.fnmatch


def filter(names, pattern):
    return [name for name in names if fnmatch(name, pattern)]
