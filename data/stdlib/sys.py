platform = "linux"
byteorder = "little"
maxsize = 0x7FFFFFFF if _host.machine in ("i686", "armv7l") else 0x7FFFFFFFFFFFFFFF
maxunicode = 0x10FFFF
# The patch release is not known, and is taken to be a late one.
version_info = _host.named_tuple(
    major=3, minor=_host.minor, micro=_host.with_patch_release(99), releaselevel="final", serial=0
)
hexversion = _host.with_patch_release(3 << 24 | _host.minor << 16 | 99 << 8 | 0xF0)
version = _host.assumed(f"3.{_host.minor}.99 (main) [GCC]")
abiflags = "t" if _host.free_threaded else "m" if _host.minor < 8 else ""
executable = _host.executable
prefix = exec_prefix = _host.prefix
base_prefix = base_exec_prefix = _host.realpath(executable).rpartition("/bin/")[0] or _host.unknown
# The entries for the standard library are left out.
path = _host.assumed([""])
modules = _host.modules
argv = _host.assumed(["-c"]) if _host.may_have_arguments else ["-c"]
_dlopenflags = 2
_absent = ("frozen", "_MEIPASS", "pypy_version_info", "getwindowsversion", "gettotalrefcount", "ps1")
_absent += ("getandroidapilevel", "winver", "dllhandle", "pyston_version_info")


# The work of these three is built in. They are here for the code that looks for them, or wraps them.
@_host.foreign
class BuiltinImporter:
    __module__, _is_standard = "_frozen_importlib", True


@_host.foreign
class FrozenImporter:
    __module__, _is_standard = "_frozen_importlib", True


@_host.foreign
class PathFinder:
    __module__, _is_standard = "_frozen_importlib_external", True

    @staticmethod
    def find_spec(name, folders=None, target=None):
        from importlib.machinery import _file_spec

        found = _host.find_module_along(name, path if folders is None else folders)
        return None if found is None else _file_spec(name, found[0], found[1])


_standard_finders = BuiltinImporter, FrozenImporter, PathFinder
meta_path = list(_standard_finders)
del BuiltinImporter, FrozenImporter, PathFinder


def getdlopenflags():
    return _dlopenflags


def setdlopenflags(flags):
    global _dlopenflags
    _dlopenflags = flags


@_host.foreign
class _Flags:
    def __init__(self):
        self.verbose = self.debug = self.optimize = 0


@_host.foreign
class _Implementation:
    def __init__(self):
        self.name, self.version = "cpython", version_info


flags, implementation = _Flags(), _Implementation()


class _Frame:
    f_back = f_lineno = _host.unknown

    def __init__(self, names):
        self.f_globals, self.f_locals = names, _host.unknown.f_locals
        self.f_code = _host.named_tuple(co_filename=names["__file__"])


def _getframe(depth=0):
    return _Frame(_host.frame_globals(depth))


def exit(status=None):
    raise SystemExit(status)


def intern(text):
    return text


def getfilesystemencoding():
    return "utf-8"
