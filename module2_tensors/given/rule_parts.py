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
def inputs_read(rule: Rule, wanted: tuple[bool, ...]) -> frozenset[int]:
    """Return the numbers of the inputs that are read in computing the wanted inputs' gradients."""
    dtypes = (DType.float64,) * (len(wanted) + 1)
    operators = [gradient_operator(rule, n) for n, is_wanted in enumerate(wanted) if is_wanted]
    formulas = [trace(operator, dtypes, DType.float64) for operator in operators]
    return frozenset(n - 1 for formula in formulas for n in inputs_of(formula) if n)
