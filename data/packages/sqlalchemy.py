# after sqlalchemy.engine.create in sqlalchemy 1.4 to 9
# An engine imports the dialect that its URL names, and that imports its driver.
def create_engine(url, **options):
    from importlib.util import find_spec

    if _host.is_true(isinstance(url, str) and "module" not in options):
        database, _, driver = url.partition("://")[0].partition("+")
        # Other packages can register more.
        name = f"sqlalchemy.dialects.{database.replace('mariadb', 'mysql')}"
        if _host.is_true(find_spec(name) and find_spec(f"{name}.{driver or 'base'}")):
            dialect = _host.import_module(f"{name}.{driver or 'base'}").dialect
            dialect.import_dbapi() if hasattr(dialect, "import_dbapi") else dialect.dbapi()
    return _host.unknown(url, options)
