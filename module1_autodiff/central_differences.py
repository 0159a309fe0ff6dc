"""The slope of any function, measured rather than derived.

Nudge the input, and see how far the result moves. That needs no calculus, which makes it the
standard check on a hand-written derivative. It is no way to train, though: it is only approximate,
and a million weights would cost two million runs of the network for each step. Do not use NumPy.
"""

from collections.abc import Callable, Sequence


def slope(function: Callable[[float], float], x: float, step: float = 1e-5) -> float:
    """Return the slope of the line through the function's values at `x - step` and `x + step`.

    Looking both ways cancels the function's curvature, so a step ten times smaller gives an error
    a hundred times smaller, until rounding takes over. Call the function only twice.

    >>> slope(lambda x: x * x, 3.0, step=0.5)
    6.0
    """
    raise NotImplementedError("slope")


def gradient(
    function: Callable[..., float], point: Sequence[float], step: float = 1e-5
) -> list[float]:
    """Return the `slope` of `function(*point)` along each input, with the others held still.

    Call the function twice for each input, and do not change `point`.

    >>> gradient(lambda x, y: x * x * y, [3.0, 2.0], step=0.5)
    [12.0, 9.0]
    """

    raise NotImplementedError("gradient")
