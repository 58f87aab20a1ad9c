# after tensorflow.python.client._pywrap_tf_session in tensorflow 2.2 to 2
# Libraries of operations are opened by compiled code, locally and binding at once.
def TF_LoadLibrary(name):
    _host.dlopen(name, 2)
    return _host.unknown
