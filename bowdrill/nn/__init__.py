"""`torch.nn`: modules, the compressed layers, and every class in module4_nn/given/layers."""

from bowdrill.front.exports import export
from bowdrill.nn import functional as functional
from bowdrill.nn import init as init
from bowdrill.nn import parallel as parallel
from bowdrill.nn import utils as utils

export(globals(), "module4_nn.given.module", inner="batchnorm loss module modules parameter")
export(globals(), "module4_nn.given.compressed")
__getattr__ = export(globals(), "module4_nn.given.layers", lambda value: isinstance(value, type))
