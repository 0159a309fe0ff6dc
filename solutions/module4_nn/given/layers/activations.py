"""Activations. Each new one is a scalar operator and its backward rule, and nothing more."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import module4_nn.softmax
from module0_operators import stable_functions
from module0_operators.given import dtypes, primitives
from module1_autodiff.rules import RELU, SOFTPLUS, Rule
from module2_tensors.given import creation, errors, indices, mutation
from module2_tensors.given.maths import exp_minus_1
from module2_tensors.given.pointwise import pointwise
from module2_tensors.given.precision import autocast_to_float32_on_gpus, in_float32
from module2_tensors.given.tensor import Tensor
from module4_nn.given import checks, plainly
from module4_nn.given.module import Layer, Learner, Parameter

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


def _elu(x: float, alpha: float, scale: float) -> float:
    return scale * (x if x > 0 else alpha * exp_minus_1(x))


def _elu_backward(grad_out: float, x: float, alpha: float, scale: float) -> tuple[float, ...]:
    return grad_out * scale * (1.0 if x > 0 else alpha * primitives.exp(x)), 0.0, 0.0


def _hardtanh(x: float, low: float, high: float) -> float:
    return low if x < low else high if x > high else x


def _hardtanh_backward(grad_out: float, x: float, low: float, high: float) -> tuple[float, ...]:
    return 0.0 if x <= low or x >= high else grad_out, 0.0, 0.0


EXPONENTIAL = Rule(_elu, _elu_backward)
HARDTANH = Rule(_hardtanh, _hardtanh_backward, keeps_integers=True)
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
def softplus(input: Tensor, beta: float = 1.0, threshold: float = 20.0) -> Tensor:
    """Return `log(1 + exp(beta * input)) / beta`, or the input once that product passes a bound."""
    out = pointwise(SOFTPLUS, input) if beta == 1 else softplus(input * beta) / beta
    return (
        out if threshold >= 20 else input.where(input * beta > threshold, out)
    )  # Else they agree.


def elu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """Keep the positive numbers, and let the others tend to `-alpha`."""
    return _activate(EXPONENTIAL, inplace, input, alpha, 1.0)


def selu(input: Tensor, inplace: bool = False) -> Tensor:
    """An `elu` that is scaled to keep the mean at 0 and the variance at 1."""
    return _activate(EXPONENTIAL, inplace, input, 1.6732632423543772, 1.0507009873554805)


def hardtanh(
    input: Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False
) -> Tensor:
    """Hold each number between two bounds. On a bound, it has no gradient."""
    checks.within("hardtanh: max_val", max_val, min_val)
    bounds = [n if input.is_floating_point() else int(n) for n in (min_val, max_val)]
    return _activate(HARDTANH, inplace, input, *bounds)


def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    """Hold each number between 0 and 6."""
    return hardtanh(input, 0, 6, inplace)


def _stored(x: Tensor, inplace: bool, function: Callable[[Tensor], Tensor]) -> Tensor:
    return mutation.store(x, function(x.clone())) if inplace else function(x)


def hardsigmoid(input: Tensor, inplace: bool = False) -> Tensor:
    """A sigmoid of three straight lines."""
    return _stored(input, inplace, lambda x: relu6(x + 3) / 6)


def hardswish(input: Tensor, inplace: bool = False) -> Tensor:
    """Scale each number by its own `hardsigmoid`."""
    return _stored(input, inplace, lambda x: x * hardsigmoid(x))


def mish(input: Tensor, inplace: bool = False) -> Tensor:
    """Scale each number by the tanh of its `softplus`."""
    return _stored(input, inplace, lambda x: x * softplus(x).tanh())


def prelu(input: Tensor, weight: Tensor) -> Tensor:
    """A `leaky_relu` whose slope is a tensor: one number, or one for each channel."""
    channels = input.shape[1] if input.ndim > 1 else 1
    checks.require(
        weight.numel() in (1, channels), f"prelu: {weight.shape} for {channels} channels"
    )
    slopes = weight.reshape((-1,) + (1,) * (input.ndim - 2) if input.ndim > 1 else ())
    return input.where(input > 0, input * slopes)


def logsigmoid(input: Tensor) -> Tensor:
    """Return the logarithm of the sigmoid, without losing the small values."""
    return -softplus(-input)


def softsign(input: Tensor) -> Tensor:
    """Return `input / (1 + abs(input))`."""
    return input / (1 + input.abs())


def glu(input: Tensor, dim: int = -1) -> Tensor:
    """Cut an axis in two, and scale the first half by the sigmoid of the second."""
    checks.require(input.size(dim) % 2 == 0, f"glu: axis {dim} of {input.shape} must be even")
    signal, gate = input.chunk(2, dim)
    return signal * gate.sigmoid()


def sigmoid(input: Tensor) -> Tensor:
    """Squeeze each number to between 0 and 1."""
    return input.sigmoid()


def tanh(input: Tensor) -> Tensor:
    """Squeeze each number to between -1 and 1."""
    return input.tanh()


OnAnAxis = Callable[[Tensor, int], Tensor]


@autocast_to_float32_on_gpus
@in_float32
def _along(fused: OnAnAxis, plain: OnAnAxis, x: Tensor, dim: int | None) -> Tensor:
    """Apply `softmax` or its logarithm. Without a `dim`, guess one as PyTorch does."""
    if not x.dtype.is_floating_point:
        raise errors.DTypeError(f"softmax: the tensor is {x.dtype}; convert it with .float()")
    usual = 0 if x.ndim in (0, 1, 3) else 1
    axis = indices.one_axis("softmax", usual if dim is None else dim, x.ndim)
    return plain(fused(x, axis), axis) if x.numel() else x.clone()


def softmax(input: Tensor, dim: int | None = None, dtype: dtypes.DType | None = None) -> Tensor:
    """Turn scores into probabilities along an axis."""
    return _along(module4_nn.softmax.softmax, plainly.softmax, input.to(dtype), dim)


def log_softmax(input: Tensor, dim: int | None = None, dtype: dtypes.DType | None = None) -> Tensor:
    """Return the logarithm of `softmax`, without losing the small probabilities."""
    return _along(module4_nn.softmax.log_softmax, plainly.log_softmax, input.to(dtype), dim)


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


class ELU(Layer, function=elu):
    """Passes positive numbers, and lets the rest tend to `-alpha`."""


class SELU(Layer, function=selu):
    """An `ELU` that keeps the mean at 0 and the variance at 1."""


class Hardtanh(Layer, function=hardtanh):
    """Holds a number between two bounds."""


class ReLU6(Layer, function=relu6):
    """Holds a number between 0 and 6."""


class Hardsigmoid(Layer, function=hardsigmoid):
    """A sigmoid of three straight lines."""


class Hardswish(Layer, function=hardswish):
    """Scales a number by its own hard sigmoid."""


class Mish(Layer, function=mish):
    """Scales a number by the tanh of its softplus."""


class LogSigmoid(Layer, function=logsigmoid):
    """The logarithm of the sigmoid."""


class Softsign(Layer, function=softsign):
    """Squeezes a number to between -1 and 1, more slowly than `Tanh`."""


class GLU(Layer, function=glu):
    """Scales one half of an axis by the sigmoid of the other."""


@dataclass(eq=False, repr=False)
class PReLU(Learner, function=prelu):
    """A `LeakyReLU` that learns its slope."""

    num_parameters: int = 1
    init: float = 0.25

    def _build(self) -> None:
        self.weight = Parameter(creation.empty(self.num_parameters))

    def reset_parameters(self) -> None:
        self.weight.data.fill_(self.init)


class Sigmoid(Layer, function=sigmoid):
    """Squeezes a number to between 0 and 1."""


class Tanh(Layer, function=tanh):
    """Squeezes a number to between -1 and 1."""


class Softmax(Layer, function=softmax):
    """Turns scores into probabilities along an axis."""


class LogSoftmax(Layer, function=log_softmax):
    """Turns scores into the logarithms of probabilities, which is what `NLLLoss` takes."""
