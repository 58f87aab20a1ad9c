def glob(pattern, root_dir=None, recursive=False):
    return _host.glob(pattern) if root_dir is None else _host.unknown


iglob = glob
escape = _host.fspath
