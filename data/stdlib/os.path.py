sep, pathsep, curdir, pardir = "/", ":", ".", ".."
join, normpath, realpath = _host.join, _host.normpath, _host.realpath
exists = lexists = _host.exists
isfile, isdir = _host.isfile, _host.isdir
normcase = _host.fspath


def isabs(path):
    return _host.fspath(path).startswith("/")


def abspath(path):
    return normpath(path if isabs(path) else join(_host.getcwd("/working-folder"), path))


def expanduser(path):
    path = _host.fspath(path)
    if path == "~" or path.startswith("~/"):
        return _host.home().rstrip("/") + path[1:] or "/"
    return _host.unknown if path.startswith("~") else path


def expandvars(path):
    return _host.unknown if "$" in _host.fspath(path) else _host.fspath(path)


def split(path):
    head, slash, tail = _host.fspath(path).rpartition("/")
    return head.rstrip("/") or slash, tail


def dirname(path):
    return split(path)[0]


def basename(path):
    return split(path)[1]


def splitext(path):
    path = _host.fspath(path)
    stem, dot, extension = path.rpartition(".")
    return (stem, dot + extension) if basename(stem) and "/" not in extension else (path, "")
