"""This time you write the tests.

An example tests one input. A law, or property, is something that must hold for every input, and a
computer can try it on hundreds. That is how your work is checked throughout this course.

Each law here is handed somebody's version of an operator, and an input. For a right version it must
return True on every input, however that version is written. For a wrong version it must return
False on at least one. Call the operator as often as you like, on any inputs that it accepts.

Floats round, so compare results that may differ in their last digits with `isclose(a, b)`.

Try to say what is true of the result, rather than working it out again: a test that repeats the
code tends to repeat its mistakes. Judge the operator only by calling it. Use no NumPy.
"""

from collections.abc import Callable
from math import exp, isclose, isnan


def maximum_law(maximum: Callable[[float, float], float], a: float, b: float) -> bool:
    """The maximum is one of the two numbers, and neither is above it. This one is done for you.

    Neither half would do alone: `min` obeys the first, and `abs(a) + abs(b)` the second.

    >>> maximum_law(max, 1.0, 2.0), maximum_law(min, 1.0, 2.0)
    (True, False)
    """
    result = maximum(a, b)
    return result in (a, b) and result >= a and result >= b


def relu_law(relu: Callable[[float], float], x: float) -> bool:
    """A right `relu` gives exactly x above 0, 0 otherwise, and NaN for NaN. x is finite or NaN.

    What can you say about relu(x) and relu(-x) together: their difference, and the smaller one?

    >>> relu_law(lambda x: max(x, 0.0), -2.0), relu_law(abs, -2.0)
    (True, False)
    """
    raise NotImplementedError("relu_law")


def sigmoid_law(sigmoid: Callable[[float], float], x: float) -> bool:
    """A right `sigmoid` gives 1 / (1 + e**-x) to 12 significant digits. x is within 700 of 0.

    Think of sigmoid(x) and sigmoid(-x) as a bent coin's chances of heads and of tails: what are
    their sum and their ratio? Right versions round differently, so `==` is too strict; but to say
    that 0 is near enough to 1e-30 is too lax. `isclose` compares leading digits.

    >>> sigmoid_law(lambda x: 1 / (1 + exp(-x)), 2.0), sigmoid_law(lambda x: 0.5, 2.0)
    (True, False)
    """
    raise NotImplementedError("sigmoid_law")


def argmax_law(argmax: Callable[[list[float]], int], numbers: list[float]) -> bool:
    """A right `argmax` gives the index of a largest number, and leaves its list as it was.

    In a tie, any of the largest will do. A negative index is wrong, although Python accepts one.
    The numbers are finite, and there is at least one.

    >>> argmax_law(lambda numbers: 1, [5.0, 5.0]), argmax_law(lambda numbers: 1, [5.0, 4.0])
    (True, False)
    """
    raise NotImplementedError("argmax_law")


def total_law(total: Callable[[list[float]], float], numbers: list[float]) -> bool:
    """A right `total` adds up a list in any order that it likes, so it may be out by 1e-10.

    There are 0 to 8 numbers, each within 100 of 0. What happens to the total if one number is taken
    off the list? Floats round, so compare with `isclose`, not `==`. And where the numbers cancel,
    no leading digit can be trusted: see its argument `abs_tol`.

    >>> total_law(sum, [0.1, 0.2, -0.3]), total_law(len, [0.5])
    (True, False)
    """
    raise NotImplementedError("total_law")
