import sys


def calcsize(layout):
    return (8 if sys.maxsize > 1 << 32 else 4) if layout == "P" else _host.unknown
