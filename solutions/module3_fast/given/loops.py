"""Layouts of one shape, side by side: the order of their loops, and their axes in a matmul."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from module2_tensors.given.flat_matmul import row_axes
from module2_tensors.given.geometry import moving_axes, span
from module2_tensors.layout import Layout, Shape
from module2_tensors.views import permute, replaced
from module3_fast.merge_axes import merge_axes

SHORT = 8  # A loop shorter than this is mostly overhead.


def permuted(layouts: Sequence[Layout], order: Sequence[int]) -> list[Layout]:
    return [permute(layout, tuple(order)) for layout in layouts]


def by_stride(layout: Layout, axes: Iterable[int]) -> list[int]:
    """Return these axes in their order in memory, the slowest first."""
    return sorted(axes, key=lambda axis: -layout.strides[axis])


def in_memory_order(layouts: Sequence[Layout]) -> list[Layout]:
    """Return the layouts with their axes ordered as in the first one's memory, and merged."""
    return merge_axes(permuted(layouts, by_stride(layouts[0], range(len(layouts[0].shape)))))


def restricted(layouts: Sequence[Layout], axes: list[int]) -> list[Layout]:
    """Return the layouts along only some of their axes, merged."""
    shape = tuple(layouts[0].shape[axis] for axis in axes)
    return merge_axes([Layout(shape, tuple(one.strides[a] for a in axes)) for one in layouts])


def arrange_loops(layouts: Sequence[Layout]) -> list[Layout]:
    """Return the layouts with their axes merged, and ordered as the widest has them in memory.

    An axis along which that one stands still goes outermost. A short loop is not left innermost.
    """

    def width(layout: Layout) -> tuple[int, int]:
        return len([stride for stride, _ in moving_axes(layout) if stride]), span(layout)

    leader = max(layouts, key=width)
    steps = [stride or span(leader) for stride in leader.strides]
    layouts = merge_axes(permuted(layouts, sorted(range(len(steps)), key=lambda a: -steps[a])))
    shape = layouts[0].shape
    if not shape:
        return [Layout((1,), (0,), layout.offset) for layout in layouts]
    axes = range(len(shape))
    innermost = max((axis for axis in axes if shape[axis] >= SHORT), default=axes[-1])
    return permuted(layouts, [*(axis for axis in axes if axis != innermost), innermost])


def at_index_zero(table: Layout, axis: int, shape: Shape) -> Layout:
    """Return the places in a table that an index of this shape would choose, if it were all 0.

    That makes a gather or a scatter-add a map: its table's operand is then moved on by the index,
    times `table.strides[axis]`.
    """
    return Layout(shape, replaced(table.strides, axis, 0), table.offset)


def positions(layout: Layout, axes: Sequence[int], multiple: int = 1) -> np.ndarray:
    """Return the offset of every index along some axes, repeating the last to fill a multiple."""
    table = np.zeros(1, np.int64)
    for axis in axes:
        table = np.add.outer(table, np.arange(layout.shape[axis]) * layout.strides[axis]).ravel()
    return np.append(table, table[-1:].repeat(-len(table) % multiple))


class Axes(NamedTuple):
    """The axes of a product, by the part that they play. One of size 1 plays none."""

    batch: list[int]
    rows: list[int]
    inner: list[int]
    columns: list[int]


class Sizes(NamedTuple):
    batch: int
    rows: int
    inner: int
    columns: int


class Product(NamedTuple):
    """A matmul as three layouts of one shape, each with stride 0 on the axes that it lacks."""

    out: Layout
    left: Layout
    right: Layout

    def axes(self) -> Axes:
        axes = Axes([], [], [], [])
        for axis, size in enumerate(self.out.shape):
            if size == 1:
                continue
            if self.out.strides[axis] == 0:
                axes.inner.append(axis)
            elif self.right.strides[axis] == 0:
                axes.rows.append(axis)
            elif self.left.strides[axis] == 0:
                axes.columns.append(axis)
            else:
                axes.batch.append(axis)
        return axes

    def sizes(self) -> Sizes:
        return Sizes(*(math.prod(self.out.shape[axis] for axis in group) for group in self.axes()))

    def flipped(self) -> "Product":
        """Return the same product with rows and columns exchanged: (AB)' is B'A'."""
        return Product(self.out, self.right, self.left)


def as_product(out: Layout, left: Layout, right: Layout, batch: int) -> Product:
    """Return the Product for the three layouts that the seam's matmul is given."""
    middle = batch + row_axes(out, left, right, batch)
    shape = left.shape + out.shape[middle:]

    def widened(layout: Layout, at: int) -> Layout:
        missing = (0,) * (len(shape) - len(layout.shape))
        return Layout(shape, layout.strides[:at] + missing + layout.strides[at:], layout.offset)

    return Product(widened(out, middle), widened(left, len(left.shape)), widened(right, batch))
