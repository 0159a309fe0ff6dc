"""Reduce folds many elements into one: a sum, a product or a maximum, along any axes."""

from collections.abc import Callable

from module2_tensors.given.view import View
from module2_tensors.layout import indices, position


def reduce_view(
    operator: Callable[[float, float], float], start: float, out: View, source: View
) -> None:
    """Fold `source` into `out`, along every axis on which their sizes differ.

    The two have the same number of axes, and `out` has size 1 on those to be folded. Each of its
    elements begins as `start`, whatever it held before, and takes in each source element `x` that
    belongs to it by `total = operator(total, x)`, in any order. Folding an axis of size 0 leaves
    `start`. Both views may have any strides and offset. Use no NumPy.

    >>> from module2_tensors.layout import contiguous
    >>> out = View([99, 99], contiguous((2, 1)))
    >>> reduce_view(max, -100, out, View([-1, -2, -3, 4, 5, 6], contiguous((2, 3))))
    >>> out.buffer
    [-1, 6]
    """
    raise NotImplementedError("reduce_view")
