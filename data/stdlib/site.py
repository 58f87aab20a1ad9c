import sys

ENABLE_USER_SITE = _host.assumed(False)
PREFIXES = _host.assumed([sys.prefix])
USER_SITE = _host.assumed("/home/user/site-packages")


def getsitepackages(prefixes=None):
    return list(_host.site_packages)


def getusersitepackages():
    return _host.assumed(USER_SITE)


def addsitedir(folder, known_paths=None):
    sys.path.append(folder)
