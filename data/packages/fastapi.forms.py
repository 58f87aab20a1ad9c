# after fastapi in fastapi 0.60 to 9
# A route that takes a form or a file refuses to be defined without a parser, in code that is not followed.
if _host.has_program and not (_host.find_module("python_multipart") or _host.find_module("multipart")):

    def __getattr__(name, _held={"File": File, "Form": Form, "UploadFile": UploadFile}):  # noqa: B006
        if name not in _held:
            raise AttributeError(name)
        _host.doubt(
            f"it takes {name}, and a route that uses that needs python-multipart, which is absent", True
        )
        return _held[name]

    del File, Form, UploadFile
