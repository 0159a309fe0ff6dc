"""`torch.linalg`."""

from bowdrill.front.exports import export

__getattr__ = export(globals(), "module2_tensors.given.linalg")
