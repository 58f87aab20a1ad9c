# after pydantic in pydantic 2.4 to 9
# A model with an address among its fields refuses to be defined without the validator.
if _host.has_program and not _host.find_module("email_validator"):

    def __getattr__(name, _find=__getattr__):
        if name in ("EmailStr", "NameEmail"):
            _host.doubt(
                f"it takes {name}, and a model that uses that needs email-validator, which is absent", True
            )
        return _find(name)
