"""`nn.init`: fill a tensor that already exists, in place and with no history."""

import math

from module2_tensors.given import randomness
from module2_tensors.given.tensor import Tensor
from module4_nn.initialisation import fans

__all__ = [
    "calculate_gain", "constant_", "kaiming_normal_", "kaiming_uniform_", "normal_", "ones_",
    "uniform_", "xavier_normal_", "xavier_uniform_", "zeros_",
]  # fmt: skip

GAINS = {"tanh": 5 / 3, "relu": math.sqrt(2), "selu": 0.75}
GAINS |= dict.fromkeys(["linear", "conv1d", "conv2d", "sigmoid"], 1.0)


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    if nonlinearity == "leaky_relu":
        return math.sqrt(2 / (1 + (0.01 if param is None else param) ** 2))
    if nonlinearity not in GAINS:
        raise ValueError(f"calculate_gain: {nonlinearity!r} is not among {[*GAINS, 'leaky_relu']}")
    return GAINS[nonlinearity]


def constant_(tensor: Tensor, val: float | Tensor) -> Tensor:
    tensor.data.copy_(val)
    return tensor


def zeros_(tensor: Tensor) -> Tensor:
    return constant_(tensor, 0)


def ones_(tensor: Tensor) -> Tensor:
    return constant_(tensor, 1)


def uniform_(tensor: Tensor, a: float = 0.0, b: float = 1.0) -> Tensor:
    noise = randomness.uniform(tensor.shape, tensor.dtype, tensor.storage.device)
    return constant_(tensor, noise * (b - a) + a)


def normal_(tensor: Tensor, mean: float = 0.0, std: float = 1.0) -> Tensor:
    noise = randomness.normal(tensor.shape, tensor.dtype, tensor.storage.device)
    return constant_(tensor, noise * std + mean)


def _deviation(tensor: Tensor, gain: float, mode: str) -> float:
    if tensor.ndim < 2:
        raise ValueError(f"init: a tensor of shape {tensor.shape} has no fan in and fan out")
    fan_in, fan_out = fans(tensor.shape)
    choices = {"fan_in": fan_in, "fan_out": fan_out, "fan_avg": (fan_in + fan_out) / 2}
    if mode not in choices:
        raise ValueError(f"init: mode must be one of {[*choices]}, not {mode!r}")
    return gain / math.sqrt(choices[mode] or 1)


def xavier_normal_(tensor: Tensor, gain: float = 1.0) -> Tensor:
    return normal_(tensor, 0.0, _deviation(tensor, gain, "fan_avg"))


def xavier_uniform_(tensor: Tensor, gain: float = 1.0) -> Tensor:
    bound = math.sqrt(3) * _deviation(tensor, gain, "fan_avg")
    return uniform_(tensor, -bound, bound)


def kaiming_normal_(
    tensor: Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu"
) -> Tensor:
    return normal_(tensor, 0.0, _deviation(tensor, calculate_gain(nonlinearity, a), mode))


def kaiming_uniform_(
    tensor: Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu"
) -> Tensor:
    bound = math.sqrt(3) * _deviation(tensor, calculate_gain(nonlinearity, a), mode)
    return uniform_(tensor, -bound, bound)
