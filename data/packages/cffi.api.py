# after cffi.api in cffi 1.0 to 2
# The library that `dlopen` gives hands each declared name on to the back end's.
def _make_ffi_library(ffi, libname, flags):
    return _load_backend_lib(ffi._backend, libname, flags), {}
