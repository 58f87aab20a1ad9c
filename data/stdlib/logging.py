# Only the files that it opens are modelled, and only where that can fail.
if _host.may_refuse_writes:

    class FileHandler(_host.unknown):
        def __init__(self, filename, mode="a", encoding=None, delay=False, errors=None):
            if not delay:
                _host.write(filename)

    def basicConfig(filename=None, **options):
        _host.unknown(options)
        if filename is not None:
            _host.write(filename)
