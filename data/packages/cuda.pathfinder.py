# after cuda.pathfinder._dynamic_libs.load_nvidia_dynamic_lib in cuda-pathfinder 1.5 to 1
# The search, in its order: what is loaded, site-packages, conda, the loader, CUDA_PATH. The real one asks
# dlinfo for paths, and has more layers than the budgets allow. Names and folders come from its own tables.
# The function keeps these names out of the module.
def _make_search():
    import ctypes as _ctypes
    import os as _os

    from cuda.pathfinder._dynamic_libs import supported_nvidia_libs as _tables
    from cuda.pathfinder._dynamic_libs.load_dl_common import DynamicLibNotFoundError as _NotFound

    _MODE = _os.RTLD_NOW | _os.RTLD_GLOBAL
    _SITES = _host.site_packages
    _CONDA = _os.environ.get("CONDA_PREFIX")
    _TOOLKIT = _os.environ.get("CUDA_PATH") or _os.environ.get("CUDA_HOME")

    # A field that an entry leaves out is unknown here, and empty there.
    def _or_none(field):
        return field if _host.is_true(isinstance(field, tuple)) else ()

    def _opens_by_name(sonames, mode):
        for soname in sonames:
            try:
                _ctypes.CDLL(soname, mode)
                return True
            except OSError:
                pass
        return False

    def _opens_below(roots, folders, sonames):
        for folder in folders:
            for root in roots:
                for soname in sonames:
                    if root and _os.path.isfile(path := f"{root}/{folder}/{soname}"):
                        try:
                            _ctypes.CDLL(path, _MODE)
                        except OSError as error:
                            raise RuntimeError(f"Failed to dlopen {path}: {error}") from error
                        return True
        return False

    def load_nvidia_dynamic_lib(libname):
        entry = LIB_DESCRIPTORS[libname]
        if hasattr(_tables, "SUPPORTED_LINUX_SONAMES"):  # before 1.10
            sonames, in_wheels = entry.linux_sonames, _or_none(entry.site_packages_linux)
        else:
            sonames, in_wheels = entry.linux.sonames, _or_none(entry.linux.site_packages)
        sonames = sorted(sonames, reverse=True)
        for dependency in _or_none(entry.dependencies):
            load_nvidia_dynamic_lib(dependency)
        in_roots = ("nvvm/lib64",) if libname == "nvvm" else ("lib64", "lib")
        if (
            _opens_by_name(sonames, _os.RTLD_NOLOAD)
            or _opens_below(_SITES, in_wheels, sonames)
            or _opens_below([_CONDA], in_roots, sonames)
            or _opens_by_name(sonames, _MODE)
            or _opens_below([_TOOLKIT], in_roots, sonames)
        ):
            return _host.unknown
        # Once more, so that the error is known to come from this library's absence.
        try:
            _ctypes.CDLL(sonames[-1], _MODE)
        except OSError as error:
            raise _NotFound(f'Failure finding "{" or ".join(sonames)}"') from error

    return load_nvidia_dynamic_lib


load_nvidia_dynamic_lib = _make_search()
del _make_search
