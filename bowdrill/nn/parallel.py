"""`torch.nn.parallel`."""

from bowdrill.front.exports import export

__getattr__ = export(globals(), "module4_nn.given.distributed.parallel", inner="distributed")
