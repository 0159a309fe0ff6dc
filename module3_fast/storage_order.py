"""Let each result lie in memory in whatever order suits it, and let nobody notice.

A node may write in any order, so long as a copy follows that restores the one that was asked for.
That alone is slower. But its readers can then read past the copy, and once they all have, the copy
is dead. So a convolution's result stays channels-last through a whole network, though nothing above
the seam has heard of that.

Read `given/orders.py` first. `copy_of(read, write, size, previous)` makes a node that copies, and
`replace(node, field=value)` makes a changed node.
"""

from dataclasses import replace

from module2_tensors.given.geometry import overlaps_itself
from module3_fast.given.graph import Node, Read, copy_of, input_number
from module3_fast.given.loops import by_stride
from module3_fast.given.orders import Frame, Order, cut_down_to, dense_along, order_of, with_layouts
from module3_fast.reach_through import reach_through


def is_copy(node: Node) -> bool:
    return node.is_elementwise and node.formula is input_number(0, node.dtype)


def stored_in_order(node: Node, order: Order) -> Node:
    """Return a copy that holds just what the node does, from a twin that stores in this order.

        before:  y[n, c] = relu(x[n, c])
        after:   t[c, n] = relu(x[n, c])     y[n, c] = t[c, n]

    `order` has the axes along which the twin's write is to move. The twin's buffer holds its
    results and nothing else, and the copy goes through each once. The node may be a reduction from
    a `start` or a matmul, and may write only a part of its buffer.
    """
    raise NotImplementedError("stored_in_order")


def past_the_copy(node: Node, n: int) -> Node | None:
    """Return the node with its read n, which is of a copy, going straight to the original.

        before:  t[n, c] = x[c, n]     y[n, c] = relu(t[n, c])
        after:   y[n, c] = relu(x[c, n])

    Return None if `reach_through` fails. The trap is that it may split the node's axes.
    """
    raise NotImplementedError("past_the_copy")


def skip_copies(node: Node, outputs: set[Node]) -> Node:
    """Return the node reading past every copy that it can, and past copies of copies too.

    A copy that is an output has to be made anyway, so it is read. So is a gather's table, which is
    its read 0, since no layout says where in that it will look.
    """
    raise NotImplementedError("skip_copies")


def in_source_order(node: Node) -> Node:
    """Return a map or a reduction stored in the order of a source, or as it is if none differs.

        before:  y[n, c, h, w] = relu(x[n, h, w, c])     one side jumps at every element
        after:   t[n, h, w, c] = relu(x[n, h, w, c])     and a copy to y, which readers skip

    Follow the first read that has the write's moving axes in another order. But pass over one that
    overlaps itself: it is small, and its order says nothing.
    """
    raise NotImplementedError("in_source_order")


def framed_in_order(node: Node, frame: Frame, order: Order) -> Node:
    """Do what `stored_in_order` does, for a padding: the twin holds the border too.

        before:  y[n, c, 1 + h, 1 + w] = x[n, h, w, c]
        after:   t[n, 1 + h, 1 + w, c] = x[n, h, w, c]     and a copy of all of t to y

    The node is a map that writes a box of this frame. Its `previous` has one value everywhere, so
    that will do for any order. The trap is that the box begins at another position in the twin.
    """
    raise NotImplementedError("framed_in_order")
