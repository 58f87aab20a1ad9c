# after sqlalchemy.engine.create in sqlalchemy 1.4 to 9
# An engine imports the dialect that its URL names, and that imports its driver.
def create_engine(url, **options):
    from importlib.util import find_spec

    def dialect_for(scheme):
        database, _, driver = scheme.partition("+")
        # Other packages can register more.
        package = f"sqlalchemy.dialects.{database.replace('mariadb', 'mysql')}"
        name = f"{package}.{driver or 'base'}"
        return name if _host.is_true(find_spec(package) and find_spec(name)) else None

    def load(name):
        dialect = _host.import_module(name).dialect
        dialect.import_dbapi() if hasattr(dialect, "import_dbapi") else dialect.dbapi()

    is_known = _host.is_true(isinstance(url, str))
    # One that is not known is likely to come from the environment.
    schemes = [url.partition("://")[0]] if is_known else _host.url_schemes
    names = [name for name in map(dialect_for, schemes) if name and "module" not in options]
    for name in names:
        if is_known or (_host.is_withheld(url) and len(names) == 1):
            load(name)
            continue
        try:
            load(name)
        except ImportError:
            _host.doubt(f"a URL in the environment names {name}, whose driver cannot be imported", True)
    return _host.unknown(url, options)
