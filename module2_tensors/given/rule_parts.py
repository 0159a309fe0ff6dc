"""A backward rule taken apart, so that a tensor computes and keeps only what it needs."""

from functools import cache

from module0_operators.given.dtypes import DType
from module0_operators.given.expression import inputs_of
from module0_operators.given.tracing import Operator, trace
from module1_autodiff.rules import Rule


@cache
def gradient_operator(rule: Rule, n: int) -> Operator:
    """Return the operator `(grad_out, *inputs)` that gives the gradient of input number n."""
    backward = rule.backward

    def gradient(*arguments: float) -> float:
        return backward(*arguments)[n]

    return gradient


@cache
def needs(rule: Rule, *wanted: bool) -> tuple[set[int], set[int]]:
    """Return the inputs that the wanted gradients read, and those whose gradient is `grad_out`."""
    dtypes = (DType.float64,) * (len(wanted) + 1)
    numbers = [n for n, is_wanted in enumerate(wanted) if is_wanted]
    formulas = {n: trace(gradient_operator(rule, n), dtypes, DType.float64) for n in numbers}
    read = {n - 1 for formula in formulas.values() for n in inputs_of(formula) if n}
    return read, {n for n in numbers if formulas[n].op == "input" and formulas[n].value == 0}
