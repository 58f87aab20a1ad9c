sqlite_version = _host.library_version("_sqlite3")
sqlite_version_info = tuple([int(part) for part in sqlite_version.split(".")])
