"""Operators as formulas and back again, for `second_order.py`. All is in float64."""

import operator
from collections.abc import Callable
from functools import cache
from typing import Any

from module0_operators.given.dtypes import DType
from module0_operators.given.expression import (
    MEANINGS,
    Expr,
    cast,
    constant,
    expr,
    steps,
    substitute,
    value_of,
)
from module0_operators.given.tracing import Operator, trace
from module1_autodiff import rules
from module1_autodiff.rules import Rule, chain
from module2_tensors.given import elementwise, logic
from module2_tensors.given.backend import identity
from module2_tensors.given.rule_parts import gradient_operator

REAL = DType.float64
ZERO, ONE = constant(0, REAL), constant(1, REAL)
NUDGE = 2.0**-100

RULES = {
    **{name: getattr(rules, name.upper()) for name in ("add", "sub", "mul", "divide")},
    **{name: getattr(rules, name.upper()) for name in ("exp", "log", "sqrt", "tanh")},
    **{name: getattr(elementwise, name.upper()) for name in ("log1p", "log2", "log10", "power")},
    **{name: getattr(elementwise, name.upper()) for name in ("abs", "erf", "sin", "cos", "floor")},
    "neg": Rule(operator.neg, chain(lambda x: -1.0)),
    "fmod": elementwise.FMOD,
    "where": logic.WHERE,
}


def formula_of(function: Operator, count: int) -> Expr:
    """Return the formula of an operator with so many inputs."""
    return trace(function, (REAL,) * count, REAL)


def plus(a: Expr, b: Expr) -> Expr:
    """Return the formula for a sum."""
    return expr("add", REAL, a, b)


def through(step: Expr, k: int, slope: Expr) -> Expr:
    """Return how fast a step changes, if its argument number k alone does, at the rate `slope`.

    That is the step's own backward rule, from module 1, with `slope` in the place of `grad_out`.
    """
    rule = formula_of(gradient_operator(RULES[step.op], k), 1 + len(step.args))
    return substitute(rule, [slope, *(cast(arg, REAL) for arg in step.args)])


def _meaning(step: Expr) -> Callable[..., Any]:
    if step.op == "cast":
        casts = {DType.bool: lambda x: x != 0, DType.int64: lambda x: int(x)}
        return casts.get(step.dtype, lambda x: float(x))
    return MEANINGS.get(step.op, identity)  # An input or a constant calls nothing.


@cache
def operator_of(formula: Expr, n: int) -> Operator:
    """Return the operator that works out a formula, which is a slope along input n.

    A smooth function may be written with two corners at 0 that cancel, as the stable sigmoid is.
    At 0 itself their slopes need not, so there the slope is taken from just to the right.
    """
    order = steps([formula])
    functions = [_meaning(step) for step in order]
    arguments = [[order.index(arg) for arg in step.args] for step in order]
    has_corner = any(step.op == "abs" for step in order)

    def slope(*inputs: float) -> float:
        values: list[float] = []
        for step, function, places in zip(order, functions, arguments):
            if step.op == "constant":
                values.append(value_of(step))
            elif step.op != "input":
                values.append(function(*[values[place] for place in places]))
            elif step.value == n and has_corner:
                values.append(inputs[n] + NUDGE * (inputs[n] == 0))
            else:
                values.append(inputs[step.value])
        return values[-1]

    return slope
