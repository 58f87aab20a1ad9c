import os
import sys

BuiltinImporter, FrozenImporter, PathFinder = sys._standard_finders
SOURCE_SUFFIXES = [".py"]
BYTECODE_SUFFIXES = [".pyc"]
EXTENSION_SUFFIXES = _host.extension_suffixes


def all_suffixes():
    return SOURCE_SUFFIXES + BYTECODE_SUFFIXES + EXTENSION_SUFFIXES


@_host.foreign
class ModuleSpec:
    def __init__(self, name, loader, origin=None, submodule_search_locations=None, **options):
        self.name = name
        self.loader = loader
        self.origin = origin
        self.parent = name.rpartition(".")[0] if submodule_search_locations is None else name
        self.submodule_search_locations = submodule_search_locations

    def __bool__(self):
        return True


class SourceFileLoader:
    get_code = get_data = get_filename = get_resource_reader = get_source = is_package = _host.unknown

    def __init__(self, fullname, path):
        self.name = fullname
        self.path = path

    def create_module(self, spec):
        return _host.new_module(self.name, self.path)

    def exec_module(self, module):
        _host.execute_module(module, self.path)

    def load_module(self, name=None):
        module = _host.modules[self.name] = self.create_module(None)
        self.exec_module(module)
        return module


class ExtensionFileLoader(SourceFileLoader):
    def create_module(self, spec):
        module = _host.new_module(self.name, self.path)
        _host.execute_module(module, self.path)
        return module

    def exec_module(self, module): ...


def _file_spec(name, path, folders=None):
    kind = ExtensionFileLoader if path and path.endswith(".so") else SourceFileLoader
    return ModuleSpec(name, kind(name, path), path, folders)


class FileFinder:
    def __init__(self, path, *details):
        self._candidates = [(path, suffix) for _, suffixes in details for suffix in suffixes]

    def find_spec(self, name, target=None):
        for folder, suffix in self._candidates:
            path = os.path.join(folder, name.rpartition(".")[2] + suffix)
            if os.path.isfile(path):
                return _file_spec(name, path)
        return None
