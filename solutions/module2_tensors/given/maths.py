"""More functions of one or two numbers, each composed from module 0's few primitives."""

import math

from module0_operators.given import primitives
from module0_operators.given.dtypes import FLOAT_BITS
from module0_operators.given.primitives import divide
from module1_autodiff.rules import Rule, chain
from module2_tensors.given import compute, elementwise, logic
from module2_tensors.given.compute import Operand
from module2_tensors.given.pointwise import as_they_meet, pointwise
from module2_tensors.given.precision import in_float32
from module2_tensors.given.tensor import Tensor


def exp_minus_1(x: float) -> float:
    t = primitives.tanh(0.5 * x)
    return divide(2.0 * t, 1.0 - t) if abs(x) < 0.5 else primitives.exp(x) - 1.0


def _atan(x: float) -> float:
    """Bring the tangent below 1 and halve the angle twice. Then a short series is enough."""
    t = x if abs(x) <= 1 else divide(-1.0, x)
    for _ in range(2):
        t = t / (1.0 + primitives.sqrt(1.0 + t * t))
    series = 0.0
    for n in range(23, 0, -2):
        series = 1.0 / n - t * t * series
    return 4.0 * t * series + (math.pi / 2 if x > 1 else -math.pi / 2 if x < -1 else 0.0)


def _is_negative(x: float) -> bool:
    return x < 0 or divide(1.0, x) < 0  # As -0.0 is.


def _atan2(y: float, x: float) -> float:
    is_diagonal = abs(y) == abs(x)  # Both may be 0, or infinite.
    ratio = (0.0 if y == 0 else 1.0) if is_diagonal else abs(divide(y, x))
    angle = math.pi - _atan(ratio) if _is_negative(x) else _atan(ratio)
    return -angle if _is_negative(y) else angle


def _atan2_backward(grad_out: float, y: float, x: float) -> tuple[float, float]:
    scale = 0.0 if x == 0 and y == 0 else divide(grad_out, x * x + y * y)
    return scale * x, -scale * y


def _cosine_of(sine: float) -> float:
    return primitives.sqrt((1.0 - sine) * (1.0 + sine))


def _cosh(x: float) -> float:
    root = primitives.exp(0.5 * abs(x))  # Its square may overflow where the half of that does not.
    return 0.5 * root * root + 0.5 * primitives.exp(-abs(x))


def _sinh(x: float) -> float:
    return primitives.tanh(x) * _cosh(x)


def _asin(x: float) -> float:
    return _atan2(x, _cosine_of(x))


def _acos(x: float) -> float:
    return _atan2(_cosine_of(x), x)


def _erfinv(y: float) -> float:
    """Winitzki's guess, and then Newton's method."""
    log = primitives.log((1.0 - y) * (1.0 + y))
    middle = 2 / (math.pi * 0.147) + 0.5 * log
    x = primitives.sqrt(abs(primitives.sqrt(middle * middle - log / 0.147) - middle))
    for _ in range(3):
        x = x - (primitives.erf(x) - abs(y)) * _erfinv_rate(x)
    return y * math.inf if abs(y) == 1 else -x if y < 0 else x


def _erfinv_rate(x: float) -> float:
    return math.sqrt(math.pi) / 2 * primitives.exp(x * x)


EXPM1 = Rule(exp_minus_1, chain(primitives.exp))
ATAN = Rule(_atan, chain(lambda x: 1.0 / (1.0 + x * x)))
ATAN2 = Rule(_atan2, _atan2_backward)
ASIN = Rule(_asin, chain(lambda x: divide(1.0, _cosine_of(x))))
ACOS = Rule(_acos, chain(lambda x: divide(-1.0, _cosine_of(x))))
SINH, COSH = Rule(_sinh, chain(_cosh)), Rule(_cosh, chain(_sinh))
ERFINV = Rule(_erfinv, chain(lambda y: _erfinv_rate(_erfinv(y))))


def expm1(x: Tensor) -> Tensor:
    """Return `exp(x) - 1`, accurately even for a tiny x."""
    return pointwise(EXPM1, x)


