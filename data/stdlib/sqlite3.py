sqlite_version = _host.library_version("_sqlite3")
sqlite_version_info = tuple([int(part) for part in sqlite_version.split(".")])

# Only the making of a new database's file is modelled, and only where that can fail.
if _host.may_refuse_writes:
    import os

    class Error(Exception): ...

    class DatabaseError(Error): ...

    class OperationalError(DatabaseError): ...

    def connect(database, *rest, **options):
        name = os.fspath(database)
        if _host.is_true(name not in ("", ":memory:") and name[:5] != "file:" and not os.path.exists(name)):
            refusal = "unable to open database file"
            try:
                _host.write(name, line=f"sqlite3.OperationalError: {refusal}")
            except OSError:
                raise OperationalError(refusal) from None
        return _host.unknown(*rest, **options)
