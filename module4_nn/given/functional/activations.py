"""Activations. Each new one is a scalar operator and its backward rule, and nothing more."""

import math

from module0_operators import stable_functions as scalar
from module0_operators.given import primitives
from module1_autodiff import rules
from module1_autodiff.rules import Rule
from module2_tensors.given.pointwise import pointwise
from module2_tensors.given.tensor import Tensor
from module4_nn.given.functional.basic import overwrite_if

__all__ = ["gelu", "leaky_relu", "relu", "sigmoid", "silu", "softplus", "tanh"]

ROOT_HALF, PEAK = math.sqrt(0.5), 1 / math.sqrt(2 * math.pi)  # PEAK is the bell curve's height.
CUBIC = 0.044715


def _gelu(x: float) -> float:
    return 0.5 * x * (1.0 + primitives.erf(x * ROOT_HALF))


def _gelu_backward(grad_out: float, x: float) -> tuple[float]:
    below, density = (
        0.5 * (1.0 + primitives.erf(x * ROOT_HALF)),
        PEAK * primitives.exp(-0.5 * x * x),
    )
    return (grad_out * (below + x * density),)


def _gelu_tanh(x: float) -> float:
    return 0.5 * x * (1.0 + primitives.tanh(2 * PEAK * (x + CUBIC * x * x * x)))


def _gelu_tanh_backward(grad_out: float, x: float) -> tuple[float]:
    t = primitives.tanh(2 * PEAK * (x + CUBIC * x * x * x))
    return (grad_out * (0.5 * (1.0 + t) + PEAK * x * (1.0 - t * t) * (1.0 + 3 * CUBIC * x * x)),)


def _leaky_relu(x: float, slope: float) -> float:
    return x if x > 0 else slope * x


def _leaky_relu_backward(grad_out: float, x: float, slope: float) -> tuple[float, float]:
    return grad_out if x > 0 else slope * grad_out, 0.0


def _silu(x: float) -> float:
    return x * scalar.sigmoid(x)


def _silu_backward(grad_out: float, x: float) -> tuple[float]:
    gate = scalar.sigmoid(x)
    return (grad_out * gate * (1.0 + x * (1.0 - gate)),)


GELUS = {"none": Rule(_gelu, _gelu_backward), "tanh": Rule(_gelu_tanh, _gelu_tanh_backward)}
LEAKY_RELU = Rule(_leaky_relu, _leaky_relu_backward)
SILU = Rule(_silu, _silu_backward)


def _activate(rule: Rule, inplace: bool, x: Tensor, *settings: float) -> Tensor:
    return overwrite_if(inplace, x, pointwise(rule, x.clone() if inplace else x, *settings))


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    return _activate(rules.RELU, inplace, input)


def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    return _activate(LEAKY_RELU, inplace, input, negative_slope)


def silu(input: Tensor, inplace: bool = False) -> Tensor:
    return _activate(SILU, inplace, input)


def gelu(input: Tensor, approximate: str = "none") -> Tensor:
    if approximate not in GELUS:
        raise ValueError(f"gelu: approximate must be 'none' or 'tanh', not {approximate!r}")
    return pointwise(GELUS[approximate], input)


def softplus(input: Tensor, beta: float = 1.0) -> Tensor:
    if beta == 1:
        return pointwise(rules.SOFTPLUS, input)
    return pointwise(rules.SOFTPLUS, input * beta) / beta


def sigmoid(input: Tensor) -> Tensor:
    return input.sigmoid()


def tanh(input: Tensor) -> Tensor:
    return input.tanh()
