def dlopen(name, mode=2):
    return _host.dlopen(name, mode)
