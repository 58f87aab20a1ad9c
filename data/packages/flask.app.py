# after flask.app in flask 2 to 9
# Its configuration imports what it is given by name. An application's own is made by calls that are skipped.
@_host.foreign
class _Config:
    def from_object(self, source):
        if _host.is_true(isinstance(source, str)):
            from importlib.util import find_spec

            module, _, name = source.replace(":", ".").rpartition(".")
            is_module = not module or (hasattr(_host.import_module(module), "__path__") and find_spec(source))
            _host.application(source if is_module else f"{module}:{name}")

    def __getitem__(self, name):
        return _host.unknown

    def __setitem__(self, name, value):
        _host.unknown(value)


Flask.config = _Config()
Flask.make_config = lambda self, *rest: Flask.config
del _Config
