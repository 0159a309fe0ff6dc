"""Make any product look like a plain matmul to the kernel, without moving its factors.

A convolution's node has seven axes: (image, filter, y, x, channel, dy, dx). The packed kernel knows
only of a batch, rows, an inner axis and columns, and it finishes a block of rows and columns at a
time. `Product(*node.layouts).axes()` says which axes play each part; see `given/loops.py`.
"""

from dataclasses import replace

from module3_fast.given.graph import Node, Read, copy_of
from module3_fast.given.loops import SHORT, Product, by_stride, permuted
from module3_fast.given.orders import cut_down_to, dense_along, order_of, with_layouts
from module3_fast.storage_order import stored_in_order


def with_axes_grouped(node: Node) -> Node:
    """Return the same matmul with its axes in the order: size 1, batch, rows, inner, columns.

        before:  shape (image, filter, y, x, channel, dy, dx)
        after:   shape (image, y, x,  channel, dy, dx,  filter)

    The inner axes go as the left factor has them in memory, the slowest first, and each other group
    as the result has it. But columns with a size under `SHORT` go before the other columns, so that
    a long one is last. Only layouts change.
    """
    # SOLUTION
    product = Product(*node.layouts)
    out, axes = product.out, product.axes()
    columns = by_stride(out, axes.columns)
    short = [axis for axis in columns if out.shape[axis] < SHORT]
    order = [axis for axis, size in enumerate(out.shape) if size == 1]
    order += by_stride(out, axes.batch) + by_stride(out, axes.rows)
    order += by_stride(product.left, axes.inner)
    order += short + [axis for axis in columns if axis not in short]
    return with_layouts(node, *permuted(product, order))


def stored_row_by_row(node: Node) -> Node:
    """Return a copy from a matmul that stores its results with no gaps, in the order of its axes.

        before:  y[image, filter, y, x] = ...
        after:   t[image, y, x, filter] = ...     and a copy to y, which readers skip

    Its axes are grouped already. So every block of its results is then a plain matrix.
    """
    # SOLUTION
    return stored_in_order(node, sorted(order_of(node.write)))


def with_columns_adjacent(node: Node) -> Node:
    """Return the matmul reading its right factor from a copy, if that would be quicker to pack.

        before:  y = h @ W.T
        after:   t = W.T.contiguous()     y = h @ t

    It would not be if there are no columns, or if the factor has stride 1 along the last of them.
    The copy has the factor's batch, inner axes and columns, in that order, and holds each element
    once, however many rows there are. An LSTM multiplies by one W.T at every step: each product
    makes its own copy, and your `share_common` leaves one.
    """
    # SOLUTION
    axes, (left, right) = Product(*node.layouts).axes(), node.reads
    if not axes.columns or right.layout.strides[axes.columns[-1]] == 1:
        return node
    order = axes.batch + axes.inner + axes.columns
    stored = dense_along(right.layout, order)
    write = cut_down_to(stored, order)
    copy = copy_of(Read(right.node, cut_down_to(right.layout, order)), write, write.size)
    return replace(node, reads=(left, Read(copy, stored)))
