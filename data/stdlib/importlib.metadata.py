from pathlib import Path


class PackageNotFoundError(ModuleNotFoundError):
    _is_certain = True

    def __str__(self):
        return f"No package metadata was found for {self.args[0]}"


class PackagePath(Path):
    def locate(self):
        return self.dist.locate_file(self)


@_host.foreign
class Distribution:
    def __init__(self, folder):
        self._path = Path(folder)
        self.version = self._path.stem.partition("-")[2].partition("-")[0] or _host.unknown

    def __bool__(self):
        return True

    def locate_file(self, name):
        return self._path.parent / name

    @property
    def files(self):
        listed = []
        for line in _host.read(self._path / "RECORD").splitlines():
            listed.append(PackagePath(line.partition(",")[0]))
            listed[-1].dist = self
        return listed


def distribution(name):
    folder = _host.find_distribution(name)
    if folder is None:
        raise PackageNotFoundError(name)
    return Distribution(folder)


def version(name):
    return distribution(name).version


def files(name):
    return distribution(name).files


def metadata(name):
    return distribution(name).metadata
