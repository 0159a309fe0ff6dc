"""Formulas in x and y, to run on a student's kind of number, and their true values and slopes.

The slopes come from complex numbers: for a tiny h, f(x + ih) is f(x) + ih f'(x), to every digit.
"""

import cmath
from collections.abc import Callable
from operator import methodcaller
from typing import Any

from hypothesis import strategies as st

FORMULAS = (
    "x + y",
    "x - y",
    "x * y",
    "x / y",
    "x + x + y",
    "x * x * y",
    "-x + (2 - y) + (x - 3)",
    "2 * x + y * 0.5 + (1 + x)",
    "3 / x + y / 4",
    "2 * exp(x) * y",
    "log(x * y) - sqrt(x + y)",
    "tanh(x - y) * sigmoid(3 * x) + softplus(-y)",
    "3 * relu(x - y) + 5 * relu(y - x)",
    "maximum(x, y) * maximum(y, 1.0)",
    "(shared := x * y) * exp(-shared) + shared",
)

inputs = st.floats(0.125, 3)

_STEP = 1e-100
_COMPLEX: dict[str, Any] = {
    "exp": cmath.exp,
    "log": cmath.log,
    "sqrt": cmath.sqrt,
    "tanh": cmath.tanh,
    "sigmoid": lambda z: 1 / (1 + cmath.exp(-z)),
    "softplus": lambda z: cmath.log(1 + cmath.exp(z)),
    "relu": lambda z: z if z.real > 0 else 0j,
    "maximum": lambda a, b: (a + b) / 2 if a.real == b.real else a if a.real > b.real else b,
}
_METHODS = {name: methodcaller(name) for name in _COMPLEX} | {"maximum": lambda a, b: a.maximum(b)}


def as_function(formula: str) -> Callable[[Any, Any], Any]:
    """Return the formula as a function of two numbers that have methods such as `exp`."""
    return eval(f"lambda x, y: ({formula})", dict(_METHODS))


def value_and_slopes(formula: str, x: float, y: float) -> tuple[float, list[float]]:
    function = eval(f"lambda x, y: ({formula})", dict(_COMPLEX))
    nudged = function(complex(x, _STEP), complex(y)), function(complex(x), complex(y, _STEP))
    return nudged[0].real, [value.imag / _STEP for value in nudged]
