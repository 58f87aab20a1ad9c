# after _cffi_backend in cffi 1.0 to 2
# cffi's dlopen is compiled code. It binds at once unless it is asked not to.
RTLD_LOCAL, RTLD_LAZY, RTLD_NOW, RTLD_NOLOAD, RTLD_DEEPBIND, RTLD_GLOBAL = 0, 1, 2, 4, 8, 0x100


def load_library(name, flags=0):
    _host.dlopen(name, flags)
    return _host.unknown


@_host.foreign
class FFI:
    def dlopen(self, name, flags=0):
        return load_library(name, flags)
