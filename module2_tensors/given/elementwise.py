"""Arithmetic on tensors, element by element. Either operand may be a number.

Most of it is module 1's rules. A few more are written here, in the same manner.
"""

import math
import operator
from collections.abc import Callable
from functools import cache

from module0_operators import arithmetic
from module0_operators.given import primitives
from module0_operators.given.dtypes import DType
from module1_autodiff import rules
from module1_autodiff.rules import Rule, chain
from module2_tensors.given import compute, indices
from module2_tensors.given.compute import Operand
from module2_tensors.given.errors import DomainError, DTypeError
from module2_tensors.given.pointwise import as_they_meet, pointwise
from module2_tensors.given.precision import autocast_to_float32_on_gpus, in_float32
from module2_tensors.given.tensor import Tensor


def _sign(x: float) -> float:
    return (x > 0) - (x < 0)


def _round_to_even(x: float) -> float:
    low = primitives.floor(x)
    goes_up = x - low > 0.5 or (x - low == 0.5 and low % 2 == 1)
    return _round_up(x) if goes_up else low


def _round_up(x: float) -> float:
    return -primitives.floor(-x)


def _power_backward(grad_out: float, base: float, n: float) -> tuple[float, float]:
    along_base = 0.0 if n == 0 else n * primitives.power(base, n - 1)
    along_n = 0.0 if base == 0 and n >= 0 else primitives.power(base, n) * primitives.log(base)
    return grad_out * along_base, grad_out * along_n


def _at_least_backward(grad_out: float, x: float, bound: float) -> tuple[float, float]:
    """Unlike in `maximum`, a value that lies on the bound keeps its whole gradient."""
    return (grad_out if x >= bound else 0.0), (grad_out if x < bound else 0.0)


def _mirrored(rule: Rule) -> Rule:
    """Return the rule for a minimum, from that for a maximum: the other input wins."""
    backward = rule.backward
    return Rule(arithmetic.minimum, lambda grad, a, b: backward(grad, b, a), keeps_integers=True)


def _staircase(step: Callable[[float], float]) -> Rule:
    return Rule(step, lambda grad_out, x: (0.0,))


def _rounded(rule: Rule, x: Tensor) -> Tensor:
    """Whole numbers stay as they are: a float could not hold them all."""
    return pointwise(rule, x) if x.dtype.is_floating_point else x.clone()


POWER = Rule(primitives.power, _power_backward)
AT_LEAST = Rule(arithmetic.maximum, _at_least_backward, keeps_integers=True)
AT_MOST = _mirrored(AT_LEAST)
MINIMUM = _mirrored(rules.MAXIMUM)
FLOOR, CEIL, ROUND = _staircase(primitives.floor), _staircase(_round_up), _staircase(_round_to_even)
SIGN = Rule(_sign, lambda grad_out, x: (0.0,), keeps_integers=True)
ABS = Rule(operator.abs, chain(_sign), keeps_integers=True)
SIN = Rule(primitives.sin, chain(primitives.cos))
COS = Rule(primitives.cos, chain(lambda x: -primitives.sin(x)))
ERF = Rule(primitives.erf, chain(lambda x: 2 / math.sqrt(math.pi) * primitives.exp(-x * x)))
LOG1P = Rule(primitives.log1p, chain(lambda x: primitives.divide(1.0, 1.0 + x)))
LOG2 = Rule(primitives.log2, chain(lambda x: primitives.divide(1 / math.log(2), x)))
LOG10 = Rule(primitives.log10, chain(lambda x: primitives.divide(1 / math.log(10), x)))


@autocast_to_float32_on_gpus
def exp(x: Tensor) -> Tensor:
    """Return e to the power of each element."""
    return pointwise(rules.EXP, x)


@autocast_to_float32_on_gpus
def log(x: Tensor) -> Tensor:
    """Return the natural logarithm of each element."""
    return pointwise(rules.LOG, x)


def log1p(x: Tensor) -> Tensor:
    """Return log(1 + x), accurately even for a tiny x."""
    return pointwise(LOG1P, x)


def log2(x: Tensor) -> Tensor:
    """Return the logarithm of each element to base 2."""
    return pointwise(LOG2, x)


def log10(x: Tensor) -> Tensor:
    """Return the logarithm of each element to base 10."""
    return pointwise(LOG10, x)


def sqrt(x: Tensor) -> Tensor:
    """Return the square root of each element."""
    return pointwise(rules.SQRT, x)


