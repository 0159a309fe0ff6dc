"""More scalar operators and their backward rules, in the manner of module 1's."""

import math

from module0_operators import arithmetic
from module0_operators.given.primitives import cos, divide, erf, exp, floor, log, log1p, power, sin
from module1_autodiff.rules import Rule, chain, maximum_backward


def sign(x: float) -> float:
    return (x > 0) - (x < 0)


def round_to_even(x: float) -> float:
    low = floor(x)
    return low + 1 if x - low > 0.5 or (x - low == 0.5 and low % 2 == 1) else low


def power_backward(grad_out: float, base: float, n: float) -> tuple[float, float]:
    along_base = 0.0 if n == 0 else n * power(base, n - 1)
    along_n = 0.0 if base == 0 and n >= 0 else power(base, n) * log(base)
    return grad_out * along_base, grad_out * along_n


def where_backward(grad_out: float, condition: float, a: float, b: float) -> tuple[float, ...]:
    return (0.0, grad_out, 0.0) if condition else (0.0, 0.0, grad_out)


def at_least_backward(grad_out: float, x: float, bound: float) -> tuple[float, float]:
    """Unlike in `maximum`, a value that lies on the bound keeps its whole gradient."""
    return (grad_out if x >= bound else 0.0), (grad_out if x < bound else 0.0)


POWER = Rule(power, power_backward, keeps_integers=True)
WHERE = Rule(arithmetic.where, where_backward, keeps_integers=True)
MINIMUM = Rule(arithmetic.minimum, lambda g, a, b: maximum_backward(g, b, a), keeps_integers=True)
AT_LEAST = Rule(arithmetic.maximum, at_least_backward, keeps_integers=True)
AT_MOST = Rule(arithmetic.minimum, lambda g, x, b: at_least_backward(g, b, x), keeps_integers=True)
ABS = Rule(abs, chain(sign), keeps_integers=True)
SIGN = Rule(sign, lambda grad_out, x: (0.0,), keeps_integers=True)
FLOOR = Rule(floor, SIGN.backward, keeps_integers=True)
ROUND = Rule(round_to_even, SIGN.backward, keeps_integers=True)
SIN = Rule(sin, chain(cos))
COS = Rule(cos, chain(lambda x: -sin(x)))
ERF = Rule(erf, chain(lambda x: 2 / math.sqrt(math.pi) * exp(-x * x)))
LOG1P = Rule(log1p, chain(lambda x: divide(1.0, 1.0 + x)))
