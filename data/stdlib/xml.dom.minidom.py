# The parser is imported by its first use.
def parse(*arguments, **options):
    import xml.parsers.expat

    return _host.unknown(arguments, options)


parseString = parse
