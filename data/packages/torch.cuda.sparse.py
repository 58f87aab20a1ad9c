# after torch.cuda.sparse in torch 1 to 2
# Compiled code adds these classes.
BFloat16Tensor = ByteTensor = CharTensor = DoubleTensor = FloatTensor = _host.unknown
HalfTensor = IntTensor = LongTensor = ShortTensor = _host.unknown
