# Only a small object is read, as in the _version.py that versioneer writes. It is Python too.
def loads(text, **options):
    if _host.is_true(not options and len(text) < 400 and text.lstrip().startswith("{") and "\\" not in text):
        return eval(text, {"true": True, "false": False, "null": None})
    return _host.unknown(**options)
