@_host.foreign
class _PatchedDict:
    def __init__(self, table, values=(), clear=False, **more):
        self._table, self._values = table, dict(values, **more)
        if clear:
            _host.unknown(table)

    def __enter__(self):
        self._before = {key: self._table[key] for key in self._values if key in self._table}
        self._table.update(self._values)
        return self._table

    def __exit__(self, *error):
        for key in self._values:
            self._table.pop(key, None)
        self._table.update(self._before)

    def __getattr__(self, name):
        return _host.unknown(self._table)


@_host.foreign
class _Patch:
    dict = staticmethod(lambda *arguments, **keywords: _PatchedDict(*arguments, **keywords))

    def __call__(self, target, *arguments, **keywords):
        setattr(_host.unknown, target.rpartition(".")[2], None)
        return _host.unknown(*arguments, **keywords)


patch = _Patch()
