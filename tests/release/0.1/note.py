# after acme.native in acme 2.0 to 2.4
import ctypes

ctypes.CDLL("libplugin.so")
