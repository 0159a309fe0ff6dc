"""Smooth functions whose textbook formulas break on a computer.

A float runs out of room: e**x is infinite above x = 710, and above 89 in the 32-bit floats that
networks use. It also runs out of digits: 1 + 1e-20 is exactly 1. Each function here must be
accurate to its leading digits for every finite input, in both widths of float. Rearranging its
formula achieves that; a threshold chosen for one width easily fails in the other. NaN gives NaN,
and an infinity gives the function's limit.

The rules of `arithmetic.py` hold: no NumPy, `try` or `while`.
"""

from module0_operators.arithmetic import relu
from module0_operators.given.primitives import exp, log1p


def sigmoid(x: float) -> float:
    """Return 1 / (1 + e**-x), which squeezes any number into a probability.

    The trap is overflow on the way, which gives NaN, or 0 for a result that is tiny but not 0.

    >>> sigmoid(0.0), sigmoid(1000.0), sigmoid(-720.0) > 0
    (0.5, 1.0, True)
    """
    # SOLUTION
    small = exp(-abs(x))
    return (1.0 if x >= 0 else small) / (1.0 + small)


def softplus(x: float) -> float:
    """Return log(1 + e**x): a ReLU with its corner rounded. Later modules build a loss from it.

    The result must be finite for large x, and not round to 0 at x = -50: `log1p` helps.

    >>> round(softplus(0.0), 4), softplus(1000.0), softplus(-50.0) > 0
    (0.6931, 1000.0, True)
    """
    # SOLUTION
    return relu(x) + log1p(exp(-abs(x)))
