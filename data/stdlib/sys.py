platform = "linux"
byteorder = "little"
maxsize = 0x7FFFFFFF if _host.machine in ("i686", "armv7l") else 0x7FFFFFFFFFFFFFFF
maxunicode = 0x10FFFF
# The patch release is not known, and is taken to be a late one.
version_info = _host.named_tuple(major=3, minor=_host.minor, micro=99, releaselevel="final", serial=0)
hexversion = 3 << 24 | _host.minor << 16 | 99 << 8 | 0xF0
version = f"3.{_host.minor}.99 (main) [GCC]"
implementation = _host.named_tuple(name="cpython", version=version_info)
abiflags = "t" if _host.free_threaded else "m" if _host.minor < 8 else ""
executable = _host.executable
prefix = exec_prefix = _host.prefix
base_prefix = base_exec_prefix = _host.realpath(executable).rpartition("/bin/")[0] or _host.unknown
path = [""]
modules = _host.modules
meta_path = []
argv = ["-c"]
_dlopenflags = 2
_absent = ("frozen", "_MEIPASS", "pypy_version_info", "getwindowsversion", "gettotalrefcount", "ps1")
_absent += ("getandroidapilevel", "winver", "dllhandle", "pyston_version_info")


def getdlopenflags():
    return _dlopenflags


def setdlopenflags(flags):
    global _dlopenflags
    _dlopenflags = flags


@_host.foreign
class _Flags:
    def __init__(self):
        self.verbose = self.debug = self.optimize = 0


flags = _Flags()


class _Frame:
    f_back = f_locals = f_lineno = _host.unknown

    def __init__(self, names):
        self.f_globals = names
        self.f_code = _host.named_tuple(co_filename=names["__file__"])


def _getframe(depth=0):
    return _Frame(_host.frame_globals(depth))


def exit(status=None):
    raise SystemExit(status)


def intern(text):
    return text


def getfilesystemencoding():
    return "utf-8"
