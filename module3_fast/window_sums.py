"""A convolution's backward pass, without its largest array.

Take 64 images of 32 channels and 26 x 26 pixels, and filters of 3 x 3. For the images' gradient, a
product gives a number for each place in each window: 64 x 24 x 24 x 32 x 3 x 3 of them, or 42 MB.
A "reduce" with no `start` then adds them onto its `previous`, a gradient of only 5.5 MB, through a
layout of overlapping windows. `jit` uses this file as soon as it is written.
"""

import math
from dataclasses import replace

from module2_tensors.given.geometry import dense_in_order
from module2_tensors.views import slice_axis
from module3_fast.given.graph import Node, Read, copy_of, fills
from module3_fast.given.orders import cut_down_to, order_of, with_layouts
from module3_fast.reach_through import reach_through


def in_slices(node: Node, most: int) -> Node:
    """Return a node that holds the same, but whose product is made and added a slice at a time.

        before:  product = a @ b                grad += product
        after:   part = a[0:2] @ b              grad[0:2] += part
                 part = a[2:4] @ b              grad[2:4] += part    ...

    Slice the axis that is slowest in the product's memory. Each slice but the last is the shortest
    that has `most` results or more, and its matmul has a buffer of just that size.

    Return the node itself unless its one read is all of a matmul, once, with over `most` results;
    or if its write cannot follow that matmul's loops, even when they are split.
    """
    raise NotImplementedError("in_slices")


def with_source_innermost(node: Node, most: int) -> Node | None:
    """Return a copy from the same sum, `in_slices`, into a gradient stored to suit its source.

        before:  grad[n, c, y + dy, x + dx] += product[n, y, x, dy, dx, c]
        after:   t[n, y + dy, x + dx, c]    += product[n, y, x, dy, dx, c]    and a copy to grad

    The axes of the gradient are those of `node.previous.write`. Store them in the order of their
    numbers. But if one of them has just the stride that the node's write has along the source's
    fastest axis, that one goes last.

    This is right only if `previous` is the same in any order: an element-wise node whose sources
    are all single numbers. Return None if it is not, or if the windows cannot be followed.
    """
    raise NotImplementedError("with_source_innermost")
