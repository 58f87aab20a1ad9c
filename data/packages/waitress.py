# after waitress.runner in waitress 2 to 9
# Its command imports the last argument from the working folder.
def run(argv=None, _serve=None):
    import os
    import sys

    sys.path.append(os.getcwd())
    if "--help" not in sys.argv:
        _host.application(sys.argv[-1].removeprefix("--app=") + ("()" if "--call" in sys.argv else ""))
