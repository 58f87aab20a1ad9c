# after torch.overrides in torch 2 to 2
# Within `with mode`, compiled code calls the mode's hook for each operation.
def _enter(self):
    if _host.unknown:
        self.__torch_function__(_host.unknown, _host.unknown, _host.unknown, _host.unknown)
    return self


TorchFunctionMode.__enter__ = _enter
del _enter
