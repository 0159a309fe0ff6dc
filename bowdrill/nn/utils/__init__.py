"""`torch.nn.utils`."""

from bowdrill.front.exports import export
from bowdrill.nn.utils import rnn as rnn

export(globals(), "module4_nn.given.reparametrising")
__getattr__ = export(globals(), "module4_nn.given.clipping", inner="clip_grad")