def sin(x: Tensor) -> Tensor:
    """Return the sine of each element, which is in radians."""
    return pointwise(SIN, x)


def cos(x: Tensor) -> Tensor:
    """Return the cosine of each element, which is in radians."""
    return pointwise(COS, x)


def tanh(x: Tensor) -> Tensor:
    """Squeeze each element to between -1 and 1."""
    return pointwise(rules.TANH, x)


def sigmoid(x: Tensor) -> Tensor:
    """Squeeze each element to between 0 and 1."""
    return pointwise(rules.SIGMOID, x)


def erf(x: Tensor) -> Tensor:
    """Return the error function of each element."""
    return pointwise(ERF, x)


def relu(x: Tensor) -> Tensor:
    """Keep the positive elements, and turn the rest to 0."""
    return pointwise(rules.RELU, x)


def sign(x: Tensor) -> Tensor:
    """Return -1, 0 or 1 for each element."""
    return pointwise(SIGN, x)


def abs(x: Tensor) -> Tensor:
    """Return the absolute value of each element."""
    return pointwise(ABS, x)


def floor(x: Tensor) -> Tensor:
    """Round each element down."""
    return _rounded(FLOOR, x)


def ceil(x: Tensor) -> Tensor:
    """Round each element up."""
    return _rounded(CEIL, x)


def round(x: Tensor, *, decimals: int = 0) -> Tensor:
    """Round each element to so many decimal places, and in a tie to the even neighbour."""
    if decimals < 0:
        return round(x / 10**-decimals) * 10**-decimals
    return round(x * 10**decimals) / 10**decimals if decimals else _rounded(ROUND, x)


def mul(x: Tensor, other: Operand) -> Tensor:
    """Return `x * other`."""
    return pointwise(rules.MUL, x, other)


def maximum(x: Tensor, other: Operand) -> Tensor:
    """Return the larger of each pair of elements."""
    return pointwise(rules.MAXIMUM, x, other)


def minimum(x: Tensor, other: Operand) -> Tensor:
    """Return the smaller of each pair of elements."""
    return pointwise(MINIMUM, x, other)


def scaled(other: Operand, alpha: float = 1) -> Operand:
    return other if alpha == 1 else other * alpha


def add(x: Tensor, other: Operand, *, alpha: float = 1) -> Tensor:
    """Return `x + alpha * other`."""
    return pointwise(rules.ADD, x, scaled(other, alpha))


def sub(x: Tensor, other: Operand, *, alpha: float = 1) -> Tensor:
    """Return `x - alpha * other`."""
    out = pointwise(rules.SUB, x, scaled(other, alpha))
    if out.storage.dtype is DType.bool:
        raise DTypeError("sub: a bool cannot hold -1; use ^, or convert with .long()")
    return out


def div(x: Tensor, other: Operand, *, rounding_mode: str | None = None) -> Tensor:
    """Return `x / other`, rounded down if the mode is "floor", or towards 0 if it is "trunc"."""
    if rounding_mode not in (None, "floor", "trunc"):
        raise DomainError(f'div: rounding_mode is None, "floor" or "trunc", not {rounding_mode!r}')
    if rounding_mode != "trunc":
        return floor_divide(x, other) if rounding_mode else pointwise(rules.DIVIDE, x, other)
    if compute.result_dtype(x, other).is_floating_point:
        return div(x, other).trunc()
    low = floor_divide(x, other)
    return low + ((low < 0) & (low * other != x))


def _quotient(a: float, b: float) -> float:
    return a // b if b else primitives.divide(a, b)


def _whole_quotient(a: int, b: int) -> int:
    return -a if b == -1 else a // b if b else 0  # Negating the lowest integer wraps round.


def _remainder(a: float, b: float) -> float:
    rest = a % b if b else math.nan
    return rest if rest else a * 0.0  # In PyTorch, a remainder of 0 has the sign of `a`.


def _fmod_backward(grad_out: float, a: float, b: float) -> tuple[float, float]:
    wholes = primitives.divide(a - primitives.fmod(a, b), b)
    return grad_out, -wholes * grad_out


QUOTIENT = Rule(_quotient, lambda grad_out, a, b: (0.0, 0.0))
REMAINDER = Rule(_remainder, lambda grad_out, a, b: (grad_out, -grad_out * _quotient(a, b)))
FMOD = Rule(primitives.fmod, _fmod_backward)


