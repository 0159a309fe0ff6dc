"""`torch.autograd`."""

from bowdrill.exports import export

__getattr__ = export(globals(), "module2_tensors.given.autograd")
