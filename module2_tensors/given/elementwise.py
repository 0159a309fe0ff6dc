"""Arithmetic on tensors, element by element. Either operand may be a number."""

import math
from collections.abc import Callable
from functools import cache

from module0_operators.given import primitives
from module0_operators.given.primitives import divide
from module1_autodiff import rules
from module1_autodiff.rules import Rule, chain
from module2_tensors.given import compute, more_rules
from module2_tensors.given.compute import Operand
from module2_tensors.given.errors import DomainError
from module2_tensors.given.indices import demand
from module2_tensors.given.pointwise import pointwise
from module2_tensors.given.tensor import Tensor


def _unary(rule: Rule) -> Callable[[Tensor], Tensor]:
    return lambda x: pointwise(rule, x)


def _binary(rule: Rule) -> Callable[[Tensor, Operand], Tensor]:
    return lambda x, other: pointwise(rule, x, other)


def _swapped(function: Callable[..., Tensor]) -> Callable[[Tensor, Operand], Tensor]:
    return lambda x, other: function(other, x)


def scaled(x: Operand, alpha: float) -> Operand:
    return x if alpha == 1 else x * alpha


def add(x: Tensor, other: Operand, *, alpha: float = 1) -> Tensor:
    return pointwise(rules.ADD, x, scaled(other, alpha))


def sub(x: Tensor, other: Operand, *, alpha: float = 1) -> Tensor:
    return pointwise(rules.SUB, x, scaled(other, alpha))


def div(x: Tensor, other: Operand, *, rounding_mode: str | None = None) -> Tensor:
    if rounding_mode not in (None, "floor"):
        raise NotImplementedError(f"div: {rounding_mode=} is not supported")
    return floor_divide(x, other) if rounding_mode else pointwise(rules.DIVIDE, x, other)


def _floor_of_ratio(a: float, b: float) -> float:
    return primitives.floor(divide(a, b))


def _whole_ratio(a: int, b: int) -> int:
    return a // b if b else 0


def floor_divide(x: Tensor, other: Operand) -> Tensor:
    if compute.result_dtype(x, other).is_floating_point:
        return compute.map(_floor_of_ratio, x, other)
    demand(other != 0, DomainError, "floor_divide: an integer is divided by 0")
    return compute.map(_whole_ratio, x, other)


def remainder(x: Tensor, other: Operand) -> Tensor:
    return x - floor_divide(x, other) * other


@cache
def _repeated_product(n: int) -> Rule:
    def pow(x: float) -> float:
        return math.prod([x] * n)

    return Rule(pow, chain(lambda x: n * math.prod([x] * (n - 1))), keeps_integers=True)


def pow(x: Tensor, exponent: Operand) -> Tensor:
    if isinstance(exponent, int | float):
        dtype = compute.result_dtype(x, exponent)
        if exponent in (1, 2, 3, 4):  # Multiplying is many times faster, and exact for integers.
            return pointwise(_repeated_product(int(exponent)), x.to(dtype))
        if exponent == 0.5:
            return sqrt(x)
        if exponent < 0 and not dtype.is_floating_point:
            raise DomainError(f"pow: integers have no power {exponent}; convert with .float()")
    return pointwise(more_rules.POWER, x, exponent)


def clamp(x: Tensor, min: Operand | None = None, max: Operand | None = None) -> Tensor:
    if min is None and max is None:
        raise DomainError("clamp: give min, max or both")
    x = x if min is None else pointwise(more_rules.AT_LEAST, x, min)
    return x if max is None else pointwise(more_rules.AT_MOST, x, max)


mul, maximum, minimum = _binary(rules.MUL), _binary(rules.MAXIMUM), _binary(more_rules.MINIMUM)
rsub, rdiv, rpow = _swapped(sub), _swapped(div), _swapped(pow)
rfloor_divide, rremainder = _swapped(floor_divide), _swapped(remainder)

exp, log, sqrt, tanh = map(_unary, (rules.EXP, rules.LOG, rules.SQRT, rules.TANH))
relu, sigmoid, softplus = map(_unary, (rules.RELU, rules.SIGMOID, rules.SOFTPLUS))
abs, sign, floor = map(_unary, (more_rules.ABS, more_rules.SIGN, more_rules.FLOOR))
sin, cos, erf = map(_unary, (more_rules.SIN, more_rules.COS, more_rules.ERF))
log1p, round = map(_unary, (more_rules.LOG1P, more_rules.ROUND))


def neg(x: Tensor) -> Tensor:
    return mul(x, -1)


def square(x: Tensor) -> Tensor:
    return pow(x, 2)


def reciprocal(x: Tensor) -> Tensor:
    return rdiv(x, 1)


def rsqrt(x: Tensor) -> Tensor:
    return rdiv(sqrt(x), 1)


def log2(x: Tensor) -> Tensor:
    return log(x) / math.log(2)


def log10(x: Tensor) -> Tensor:
    return log(x) / math.log(10)


def ceil(x: Tensor) -> Tensor:
    return -floor(-x)


def lerp(x: Tensor, end: Tensor, weight: Operand) -> Tensor:
    return x + (end - x) * weight


def addcmul(x: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: float = 1) -> Tensor:
    return add(x, tensor1 * tensor2, alpha=value)


def addcdiv(x: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: float = 1) -> Tensor:
    return add(x, tensor1 / tensor2, alpha=value)
