# replaces glfw.library in glfw 2.5 to 2
# A subprocess opens each candidate. The newest of those that load is then opened here; this takes the first.
import ctypes
import glob
import os
import sys


def _get_library_search_paths():
    if os.environ.get("PYGLFW_LIBRARY"):
        return [os.environ["PYGLFW_LIBRARY"]]
    here = os.path.dirname(__file__)
    variant = os.environ.get("PYGLFW_LIBRARY_VARIANT", "").lower()
    if variant not in ("wayland", "x11"):
        variant = "wayland" if os.environ.get("XDG_SESSION_TYPE") == "wayland" else "x11"
    folders = [f"{here}/{variant}", here, f"{sys.prefix}/lib", f"/usr/lib/{_host.machine}-linux-gnu"]
    folders += ["/usr/lib64", "/usr/local/lib64", "/usr/lib", "/usr/local/lib"]
    folders += os.environ.get("LD_LIBRARY_PATH", "").split(":")
    return [path for folder in folders if folder for path in glob.glob(f"{folder}/libglfw*.so*")]


def _load_library():
    for path in _get_library_search_paths():
        try:
            return ctypes.CDLL(path)
        except OSError:
            pass
    return None


glfw = _load_library()
