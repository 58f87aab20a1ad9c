# The built-in names that src/python/models/builtins.cc does not define. `_host` is src/python/models/host.cc.
abs = aiter = anext = ascii = bin = breakpoint = bytearray = chr = complex = copyright = _host.unknown
divmod = float = format = hash = help = hex = id = input = memoryview = oct = _host.unknown
ord = pow = round = slice = sum = Ellipsis = NotImplemented = _host.unknown
__loader__ = __builtins__ = __class__ = __qualname__ = __module__ = _host.unknown


class BaseException:
    __cause__ = __context__ = __traceback__ = _host.unknown

    def __str__(self):
        return str(self.args[0]) if len(self.args) == 1 else _host.unknown

    def with_traceback(self, traceback):
        return self

    def add_note(self, note): ...


class SystemExit(BaseException):
    _is_certain = True


class KeyboardInterrupt(BaseException): ...


class GeneratorExit(BaseException): ...


class Exception(BaseException): ...


class ArithmeticError(Exception): ...


class OverflowError(ArithmeticError): ...


class ZeroDivisionError(ArithmeticError): ...


class FloatingPointError(ArithmeticError): ...


class AssertionError(Exception): ...


class AttributeError(Exception): ...


class BufferError(Exception): ...


class EOFError(Exception): ...


class LookupError(Exception): ...


class IndexError(LookupError): ...


class KeyError(LookupError): ...


class MemoryError(Exception): ...


class NameError(Exception): ...


class UnboundLocalError(NameError): ...


class ReferenceError(Exception): ...


class RuntimeError(Exception): ...


class NotImplementedError(RuntimeError): ...


class RecursionError(RuntimeError): ...


class StopIteration(Exception): ...


class StopAsyncIteration(Exception): ...


class SyntaxError(Exception): ...


class SystemError(Exception): ...


class TypeError(Exception): ...


class ValueError(Exception): ...


class UnicodeError(ValueError): ...


class UnicodeDecodeError(UnicodeError): ...


class UnicodeEncodeError(UnicodeError): ...


class Warning(Exception): ...


class ImportError(Exception):
    name = path = _host.unknown

    @property
    def msg(self):
        return self.args[0]


class OSError(Exception):
    errno = strerror = filename = _host.unknown


class ModuleNotFoundError(ImportError): ...


class FileNotFoundError(OSError): ...


class FileExistsError(OSError): ...


class NotADirectoryError(OSError): ...


class IsADirectoryError(OSError): ...


class PermissionError(OSError): ...


class TimeoutError(OSError): ...


class ConnectionError(OSError): ...


IOError = EnvironmentError = OSError
UserWarning = DeprecationWarning = PendingDeprecationWarning = FutureWarning = RuntimeWarning = Warning
ImportWarning = ResourceWarning = SyntaxWarning = BytesWarning = UnicodeWarning = Warning
BlockingIOError = BrokenPipeError = ChildProcessError = InterruptedError = _host.unknown
ConnectionAbortedError = ConnectionRefusedError = ConnectionResetError = ProcessLookupError = _host.unknown
IndentationError = TabError = UnicodeTranslateError = credits = license = _host.unknown
if _host.minor >= 10:
    EncodingWarning = Warning
if _host.minor >= 15:
    ImportCycleError = frozendict = sentinel = _host.unknown
if _host.minor >= 13:
    PythonFinalizationError = _host.unknown
if _host.minor >= 11:
    ExceptionGroup = BaseExceptionGroup = _host.unknown


def print(*values, **options): ...


def exit(code=None):
    raise SystemExit(code)


quit = exit


def compile(source, *rest, **options):
    return source


def any(values):
    for value in values:
        if value:
            return True
    return False


def all(values):
    for value in values:
        if not value:
            return False
    return True


def iter(values, *end):
    return _host.unknown(values) if end else _host.iterator(values)


def map(function, values, *more):
    return _host.unknown(function) if more else (function(value) for value in values)


def filter(function, values):
    return (value for value in values if (function(value) if function else value))


def sorted(values, key=None, reverse=False):
    values = list(values)
    values.sort(key=key, reverse=reverse)
    return values


def reversed(values):
    values = list(values)
    values.reverse()
    return _host.iterator(values)


def min(first, second=_host.unknown, *more, **options):
    return _host.unknown(**options) if more or options else first if first <= second else second


def max(first, second=_host.unknown, *more, **options):
    return _host.unknown(**options) if more or options else first if first >= second else second


@_host.foreign
class _File:
    def __init__(self, text):
        self._text = text

    def __enter__(self):
        return self

    def __iter__(self):
        return self.readlines()

    def read(self, size=None):
        return self._text if size is None else _host.unknown

    def readlines(self):
        return [line + "\n" for line in self._text.splitlines()]


def open(file, mode="r", *rest, **options):
    if mode not in ("r", "rt"):
        return _host.write(file) if _host.is_true(mode[0] in "wax") else _host.unknown
    if _host.fspath(file).startswith(("/proc/", "/sys/", "/dev/")):
        return _host.unknown
    text = _host.read(file)
    if text is None:
        raise FileNotFoundError(file)
    return _File(text)
