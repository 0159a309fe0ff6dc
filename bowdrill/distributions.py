"""`torch.distributions`."""

from bowdrill.front.exports import export

__getattr__ = export(
    globals(), "module4_nn.given.distributions", inner="bernoulli categorical kl normal uniform"
)
