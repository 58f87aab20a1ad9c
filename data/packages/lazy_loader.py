# after lazy_loader in lazy-loader 0.1 to 0
# It parses a package's stub with `ast`, which is not modelled. The stub holds only relative imports.
def attach_stub(package_name, filename):
    stub = _host.read(filename + "i")

    def __getattr__(name):
        for before, after in ((" ", ","), (" ", "\n"), (" ", " "), (" ", ")"), ("(", ",")):
            head, found, _ = stub.partition(before + name + after)
            statement = head.rpartition("from .")[2] + " "
            if found and " import " in statement:
                module = statement.partition(" import ")[0]
                if not module:
                    return _host.import_module(f"{package_name}.{name}")
                return getattr(_host.import_module(f"{package_name}.{module}"), name)
        return _host.unknown

    return __getattr__, _host.unknown, _host.unknown
