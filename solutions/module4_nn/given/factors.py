"""What the compressed layers share: their sizes, and the way to and from NumPy's factorisations."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, Self

import numpy as np

from module2_tensors.given.creation import tensor
from module4_nn.given.module import Module, Parameter


class Factored(Module):
    """A layer that holds factors of its weight, and never the weight itself."""

    bias: Parameter | None

    def parameter_count(self) -> int:
        return sum(parameter.layout.size for parameter in self.parameters())

    def dense_parameter_count(self) -> int:
        raise TypeError(f"{type(self).__name__} does not say how large its dense layer would be")

    def compression_ratio(self) -> float:
        """Return how many times smaller than the dense layer this is. Below 1, it is larger."""
        return self.dense_parameter_count() / self.parameter_count()

    def filled(self, factors: Mapping[str, np.ndarray], dense: Any) -> Self:
        """Copy in named factors and a dense layer's bias, and take its dtype, device and mode."""
        state = {name: tensor(factor) for name, factor in factors.items()}
        state |= {} if dense.bias is None else {"bias": dense.bias}
        self.to(dense.weight.device, dense.weight.dtype).load_state_dict(state)
        return self.train(dense.training)


def weight_of(layer: Any, axes: int) -> np.ndarray:
    """Return a float64 copy of the weight of a Linear (2 axes) or of a plain Conv2d (4 axes)."""
    if getattr(getattr(layer, "weight", None), "ndim", None) != axes or not hasattr(layer, "bias"):
        raise TypeError(f"expected a {'Linear' if axes == 2 else 'Conv2d'} to compress: {layer}")
    if getattr(layer, "groups", 1) != 1 or set(getattr(layer, "dilation", [1])) != {1}:
        raise ValueError(f"cannot compress a convolution that has groups or dilation: {layer}")
    weight = layer.weight.detach().cpu().numpy().astype(np.float64)
    if not np.isfinite(weight).all():
        raise ValueError(f"cannot compress {layer}: a weight is not finite; did training diverge?")
    return weight


def check_sizes(name: str, **sizes: Any) -> None:
    """Refuse any size, or sequence of sizes, that is not whole and positive."""
    for key, size in sizes.items():
        if not all(isinstance(n, Integral) and n > 0 for n in np.ravel(size).tolist()):
            raise ValueError(f"{name}: {key} must be whole and at least 1, not {size!r}")
