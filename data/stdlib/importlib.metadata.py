from pathlib import Path


class PackageNotFoundError(ModuleNotFoundError):
    _is_certain = True

    def __str__(self):
        return f"No package metadata was found for {self.args[0]}"


class PackagePath(Path):
    def locate(self):
        return self.dist.locate_file(self)


@_host.foreign
class EntryPoint:
    def __init__(self, name, value, group):
        self.name, self.value, self.group = name, value, group

    def __bool__(self):
        return True

    def load(self):
        module, _, attributes = self.value.partition("[")[0].partition(":")
        found = _host.import_module(module.strip())
        for attribute in filter(None, attributes.strip().split(".")):
            found = getattr(found, attribute)
        return found


@_host.foreign
class EntryPoints:
    def __init__(self, points):
        self._points = points
        if _host.is_true(not points):
            _host.found_nothing()

    def __iter__(self):
        return self._points

    def __len__(self):
        return len(self._points)

    @property
    def names(self):
        return {point.name for point in self}

    def select(self, **wanted):
        return EntryPoints(
            [each for each in self if all(getattr(each, key) == wanted[key] for key in wanted)]
        )

    def __getitem__(self, name):
        if not isinstance(name, str):
            return self._points[name]
        for point in self.select(name=name):
            return point
        return _host.raise_if_awaited("KeyError", repr(name))


def _entry_points_in(folder, group):
    text = _host.read(_host.join(folder, "entry_points.txt")) or ""
    lines = text.partition(f"[{group}]")[2].partition("\n[")[0].splitlines()
    pairs = [line.partition("=") for line in lines if "=" in line and not line.startswith(("#", ";"))]
    return [EntryPoint(name.strip(), value.strip(), group) for name, _, value in pairs]


def _group(name):
    return EntryPoints([point for each in _host.distributions() for point in _entry_points_in(each, name)])


@_host.foreign
class _AllEntryPoints:
    def select(self, group=None, **wanted):
        return _host.unknown if group is None else _group(group).select(**wanted)

    if _host.minor < 12:

        def get(self, group, default=None):
            return _group(group) or default

        def __getitem__(self, group):
            return _group(group) or _host.raise_if_awaited("KeyError", repr(group))


def entry_points(**wanted):
    return _AllEntryPoints().select(**wanted) if wanted else _AllEntryPoints()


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
