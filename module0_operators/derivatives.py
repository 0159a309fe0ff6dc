"""How fast each operator's result changes as its input does.

Learning is following slopes downhill, so every operator needs its derivative. Work each out with
pen and paper. As before, they must not overflow where the true value is finite, and they follow
IEEE: dividing by zero gives an infinity, so use `divide` wherever the divisor can be 0.
NaN gives NaN, except that `relu_slope` may do as it likes with one.

The rules of `arithmetic.py` hold: no NumPy, `try` or `while`, and no finite differences.
"""

from module0_operators.given.primitives import divide, exp, sqrt, tanh
from module0_operators.stable_functions import sigmoid


def exp_slope(x: float) -> float:
    """Return the derivative of e**x, which is e**x again. This one is done for you.

    >>> exp_slope(0.0)
    1.0
    """
    return exp(x)


def log_slope(x: float) -> float:
    """Return the derivative of the natural logarithm, for x from 0 to infinity.

    >>> log_slope(4.0), log_slope(0.0)
    (0.25, inf)
    """
    raise NotImplementedError("log_slope")


def sqrt_slope(x: float) -> float:
    """Return the derivative of the square root, for x from 0 to infinity. Below 0 it is NaN.

    >>> sqrt_slope(4.0), sqrt_slope(0.0)
    (0.25, inf)
    """
    raise NotImplementedError("sqrt_slope")


def relu_slope(x: float) -> float:
    """Return the derivative of `relu`. At the corner, x = 0, take it to be 0.

    >>> relu_slope(3.0), relu_slope(0.0)
    (1.0, 0.0)
    """
    raise NotImplementedError("relu_slope")


def tanh_slope(x: float) -> float:
    """Return the derivative of tanh(x) = (e**x - e**-x) / (e**x + e**-x), for any finite x.

    It can be written with tanh(x) alone, which never overflows.

    >>> tanh_slope(0.0), tanh_slope(1000.0)
    (1.0, 0.0)
    """
    raise NotImplementedError("tanh_slope")


def sigmoid_slope(x: float) -> float:
    """Return the derivative of `sigmoid`, for any finite x.

    It can be written with sigmoid(x) alone, which never overflows.

    >>> sigmoid_slope(0.0), sigmoid_slope(-1000.0)
    (0.25, 0.0)
    """
    raise NotImplementedError("sigmoid_slope")


def softplus_slope(x: float) -> float:
    """Return the derivative of `softplus`, for any finite x. You have met the answer before.

    >>> softplus_slope(0.0), softplus_slope(1000.0)
    (0.5, 1.0)
    """
    raise NotImplementedError("softplus_slope")
