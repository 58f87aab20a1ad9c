import os


@_host.foreign
class PosixPath(os.PathLike):
    def __init__(self, *parts):
        self._text = _host.join(*parts).replace("/./", "/").removesuffix("/") or ("/" if parts else ".")

    def __fspath__(self):
        return self._text

    __str__ = as_posix = __fspath__

    def __bool__(self):
        return True

    def __eq__(self, other):
        return isinstance(other, Path) and self._text == other._text

    def __lt__(self, other):
        return self._text < other._text

    def joinpath(self, *parts):
        return Path(self._text, *parts)

    __truediv__ = joinpath

    def __rtruediv__(self, other):
        return Path(other, self._text)

    @property
    def parent(self):
        return Path(os.path.dirname(self._text) or ".")

    @property
    def parents(self):
        parts = self._text.split("/")
        return [Path("/".join(parts[:end]) or "/") for end in range(len(parts) - 1, 0, -1)]

    @property
    def parts(self):
        return tuple(part or "/" for part in self._text.split("/"))

    @property
    def name(self):
        return os.path.basename(self._text)

    @property
    def stem(self):
        return os.path.splitext(self.name)[0]

    @property
    def suffix(self):
        return os.path.splitext(self.name)[1]

    @property
    def suffixes(self):
        return ["." + part for part in self.name.lstrip(".").split(".")[1:]]

    def with_name(self, name):
        return self.parent / name

    def with_suffix(self, suffix):
        return self.with_name(self.stem + suffix)

    def absolute(self):
        return self if self.is_absolute() else Path(_host.getcwd("/working-folder"), self._text)

    def resolve(self, strict=False):
        return Path(_host.realpath(self.absolute()))

    def expanduser(self):
        return Path(os.path.expanduser(self._text))

    def is_absolute(self):
        return self._text.startswith("/")

    def exists(self):
        return _host.exists(self._text)

    def is_file(self):
        return _host.isfile(self._text)

    def is_dir(self):
        return _host.isdir(self._text)

    @staticmethod
    def cwd():
        return Path(_host.getcwd())

    @staticmethod
    def home():
        return Path(_host.home())

    def mkdir(self, mode=0o777, parents=False, exist_ok=False):
        return _host.makedirs(self._text) if parents else _host.mkdir(self._text)

    def write_text(self, *rest, **options):
        return _host.write(self._text)

    write_bytes = touch = write_text

    def iterdir(self):
        return [self / name for name in os.listdir(self._text)]

    def glob(self, pattern):
        return [Path(match) for match in _host.glob(_host.join(self._text, pattern))]

    def rglob(self, pattern):
        return self.glob("**/" + pattern)

    def open(self, mode="r", *rest, **options):
        return open(self._text, mode)

    def read_text(self, *rest, **options):
        return open(self._text).read()

    def __enter__(self):
        return self


Path = PurePath = PurePosixPath = PosixPath
