import sys

ENABLE_USER_SITE = False
PREFIXES = [sys.prefix]
USER_SITE = "/home/user/site-packages"


def getsitepackages(prefixes=None):
    return list(_host.site_packages)


def getusersitepackages():
    return USER_SITE


def addsitedir(folder, known_paths=None):
    sys.path.append(folder)