def exp2(x: Tensor) -> Tensor:
    """Return 2 to the power of each element."""
    return 2.0**x


@in_float32
def tan(x: Tensor) -> Tensor:
    """Return the tangent of each element, which is in radians."""
    return x.sin() / x.cos()


def atan(x: Tensor) -> Tensor:
    """Return the angle that has each tangent."""
    return pointwise(ATAN, x)


def atan2(x: Tensor, other: Tensor) -> Tensor:
    """Return the angle of the point that is `x` up and `other` across."""
    return pointwise(ATAN2, x, other)


def asin(x: Tensor) -> Tensor:
    """Return the angle that has each sine."""
    return pointwise(ASIN, x)


def acos(x: Tensor) -> Tensor:
    """Return the angle that has each cosine."""
    return pointwise(ACOS, x)


def sinh(x: Tensor) -> Tensor:
    """Return `(exp(x) - exp(-x)) / 2`."""
    return pointwise(SINH, x)


def cosh(x: Tensor) -> Tensor:
    """Return `(exp(x) + exp(-x)) / 2`."""
    return pointwise(COSH, x)


def erfinv(x: Tensor) -> Tensor:
    """Undo `erf`."""
    return pointwise(ERFINV, x.double()).to(compute.result_dtype(x, 1.0))


def trunc(x: Tensor) -> Tensor:
    """Round each element towards 0."""
    return logic.where(x < 0, x.ceil(), x.floor())


def frac(x: Tensor) -> Tensor:
    """Return what `trunc` takes away."""
    return x - trunc(x)


def fmod(x: Tensor, other: Operand) -> Tensor:
    """Return the remainder that has the sign of `x`."""
    if compute.result_dtype(x, other).is_floating_point:
        return pointwise(elementwise.FMOD, *as_they_meet([x, other]))
    return x - x.div(other, rounding_mode="trunc") * other


def clamp_min(x: Tensor, min: Operand) -> Tensor:
    """Raise each element to a bound."""
    return x.clamp(min=min)


def clamp_max(x: Tensor, max: Operand) -> Tensor:
    """Lower each element to a bound."""
    return x.clamp(max=max)


def nan_to_num(
    x: Tensor, nan: float | None = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    """Replace NaN by a number, and each infinity by one or else by the largest that there is."""
    if not x.dtype.is_floating_point:
        return x.clone()
    exponent_bits, fraction_bits = FLOAT_BITS[x.dtype]
    largest = (2 - 2.0**-fraction_bits) * 2.0 ** (2 ** (exponent_bits - 1) - 1)
    out = x.masked_fill(x == math.inf, largest if posinf is None else posinf)
    out = out.masked_fill(x == -math.inf, -largest if neginf is None else neginf)
    return out.masked_fill(x.isnan(), nan or 0)


@in_float32
def logit(x: Tensor, eps: float | None = None) -> Tensor:
    """Undo `sigmoid`, of numbers that are first held `eps` away from 0 and 1."""
    x = x if eps is None else x.clamp(eps, 1 - eps)
    return (x / (1 - x)).log()


def logaddexp(x: Tensor, other: Tensor) -> Tensor:
    """Return `log(exp(x) + exp(other))`, without overflow."""
    larger = x.maximum(other).detach()
    shift = larger.masked_fill(larger.isinf(), 0)
    return ((x - shift).exp() + (other - shift).exp()).log() + shift


def xlogy(x: Tensor, other: Operand) -> Tensor:
    """Return `x * log(other)`, which is 0 where `x` is."""
    return pointwise(XLOGY, x, other)


def _xlogy(x: float, y: float) -> float:
    return 0.0 if x == 0 and y == y else x * primitives.log(y)


def _xlogy_backward(grad_out: float, x: float, y: float) -> tuple[float, float]:
    return 0.0 if x == 0 and y <= 0 else grad_out * primitives.log(y), grad_out * divide(x, y)


XLOGY = Rule(_xlogy, _xlogy_backward)
