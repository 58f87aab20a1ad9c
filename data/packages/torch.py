# after torch.cuda in torch 1 to 2
# Compiled code adds these classes.
BFloat16Tensor = BoolTensor = ByteTensor = CharTensor = DoubleTensor = FloatTensor = _host.unknown
HalfTensor = IntTensor = LongTensor = ShortTensor = _host.unknown
# Compiled code asks the driver for these, and packages choose their libraries by them.
if _host.has_cuda_gpu is not None:
    from torch import version as _build

    def device_count():
        if _build.hip:
            return _host.amd_gpus
        return len(_host.cuda_gpus) if _build.cuda else 0

    def is_available():
        return _host.amd_gpus > 0 if _build.hip else bool(_build.cuda) and _host.has_cuda_gpu

    def get_device_capability(device=None):
        if len(set(_host.cuda_gpus)) != 1 or not _build.cuda:
            return _host.unknown
        return (_host.cuda_gpus[0] // 10, _host.cuda_gpus[0] % 10)
