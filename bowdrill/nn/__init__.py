"""`torch.nn`: every layer in module4_nn/given/layers."""

from bowdrill.exports import export
from bowdrill.nn import functional as functional

__getattr__ = export(globals(), "module4_nn.given.layers")
