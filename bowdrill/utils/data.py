"""`torch.utils.data`."""

from bowdrill.front.exports import export

export(globals(), "module4_nn.given.samplers")
__getattr__ = export(
    globals(), "module4_nn.given.data", inner="dataloader dataset distributed sampler"
)
