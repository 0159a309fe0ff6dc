"""The order in which a layout keeps its axes, and the layouts that a rewrite is made of."""

from dataclasses import replace
from typing import NamedTuple

from module2_tensors.given.geometry import dense_in_order
from module2_tensors.layout import Layout
from module3_fast.given.graph import Node, Read
from module3_fast.given.loops import by_stride

Order = list[int]  # Some axes, the slowest in memory first.


def order_of(layout: Layout) -> Order:
    """Return the axes along which a layout moves.

    >>> order_of(Layout((2, 5, 3), (1, 0, 2)))
    [2, 0]
    """
    axes = range(len(layout.shape))
    return by_stride(layout, (a for a in axes if layout.shape[a] > 1 and layout.strides[a]))


def cut_down_to(layout: Layout, axes: Order) -> Layout:
    """Return a layout with size 1 on all but these axes.

    >>> cut_down_to(Layout((2, 5, 3), (1, 0, 2)), [2, 0]).shape
    (2, 1, 3)
    """
    shape = tuple(size if axis in axes else 1 for axis, size in enumerate(layout.shape))
    return layout._replace(shape=shape)


def dense_along(like: Layout, order: Order) -> Layout:
    """Return the layout of the same shape that moves along just these axes, with no gaps.

    >>> dense_along(Layout((2, 5, 3), (1, 0, 2)), [0, 2]).strides
    (3, 0, 1)
    """
    axes = range(len(like.shape))
    still = [axis for axis in axes if axis not in order]
    dense = dense_in_order(cut_down_to(like, order).shape, order + still)
    return Layout(like.shape, tuple(0 if axis in still else dense.strides[axis] for axis in axes))


def with_layouts(node: Node, write: Layout, *read_layouts: Layout) -> Node:
    """Return a copy of a node with new layouts, which come in the order of `node.layouts`."""
    pairs = zip(node.reads, read_layouts, strict=True)
    return replace(node, write=write, reads=tuple(Read(read.node, at) for read, at in pairs))


class Frame(NamedTuple):
    """A whole buffer as a dense array, and the index at which a box begins inside it."""

    whole: Layout
    corner: tuple[int, ...]


def frame_of(box: Layout, size: int) -> Frame | None:
    """Return the frame of a layout in a buffer of this size, if it is such a box.

    >>> frame_of(Layout((2, 2), (4, 1), 5), 16)
    Frame(whole=Layout(shape=(4, 4), strides=(4, 1), offset=0), corner=(1, 1))
    """
    shape, corner, rest = [1] * len(box.shape), [0] * len(box.shape), box.offset
    for axis in order_of(box):
        shape[axis], spare = divmod(size, box.strides[axis])
        corner[axis], rest = divmod(rest, size := box.strides[axis])
        if spare or corner[axis] + box.shape[axis] > shape[axis]:
            return None
    return Frame(Layout(tuple(shape), box.strides), tuple(corner)) if size == 1 else None
