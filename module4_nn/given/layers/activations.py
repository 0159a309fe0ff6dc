"""Activations. Each new one is a scalar operator and its backward rule, and nothing more."""

import math
from collections.abc import Callable

import module4_nn.softmax
from module0_operators import stable_functions
from module0_operators.given import dtypes, primitives
from module1_autodiff.rules import RELU, SOFTPLUS, Rule
from module2_tensors.given import errors, indices, mutation
from module2_tensors.given.pointwise import pointwise
from module2_tensors.given.precision import autocast_to_float32_on_gpus, in_float32
from module2_tensors.given.tensor import Tensor
from module4_nn.given import checks
from module4_nn.given.module import Fixed, Layer

ROOT_HALF, PEAK = math.sqrt(0.5), 1 / math.sqrt(2 * math.pi)  # PEAK is the bell curve's height.
CUBIC = 0.044715


def _gelu(x: float) -> float:
    return 0.5 * x * (1.0 + primitives.erf(x * ROOT_HALF))


def _gelu_backward(grad_out: float, x: float) -> tuple[float]:
    density = PEAK * primitives.exp(-0.5 * x * x)
    return (grad_out * (0.5 * (1.0 + primitives.erf(x * ROOT_HALF)) + x * density),)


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
    return x * stable_functions.sigmoid(x)


def _silu_backward(grad_out: float, x: float) -> tuple[float]:
    gate = stable_functions.sigmoid(x)
    return (grad_out * gate * (1.0 + x * (1.0 - gate)),)


GELUS = {"none": Rule(_gelu, _gelu_backward), "tanh": Rule(_gelu_tanh, _gelu_tanh_backward)}
LEAKY_RELU, SILU = Rule(_leaky_relu, _leaky_relu_backward), Rule(_silu, _silu_backward)


def _activate(rule: Rule, inplace: bool, x: Tensor, *settings: float) -> Tensor:
    out = pointwise(rule, x.clone() if inplace else x, *settings)  # The gradient reads the old x.
    return mutation.store(x, out) if inplace else out


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """Keep the positive numbers, and turn the rest to 0."""
    return _activate(RELU, inplace, input)


def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    """Keep the positive numbers, and scale the others by a small slope."""
    return _activate(LEAKY_RELU, inplace, input, negative_slope)


def silu(input: Tensor, inplace: bool = False) -> Tensor:
    """Scale each number by its own sigmoid."""
    return _activate(SILU, inplace, input)


def gelu(input: Tensor, approximate: str = "none") -> Tensor:
    """Scale each number by the share of the bell curve that lies below it."""
    checks.among("gelu: approximate", approximate, GELUS)
    return pointwise(GELUS[approximate], input)


@autocast_to_float32_on_gpus
@in_float32
def softplus(input: Tensor, beta: float = 1.0) -> Tensor:
    """Return `log(1 + exp(beta * input)) / beta`: a ReLU with its corner rounded."""
    return pointwise(SOFTPLUS, input) if beta == 1 else softplus(input * beta) / beta


def sigmoid(input: Tensor) -> Tensor:
    """Squeeze each number to between 0 and 1."""
    return input.sigmoid()


def tanh(input: Tensor) -> Tensor:
    """Squeeze each number to between -1 and 1."""
    return input.tanh()


@autocast_to_float32_on_gpus
@in_float32
def _along(function: Callable[[Tensor, int], Tensor], x: Tensor, dim: int | None) -> Tensor:
    """Apply `softmax` or its logarithm. Without a `dim`, guess one as PyTorch does."""
    if not x.dtype.is_floating_point:
        raise errors.DTypeError(f"softmax: the tensor is {x.dtype}; convert it with .float()")
    usual = 0 if x.ndim in (0, 1, 3) else 1
    axis = indices.one_axis("softmax", usual if dim is None else dim, x.ndim)
    return function(x, axis) if x.numel() else x.clone()


def softmax(input: Tensor, dim: int | None = None, dtype: dtypes.DType | None = None) -> Tensor:
    """Turn scores into probabilities along an axis."""
    return _along(module4_nn.softmax.softmax, input.to(dtype), dim)


def log_softmax(input: Tensor, dim: int | None = None, dtype: dtypes.DType | None = None) -> Tensor:
    """Return the logarithm of `softmax`, without losing the small probabilities."""
    return _along(module4_nn.softmax.log_softmax, input.to(dtype), dim)


class ReLU(Layer, function=relu):
    """Passes positive numbers, and turns the rest to 0."""


class LeakyReLU(Layer, function=leaky_relu):
    """Lets a little of a negative number through, so that its gradient is never 0."""


class SiLU(Layer, function=silu):
    """Scales a number by its own sigmoid."""


class GELU(Layer, function=gelu):
    """Scales a number by the share of the bell curve that lies below it."""


class Softplus(Layer, function=softplus):
    """A ReLU with its corner rounded."""

    threshold = Fixed(20)


class Sigmoid(Layer, function=sigmoid):
    """Squeezes a number to between 0 and 1."""


class Tanh(Layer, function=tanh):
    """Squeezes a number to between -1 and 1."""


class Softmax(Layer, function=softmax):
    """Turns scores into probabilities along an axis."""


class LogSoftmax(Layer, function=log_softmax):
    """Turns scores into the logarithms of probabilities, which is what `NLLLoss` takes."""
