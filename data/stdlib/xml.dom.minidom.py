# The parser is imported by its first use.
def parse(*arguments, **options):
    import xml.parsers.expat  # noqa: F401

    return _host.unknown(arguments, options)


parseString = parse
