"""`torch.optim`."""

from bowdrill.front.exports import export
from bowdrill.optim import lr_scheduler as lr_scheduler

__getattr__ = export(globals(), "module4_nn.given.optim", inner="adam adamw optimizer sgd")
