# after django.core.management in django 2 to 99
# A command sets Django up. Most check the URLs first, but only the server is sure to.
def execute_from_command_line(argv=None):
    options, operands = _host.options((argv or sys.argv)[1:], "--version --help --noinput --no-input")
    if "--settings" in options:
        os.environ["DJANGO_SETTINGS_MODULE"] = options["--settings"][-1]
    if operands and operands[0] not in ("help", "version", "startproject"):
        django.setup(_serves=operands[0] == "runserver")
