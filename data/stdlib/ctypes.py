RTLD_LOCAL = DEFAULT_MODE = 0
RTLD_GLOBAL = 0x100
_absent = ("windll", "WinDLL", "oledll", "WINFUNCTYPE")


class CDLL:
    def __init__(self, name, mode=DEFAULT_MODE, handle=None, *rest, **options):
        self._name = name
        self._handle = _host.dlopen(name, mode) if handle is None else handle

    def __getattr__(self, name):
        if name.startswith("__") and name.endswith("__"):
            raise AttributeError(name)
        return self[name]

    def __getitem__(self, name):
        return _Function(self._handle, name) if _host.dlsym(self._handle, name) else _host.unknown


class PyDLL(CDLL): ...


@_host.foreign
class _Function:
    def __init__(self, handle, name):
        self._name = name
        self.__wrapped__ = _host.export(handle, name)

    def __bool__(self):
        return True

    def __call__(self, *arguments):
        if self._name in ("OpenSSL_version", "SSLeay_version") and _host.is_true(arguments == (0,)):
            return _host.library_version("libcrypto").encode()
        if self._name == "sqlite3_libversion":
            return _host.library_version("libsqlite3").encode()
        return self.__wrapped__(*arguments)


class LibraryLoader:
    def __init__(self, kind):
        self._dlltype = kind

    def LoadLibrary(self, name):
        return self._dlltype(name)

    __getitem__ = LoadLibrary

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        if _host.minor < 12:
            return self._dlltype(name)
        try:
            return self._dlltype(name)
        except OSError as error:
            raise AttributeError(name) from error


cdll = LibraryLoader(CDLL)
pydll = LibraryLoader(PyDLL)
