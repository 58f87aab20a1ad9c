find_library = _host.find_library
