"""`nn.init`: fill a tensor that already exists, in place and with no history."""

import math

from module0_operators.given.dtypes import DType
from module2_tensors.given import creation
from module2_tensors.given.tensor import Tensor
from module4_nn import initialisation
from module4_nn.given import checks


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """Return the factor on the weights' spread that makes up for an activation."""
    leaky = math.sqrt(2 / (1 + (0.01 if param is None else param) ** 2))
    gains = {"tanh": 5 / 3, "relu": math.sqrt(2), "leaky_relu": leaky, "selu": 0.75}
    gains |= dict.fromkeys(["linear", "conv1d", "conv2d", "conv3d", "sigmoid"], 1.0)
    checks.among("calculate_gain: nonlinearity", nonlinearity, gains)
    return gains[nonlinearity]


def constant_(tensor: Tensor, val: float | Tensor) -> Tensor:
    """Fill with one value."""
    tensor.data.copy_(val)
    return tensor


def zeros_(tensor: Tensor) -> Tensor:
    """Fill with zeros."""
    return constant_(tensor, 0)


def ones_(tensor: Tensor) -> Tensor:
    """Fill with ones."""
    return constant_(tensor, 1)


def uniform_(tensor: Tensor, a: float = 0.0, b: float = 1.0) -> Tensor:
    """Fill with even draws from `a` up to `b`."""
    tensor.data.uniform_(a, b)
    return tensor


def normal_(tensor: Tensor, mean: float = 0.0, std: float = 1.0) -> Tensor:
    """Fill from a bell curve."""
    tensor.data.normal_(mean, std)
    return tensor


def _deviation(tensor: Tensor, gain: float, mode: str) -> float:
    checks.require(tensor.ndim > 1, f"init: shape {tensor.shape} has no fan in and fan out")
    fan_in, fan_out = initialisation.fans(tensor.shape)
    fans = {"fan_in": fan_in, "fan_out": fan_out, "fan_avg": (fan_in + fan_out) / 2}
    checks.among("init: mode", mode, fans)
    return gain / math.sqrt(fans[mode] or 1)


def xavier_normal_(tensor: Tensor, gain: float = 1.0) -> Tensor:
    """Fill from a bell curve whose spread suits both the fan in and the fan out."""
    return normal_(tensor, 0.0, _deviation(tensor, gain, "fan_avg"))


def xavier_uniform_(tensor: Tensor, gain: float = 1.0) -> Tensor:
    """Fill with even draws whose spread suits both the fan in and the fan out."""
    bound = math.sqrt(3) * _deviation(tensor, gain, "fan_avg")
    return uniform_(tensor, -bound, bound)


def kaiming_normal_(
    tensor: Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu"
) -> Tensor:
    """Fill from a bell curve that keeps the variance through a ReLU."""
    return normal_(tensor, 0.0, _deviation(tensor, calculate_gain(nonlinearity, a), mode))


def kaiming_uniform_(
    tensor: Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu"
) -> Tensor:
    """Fill with even draws that keep the variance through a ReLU."""
    bound = math.sqrt(3) * _deviation(tensor, calculate_gain(nonlinearity, a), mode)
    return uniform_(tensor, -bound, bound)


def trunc_normal_(
    tensor: Tensor, mean: float = 0.0, std: float = 1.0, a: float = -2.0, b: float = 2.0
) -> Tensor:
    """Fill from the part of a bell curve that lies from `a` to `b`."""
    low, high = (math.erf((end - mean) / std / math.sqrt(2)) for end in (a, b))
    even = tensor.data.double().clone().uniform_(low, high)
    return constant_(tensor, (even.erfinv() * std * math.sqrt(2) + mean).clamp(a, b))


def eye_(tensor: Tensor) -> Tensor:
    """Fill a matrix with ones on its diagonal, and zeros elsewhere."""
    zeros_(tensor).data.fill_diagonal_(1)
    return tensor


def orthogonal_(tensor: Tensor, gain: float = 1.0) -> Tensor:
    """Fill with random rows, or columns if those are fewer, that are at right angles."""
    checks.require(tensor.ndim > 1, f"orthogonal_: shape {tensor.shape} has no rows and columns")
    rows, columns = len(tensor), math.prod(tensor.shape[1:])
    basis = creation.randn(sorted([rows, columns]), dtype=DType.float64)
    for n, vector in enumerate(basis):
        for _ in range(2):  # The second time takes away what rounding left of the earlier ones.
            vector -= (basis[:n] @ vector) @ basis[:n]
        vector /= vector.norm()
    return constant_(tensor, (basis if rows <= columns else basis.T).reshape(tensor.shape) * gain)
