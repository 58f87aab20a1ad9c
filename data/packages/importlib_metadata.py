# after importlib_metadata in importlib-metadata 8 to 10
# It parses the headers with `email`, which is not modelled. From version 8 on, an absent one is an error.
def metadata(distribution_name):
    folder = _host.find_distribution(distribution_name)
    if folder is None:
        raise PackageNotFoundError(distribution_name)
    text = _host.read(_host.join(folder, "METADATA")) or _host.unknown
    headers = b"\n" + text.partition("\n\n")[0].encode().lower()

    @_host.foreign
    class Message:
        def __getitem__(self, name):
            is_there = name.lower() == "description" or f"\n{name.lower()}:".encode() in headers
            return _host.unknown if is_there else _host.raise_surely("KeyError", repr(name))

    return Message()
