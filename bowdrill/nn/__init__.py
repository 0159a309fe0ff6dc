"""`torch.nn`: modules, the compressed layers, and every class in module4_nn/given/layers."""

from bowdrill.front.exports import export
from bowdrill.nn import functional as functional
from bowdrill.nn import init as init
from bowdrill.nn import parallel as parallel
from bowdrill.nn import utils as utils

_FILES = """activation batchnorm container conv dropout linear loss module modules normalization
    parameter pooling rnn sparse transformer"""

export(globals(), "module4_nn.given.module", inner=_FILES)
export(globals(), "module4_nn.given.compressed")
__getattr__ = export(globals(), "module4_nn.given.layers", lambda value: isinstance(value, type))
