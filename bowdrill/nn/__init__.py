"""`torch.nn`: every layer in module4_nn/given/layers."""

from bowdrill.exports import export
from bowdrill.nn import functional as functional
from bowdrill.nn import init as init
from bowdrill.nn import utils as utils

__getattr__ = export(globals(), "module4_nn.given.layers")
