# after _cffi_backend in cffi 1.0 to 2
# cffi's dlopen is compiled code. It binds at once unless it is asked not to.
RTLD_LOCAL, RTLD_LAZY, RTLD_NOW, RTLD_NOLOAD, RTLD_DEEPBIND, RTLD_GLOBAL = 0, 1, 2, 4, 8, 0x100


@_host.foreign
class Lib:
    def __init__(self, handle):
        self._handle = handle

    def __getattr__(self, name):
        _host.unknown.find_declaration(name)  # which may raise
        return _host.export(self._handle, name)


def load_library(name, flags=0):
    return Lib(_host.dlopen(name, flags))


@_host.foreign
class FFI:
    def dlopen(self, name, flags=0):
        return load_library(name, flags)
