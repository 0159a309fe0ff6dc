"""Fusion itself: a kernel computes a node, where it used to load it.

    before:  t = x * y   (a kernel of its own)    out = relu(t) + y
    after:   out = relu(x * y) + y

A formula knows its operands only by their numbers, and input 0 of the node is seldom input 0 of the
kernel. `substitute(formula, inputs)` returns a formula with `inputs[n]` in place of each input n,
and `input_number(n, dtype)` makes an input. Read `Kernel` in `given/fused.py` first.
"""

from collections.abc import Sequence

from module0_operators.given.expression import substitute
from module2_tensors.layout import Layout
from module3_fast.given.fused import Kernel, Store, is_blockwise, is_small_enough
from module3_fast.given.graph import Node, Read, input_number
from module3_fast.reach_through import reach_through

NOT_AT_AN_INDEX = "gather", "scatter", "opaque"  # No layout says where these read or write.


def only_read(kernel: Kernel, node: Node) -> int | None:
    """Return the number of a kernel's first read of a node, if values could take that read's place.

    They cannot if the kernel reads the node in no way or in two different ways; if the node is the
    `previous` of the kernel's root; or if the root's kind is `NOT_AT_AN_INDEX`.
    """
    raise NotImplementedError("only_read")


def with_layouts(kernel: Kernel, layouts: Sequence[Layout]) -> Kernel:
    """Return the kernel with new layouts, which come in the order of `kernel.layouts`."""
    raise NotImplementedError("with_layouts")


def inline(kernel: Kernel, node: Node, store: bool = False) -> Kernel | None:
    """Return a kernel that stores the same values as this one, but works the node out itself.

    It has no two equal reads, and those that it keeps come first, in their order. With `store` it
    also stores the node, before its other stores; the caller knows that it reads all of it once.

    Return None if there is no `only_read`; if the node is not element-wise; if `reach_through`
    fails; or unless the result `is_small_enough` and `is_blockwise`. A kernel with a `matmul` also
    refuses to `store`, to take in a factor of that matmul, and to change its shape.

    >>> from module3_fast.given.fused import kernel_for
    >>> row, same = Layout((4,), (1,)), input_number(0, "float32")
    >>> x = Node("input", "float32", 4)
    >>> y = Node("map", "float32", 4, row, same, (Read(x, row),))
    >>> z = Node("map", "float32", 4, row, same, (Read(y, row),))
    >>> inline(kernel_for(z), y).sources
    [<input 4>]
    """
    raise NotImplementedError("inline")
