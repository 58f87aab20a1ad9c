_variables = {
    "EXT_SUFFIX": _host.extension_suffixes[0],
    "SOABI": _host.extension_suffixes[0][1:-3],
    "SHLIB_SUFFIX": ".so",
    "EXE": "",
    "Py_GIL_DISABLED": int(_host.free_threaded),
}


def get_config_var(name):
    return _variables.get(name, _host.unknown)


def get_platform():
    return "linux-" + _host.machine


def get_python_version():
    return f"3.{_host.minor}"


def get_path(name, *rest, **options):
    return _host.site_packages[0] if name in ("purelib", "platlib") else _host.unknown


def get_paths(*rest, **options):
    return {"purelib": get_path("purelib"), "platlib": get_path("platlib"), **_host.unknown}
