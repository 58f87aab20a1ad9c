def mkdtemp(*rest, **options):
    return _host.assumed(_host.temporary_folder)


@_host.foreign
class TemporaryDirectory:
    def __init__(self, *rest, **options):
        self.name = mkdtemp()

    def __enter__(self):
        return self.name
