# after sqlalchemy.ext.asyncio.engine in sqlalchemy 1.4 to 9
# It wraps an ordinary engine.
def create_async_engine(url, **options):
    return _create_engine(url, **options)
