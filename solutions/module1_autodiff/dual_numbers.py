"""The chain rule, forwards: a number that carries its slope along with it.

Pick one input. Let every value travel with its slope, which is how fast it changes with that input,
and let every operation work out both. The result's slope is then exact, with no step to choose.
This is forward-mode automatic differentiation. Use no finite differences, and no NumPy.

>>> x = Dual(3.0, slope=1.0)
>>> x * x + 2 * x
Dual(data=15.0, slope=8.0)
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from module1_autodiff.given.operations import Operations
from module1_autodiff.rules import Rule


@dataclass(frozen=True)
class Dual(Operations):
    """A value and its slope. All its operators call `apply`."""

    data: float
    slope: float

    @classmethod
    def apply(cls, rule: Rule, *operands: "Dual | float") -> "Dual":
        """Return the result of any rule, on any number of operands, with its slope.

        A plain number is a constant and adds nothing, even where the rule gives it an infinite
        gradient.

        >>> from module1_autodiff.rules import MUL
        >>> Dual.apply(MUL, Dual(3.0, 1.0), Dual(4.0, 10.0))
        Dual(data=12.0, slope=34.0)
        """
        # SOLUTION
        values = [x.data if isinstance(x, Dual) else x for x in operands]
        rates = rule.backward(1.0, *values)
        shares = [rate * x.slope for rate, x in zip(rates, operands) if isinstance(x, Dual)]
        return Dual(rule.forward(*values), sum(shares))


def gradient(function: Callable[..., Dual], point: Sequence[float]) -> list[float]:
    """Return the slope of `function(*point)` along each input. It takes Duals, and returns one.

    You will need one run of the function for each input. That is the weakness of going forwards,
    and the reason why the next tasks go backwards.

    >>> gradient(lambda x, y: x * x * y, [3.0, 2.0])
    [12.0, 9.0]
    """
    # SOLUTION
    runs = [
        [Dual(x, float(n == moved)) for n, x in enumerate(point)] for moved in range(len(point))
    ]
    return [function(*inputs).slope for inputs in runs]
