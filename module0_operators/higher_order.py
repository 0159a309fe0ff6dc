"""Three loops that are written once, and never again.

A network does little but apply an operator to every item, apply one to pairs of items, and combine
many items into one. Each of those loops can take its operator as an argument. Module 2 has the same
idea for tensors, which are grids of numbers, and in module 3 making these few loops fast makes
everything fast.

Write the three loops yourself, and build the rest from them and your operators. Do not use NumPy,
`map`, `sum`, `max`, `functools.reduce` or `math.prod`. No function may change a list it is given.
"""

from collections.abc import Callable, Sequence
from math import inf
from typing import Any

from module0_operators.arithmetic import add, maximum, mul


def map_with(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    """Return a new list of the function's result for each item.

    >>> map_with(abs, [1.0, -2.0])
    [1.0, 2.0]
    """
    raise NotImplementedError("map_with")


def zip_with(function: Callable[..., Any], left: Sequence[Any], right: Sequence[Any]) -> list[Any]:
    """Return a new list of `function(left[i], right[i])` for each i.

    If the lengths differ, raise ValueError: Python's `zip` would silently drop the extra items.

    >>> zip_with(add, [1.0, 2.0], [10.0, 20.0])
    [11.0, 22.0]
    """
    raise NotImplementedError("zip_with")


def reduce_with(function: Callable[[Any, Any], Any], start: Any, items: Sequence[Any]) -> Any:
    """Combine the items from the left: [a, b] gives `function(function(start, a), b)`.

    With no items the result is `start`. A list may be long, so use no recursion.

    >>> reduce_with(add, "x", ["a", "b"])
    'xab'
    """
    raise NotImplementedError("reduce_with")


def total(numbers: Sequence[float]) -> float:
    """Return the sum. This one is done for you: it starts from the number that `add` ignores.

    >>> total([1.0, 2.0, 3.0]), total([])
    (6.0, 0.0)
    """
    return reduce_with(add, 0.0, numbers)


def product(numbers: Sequence[float]) -> float:
    """Return the product. That of no numbers is the one that `mul` ignores.

    >>> product([2.0, 3.0, 4.0])
    24.0
    """
    raise NotImplementedError("product")


def largest(numbers: Sequence[float]) -> float:
    """Return the largest, or NaN if any is NaN. That of no numbers is the one `maximum` ignores.

    >>> largest([2.0, 4.0, 3.0])
    4.0
    """
    raise NotImplementedError("largest")


def dot(left: Sequence[float], right: Sequence[float]) -> float:
    """Return the sum of `left[i] * right[i]`, or raise ValueError if the lengths differ.

    >>> dot([1.0, 2.0], [10.0, 100.0])
    210.0
    """
    raise NotImplementedError("dot")
