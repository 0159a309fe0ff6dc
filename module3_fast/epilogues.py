"""Fusing with a matmul: its reader finishes each block of results while that is in the cache.

    before:  t = a @ b   (a kernel of its own)    out = relu(t + bias)
    after:   out = relu(a @ b + bias), a block at a time

This is `inline` the other way round. The matmul's loops have been tuned, so it keeps them, and the
reader's layouts are rewritten to follow.
"""

from module0_operators.given.expression import substitute
from module3_fast.fusion_costs import reads_once
from module3_fast.given.fused import Kernel, Store, is_blockwise
from module3_fast.given.graph import Node, input_number
from module3_fast.inlining import only_read, with_layouts
from module3_fast.reach_through import reach_through


def onto_matmul(kernel: Kernel, matmul: Node, store: bool = False) -> Kernel | None:
    """Return a kernel that stores the same values as this one, and has this node as its `matmul`.

    All its layouts have the shape of `matmul.write`, which always reaches the whole buffer. Its
    read 0 is the product, and no two of its reads are equal. With `store` it also stores the
    product, before its other stores.

    Return None if there is no `only_read`, or that does not meet each result exactly once; if the
    kernel has a matmul already, or its root is no map; if it cannot follow the matmul's loops as
    they are; or unless the result `is_blockwise`.

    >>> from module3_fast.given.fused import kernel_for
    >>> from module3_fast.given.graph import Layout, Read
    >>> x, row = Node("input", "float32", 4), Layout((2,), (1,))
    >>> factors = Read(x, Layout((2, 2), (2, 1))), Read(x, Layout((2, 2), (0, 1)))
    >>> y = Node("matmul", "float32", 2, Layout((2, 2), (1, 0)), reads=factors)
    >>> z = Node("map", "float32", 2, row, input_number(0, "float32"), (Read(y, row),))
    >>> onto_matmul(kernel_for(z), y).stores[0].layout
    Layout(shape=(2, 2), strides=(1, 0), offset=0)
    """
    raise NotImplementedError("onto_matmul")


def stays_with_matmul(node: Node, user: Kernel, store: bool) -> bool:
    """Return whether a map that reads a matmul had better be its epilogue than join its own user.

    It had if it must be stored anyway. It had also if the user reads some other matmul, which the
    node does not, since a kernel can finish only one. For any other node the answer is False.
    """
    raise NotImplementedError("stays_with_matmul")
