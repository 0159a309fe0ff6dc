"""The first of five primitives from which every tensor operation is built.

Map applies a scalar operator at every index. Adding, copying, casting and drawing random numbers
are all maps. A `View` is a flat `buffer`, which you index like a list, and a `layout`.
"""

from collections.abc import Callable, Sequence

from module2_tensors.given.view import View
from module2_tensors.layout import indices, position


def map_views(
    operator: Callable[..., float], out: View, inputs: Sequence[View], add: bool = False
) -> None:
    """At every index, store in `out` what the operator makes of the inputs' elements there.

    All the views have the same shape, but each has strides and an offset of its own. There may be
    any number of inputs, even none. Change nothing in `out.buffer` that lies outside the view.

    With `add`, add each result to what is already there. Several indices of `out` may then share
    one position, which receives all their results. Use no NumPy.

    >>> from module2_tensors.layout import Layout
    >>> out = View([0, 0, 0, 0], Layout((2, 2), (2, 1)))
    >>> map_views(lambda x: -x, out, [View([1, 2, 3, 4], Layout((2, 2), (1, 2)))])
    >>> out.buffer
    [-1, -3, -2, -4]
    """
    raise NotImplementedError("map_views")
