import sys
from types import ModuleType


def currentframe():
    return sys._getframe()


def getfile(thing):
    return thing.__file__ if isinstance(thing, ModuleType) else thing.f_code.co_filename


getsourcefile = getabsfile = getfile
