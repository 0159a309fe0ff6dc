"""Matrix multiplication: where a network spends nearly all of its time.

It could be a map and then a reduce, but that would store every single product. As a primitive of
its own it stores none, and module 3 can make it very fast.
"""

from module2_tensors.given.view import View
from module2_tensors.layout import indices, position


def matmul_views(out: View, left: View, right: View) -> None:
    """Multiply a batch of matrices: out[b, i, j] is the sum of left[b, i, k] * right[b, k, j].

    The shapes are (batch, rows, inner) for `left`, (batch, inner, columns) for `right` and
    (batch, rows, columns) for `out`, with any strides and offsets. Overwrite what `out` held. An
    empty sum is 0, and integers stay integers. Use no NumPy.

    >>> from module2_tensors.layout import contiguous
    >>> out = View([99], contiguous((1, 1, 1)))
    >>> matmul_views(out, View([1, 2], contiguous((1, 1, 2))), View([3, 4], contiguous((1, 2, 1))))
    >>> out.buffer
    [11]
    """
    raise NotImplementedError("matmul_views")
