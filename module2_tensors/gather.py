"""Reading and writing at places that the data itself chooses, which no strides can describe.

Gather looks up a word's vector, or the score of the right answer. Scatter-add is its mirror
image, and so its gradient. In both, the views may have any strides and offsets, and every value in
`index` is in range. Use no NumPy.
"""

from module2_tensors.given.view import View
from module2_tensors.layout import indices, position
from module2_tensors.views import replaced


def gather_view(out: View, source: View, index: View, axis: int) -> None:
    """Copy from `source`, with `index` choosing the place along one axis.

    With two axes and `axis` 1, that is `out[i, j] = source[i, index[i, j]]`. `out` and `index`
    have one shape, and `source` has it too on every other axis.

    >>> from module2_tensors.layout import contiguous
    >>> out, index = View([0, 0], contiguous((2, 1))), View([1, 0], contiguous((2, 1)))
    >>> gather_view(out, View([10, 11, 20, 21], contiguous((2, 2))), index, 1)
    >>> out.buffer
    [11, 20]
    """
    raise NotImplementedError("gather_view")


def scatter_add_view(out: View, source: View, index: View, axis: int) -> None:
    """Add `source` to what `out` holds, with `index` choosing the place along one axis.

    With two axes and `axis` 1, that is `out[i, index[i, j]] += source[i, j]`. `source` and `index`
    have one shape, and `out` has it too on every other axis. A place may be chosen many times.

    >>> from module2_tensors.layout import contiguous
    >>> out, index = View([100, 100], contiguous((2,))), View([1, 1, 0], contiguous((3,)))
    >>> scatter_add_view(out, View([1, 2, 4], contiguous((3,))), index, 0)
    >>> out.buffer
    [104, 103]
    """
    raise NotImplementedError("scatter_add_view")
