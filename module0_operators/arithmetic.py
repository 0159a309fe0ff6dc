"""The operators that everything else is made of.

These look too small to matter, but they are the framework's real arithmetic: module 3 turns these
very functions into machine code. So an operator may use arithmetic, comparisons, `if`, `and`, `or`,
`not`, `abs`, `max`, `min`, the functions in `given/primitives.py` and your own helpers, but not
NumPy, `try` or `while`. Its inputs may be infinite, or be integers too large for a float to hold
exactly.

A NaN ("not a number") means that something went wrong earlier, and an operator must pass it on
rather than hide it. Every comparison with NaN is false, except `!=`: only NaN has `x != x`.
"""


def add(a: float, b: float) -> float:
    """Return the sum. This one is done for you.

    >>> add(2.0, 3.0)
    5.0
    """
    return a + b


def sub(a: float, b: float) -> float:
    """Return `a` minus `b`. Two integers give an integer.

    >>> sub(2.0, 3.0)
    -1.0
    """
    raise NotImplementedError("sub")


def mul(a: float, b: float) -> float:
    """Return the product. Two integers give an integer.

    >>> mul(2.0, 3.0), mul(2, 3)
    (6.0, 6)
    """
    raise NotImplementedError("mul")


def less(a: float, b: float) -> bool:
    """Return whether `a` is strictly below `b`. Nothing is below or above NaN.

    >>> less(2.0, 3.0), less(3.0, 3.0)
    (True, False)
    """
    raise NotImplementedError("less")


def where(condition: float, a: float, b: float) -> float:
    """Return `a` if the condition is true (not zero), and otherwise `b`.

    The other value must not matter, even if it is infinite or NaN, so multiplying it by 0 fails.

    >>> where(True, 1.0, float("inf"))
    1.0
    """
    raise NotImplementedError("where")


def maximum(a: float, b: float) -> float:
    """Return the larger number, or NaN if either is NaN, which Python's `max` does not promise.

    >>> maximum(2.0, 3.0), maximum(2.0, float("nan"))
    (3.0, nan)
    """
    raise NotImplementedError("maximum")


def minimum(a: float, b: float) -> float:
    """Return the smaller number, or NaN if either is NaN.

    >>> minimum(2.0, 3.0), minimum(float("nan"), 3.0)
    (2.0, nan)
    """
    raise NotImplementedError("minimum")


def relu(x: float) -> float:
    """Return `x` if it is positive and 0 if it is not: the "rectified linear unit". NaN stays NaN.

    >>> relu(2.0), relu(-2.0), relu(float("nan"))
    (2.0, 0.0, nan)
    """
    raise NotImplementedError("relu")
