"""Python's operators for any kind of number that can apply a Rule."""

from typing import Any, Self

from module1_autodiff import rules
from module1_autodiff.rules import Rule


def _method(rule: Rule) -> Any:
    return lambda self, *others: self.apply(rule, self, *others)


def _reflected(rule: Rule) -> Any:
    """Python works out `2 - x` as `x.__rsub__(2)`, so the operands must be put back in order."""
    return lambda self, other: self.apply(rule, other, self)


class Operations:
    """Turns `x * 2` into `apply(MUL, x, 2)`, `x.exp()` into `apply(EXP, x)`, and so on."""

    @classmethod
    def apply(cls, rule: Rule, *operands: Any) -> Self:
        raise TypeError(f"{cls.__name__} has no operators until it defines `apply`")

    __add__, __radd__ = _method(rules.ADD), _reflected(rules.ADD)
    __sub__, __rsub__ = _method(rules.SUB), _reflected(rules.SUB)
    __mul__, __rmul__ = _method(rules.MUL), _reflected(rules.MUL)
    __truediv__, __rtruediv__ = _method(rules.DIVIDE), _reflected(rules.DIVIDE)
    exp, log, sqrt, tanh = map(_method, (rules.EXP, rules.LOG, rules.SQRT, rules.TANH))
    relu, sigmoid, softplus = map(_method, (rules.RELU, rules.SIGMOID, rules.SOFTPLUS))
    maximum = _method(rules.MAXIMUM)

    def __neg__(self) -> Self:
        return self * -1.0
