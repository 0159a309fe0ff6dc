"""`torch.autograd`."""

from bowdrill.front.exports import export

export(globals(), "module2_tensors.given.function")
__getattr__ = export(globals(), "module2_tensors.given.autograd")
