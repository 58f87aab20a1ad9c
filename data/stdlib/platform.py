import os
import sys


def system():
    return "Linux"


def machine():
    return _host.machine


def uname():
    _, node, release, version, machine = os.uname()
    return _host.named_tuple(
        system="Linux", node=node, release=release, version=version, machine=machine, processor=_host.unknown
    )


def architecture(*rest):
    return "64bit" if sys.maxsize > 1 << 32 else "32bit", _host.unknown  # the linkage is asked of `file`


def libc_ver(*rest):
    return ("glibc", _host.libc_version()) if _host.libc == "glibc" else _host.unknown


def python_implementation():
    return "CPython"


def python_version():
    return ".".join(python_version_tuple())


def python_version_tuple():
    return tuple(str(part) for part in sys.version_info[:3])
