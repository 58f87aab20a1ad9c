import os.path as path

name = "posix"
sep, altsep, pathsep, extsep, curdir, pardir, linesep = "/", None, ":", ".", ".", "..", "\n"
environ = _host.environ
getenv = environ.get
# Where no locale is set, Python sets one (PEP 538).
if _host.minor >= 7 and "LC_ALL" not in environ and "LC_CTYPE" not in environ and "LANG" not in environ:
    environ["LC_CTYPE"] = _host.unknown
# Whatever starts Python nearly always sets it.
if "PATH" not in environ and _host.unknown:
    environ["PATH"] = _host.unknown
fspath = fsdecode = _host.fspath
RTLD_LOCAL, RTLD_LAZY, RTLD_NOW, RTLD_NOLOAD, RTLD_DEEPBIND = 0, 1, 2, 4, 8
RTLD_GLOBAL, RTLD_NODELETE = 0x100, 0x1000
_absent = ("add_dll_directory", "startfile")


class PathLike: ...


def fsencode(name):
    return fspath(name).encode()


def uname():
    unknown = _host.unknown
    return _host.named_tuple(
        sysname="Linux", nodename=unknown, release=unknown, version=unknown, machine=_host.machine
    )


def access(name, mode):
    return _host.is_writable(name)


getcwd, chdir, mkdir, makedirs = _host.getcwd, _host.chdir, _host.mkdir, _host.makedirs

if _host.has_program:
    # The commands that this process has run, any of which may have installed a program.
    _started = []

    def _may_make_sources(command):
        words = command.split() if _host.is_true(isinstance(command, str)) else command
        for word in words[1:] if _host.is_true(isinstance(words, (list, tuple))) else ():
            if _host.is_true(isinstance(word, str) and word.endswith(".py")):
                _host.may_make(word)

    def rename(src, dst, *rest, **options):
        _host.may_make(dst)
        return _host.unknown(src, dst)

    replace = link = symlink = rename

    def system(command):
        _started.append(command)
        _may_make_sources(command)
        return _host.unknown(command)


def execv(*arguments):
    return _host.doubt("it goes on as another program, which is not followed")


execl = execle = execlp = execlpe = execve = execvp = execvpe = execv


def listdir(folder="."):
    names = _host.listdir(folder)
    if names is None:
        raise FileNotFoundError(folder)
    return names


def walk(top, *rest, **options):
    names = _host.listdir(top)
    if names is None:
        return
    folders = [name for name in names if _host.isdir(_host.join(top, name))]
    yield fspath(top), folders, [name for name in names if name not in folders]
    for folder in folders:
        inner = _host.join(top, folder)
        # Below a folder that is not known, the walk would never end.
        yield from walk(inner) if _host.is_true(inner == inner) else _host.unknown