def floor_divide(x: Tensor, other: Operand) -> Tensor:
    """Return `x // other`, which is rounded down."""
    if compute.result_dtype(x, other).is_floating_point:
        return pointwise(QUOTIENT, *as_they_meet([x, other]))
    indices.demand(other != 0, DomainError, "floor_divide: an integer is divided by 0")
    return compute.map(_whole_quotient, *as_they_meet([x, other]))


def remainder(x: Tensor, other: Operand) -> Tensor:
    """Return `x % other`, which has the sign of `other`."""
    if compute.result_dtype(x, other).is_floating_point:
        return pointwise(REMAINDER, *as_they_meet([x, other]))
    return x - floor_divide(x, other) * other


@cache
def _repeated_product(n: int) -> Rule:
    def pow(x: float) -> float:
        return math.prod([x] * n)

    return Rule(pow, chain(lambda x: n * math.prod([x] * (n - 1))), keeps_integers=True)


def _times_if_set(product: int, factor: int, n: int, bit: int) -> int:
    return product * factor if n >> bit & 1 else product


def _unless_fraction(product: int, base: int, n: int) -> int:
    return 0 if n < 0 and base != 1 and base != -1 else product


def _whole_power(x: Operand, exponent: Operand) -> Tensor:
    """Multiply together x, x², x⁴... as the exponent's bits say. A float would lose digits."""
    if not isinstance(exponent, Tensor) and exponent < 0:
        raise DomainError(f"pow: integers have no power {exponent}; convert with .float()")
    bits = 63 if isinstance(exponent, Tensor) else int(exponent).bit_length()
    base, n = compute.as_tensors([x, exponent])
    product: Operand = 1
    factor = base.long()
    for bit in range(bits):
        product = compute.map(_times_if_set, product, factor, n, bit)
        factor = factor * factor
    return compute.map(_unless_fraction, product, base, n, dtype=compute.result_dtype(base, n))


@autocast_to_float32_on_gpus
def pow(x: Tensor, exponent: Operand) -> Tensor:
    """Return `x ** exponent`."""
    dtype = compute.result_dtype(x, exponent)
    if isinstance(exponent, int | float):
        if exponent in (1, 2, 3, 4):  # Multiplying is many times faster.
            return pointwise(_repeated_product(int(exponent)), x.to(dtype))
        if exponent == 0.5:
            return sqrt(x)
    return pointwise(POWER, x, exponent) if dtype.is_floating_point else _whole_power(x, exponent)


def clamp(x: Tensor, min: Operand | None = None, max: Operand | None = None) -> Tensor:
    """Hold each element between two bounds."""
    if min is None and max is None:
        raise DomainError("clamp: give min, max or both")
    x = x if min is None else pointwise(AT_LEAST, x, min)
    return x if max is None else pointwise(AT_MOST, x, max)


clip = clamp


def neg(x: Tensor) -> Tensor:
    """Return `-x`."""
    return x * -1


def square(x: Tensor) -> Tensor:
    """Return `x * x`."""
    return x**2


def reciprocal(x: Tensor) -> Tensor:
    """Return `1 / x`."""
    return 1 / x


@autocast_to_float32_on_gpus
@in_float32
def rsqrt(x: Tensor) -> Tensor:
    """Return `1 / sqrt(x)`."""
    return 1 / sqrt(x)


def _lerp(start: float, end: float, weight: float) -> float:
    """Measure from the nearer end, or a huge `start` would swallow `end` even at a weight of 1."""
    gap = end - start
    return start + gap * weight if weight < 0.5 else end - gap * (1.0 - weight)


def _lerp_backward(grad_out: float, start: float, end: float, weight: float) -> tuple[float, ...]:
    return grad_out * (1.0 - weight), grad_out * weight, grad_out * (end - start)


LERP = Rule(_lerp, _lerp_backward)


def lerp(x: Tensor, end: Tensor, weight: Operand) -> Tensor:
    """Go a share of the way, `weight`, from `x` to `end`."""
    return pointwise(LERP, x, end, weight)


@in_float32
def addcmul(x: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: float = 1) -> Tensor:
    """Return `x + value * tensor1 * tensor2`."""
    return add(x, tensor1 * tensor2, alpha=value)


@in_float32
def addcdiv(x: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: float = 1) -> Tensor:
    """Return `x + value * tensor1 / tensor2`."""
    return add(x, tensor1 / tensor2, alpha=value)
