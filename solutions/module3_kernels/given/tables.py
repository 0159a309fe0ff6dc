"""Layouts as tables of positions, and how a product is cut into blocks for the packed matmul."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from module2_tensors.given.backend import row_axes
from module2_tensors.layout import Layout
from module3_kernels.given.vector import ROWS, WIDTH

BLOCK_COLUMNS, BLOCK_SIZE = 128, 1 << 17  # The panels of a block fit a second-level cache.


def positions(layout: Layout, axes: Sequence[int], multiple: int = 1) -> np.ndarray:
    """Return the offset of every index along some axes, repeating the last to fill a multiple."""
    table = np.zeros(1, np.int64)
    for axis in axes:
        table = np.add.outer(table, np.arange(layout.shape[axis]) * layout.strides[axis]).ravel()
    return np.append(table, table[-1:].repeat(-len(table) % multiple))


class Product(NamedTuple):
    """A matmul as three layouts of one shape, each with stride 0 on the axes that it lacks."""

    out: Layout
    left: Layout
    right: Layout

    def axes(self) -> tuple[list[int], list[int], list[int], list[int]]:
        """Return which axes are the batch, the rows, the inner ones and the columns."""
        groups: tuple[list[int], ...] = [], [], [], []
        batch, rows, inner, columns = groups
        for axis, size in enumerate(self.out.shape):
            out, left, right = (layout.strides[axis] for layout in self)
            if size > 1:
                (inner if not out else rows if not right else batch if left else columns).append(
                    axis
                )
        return batch, rows, inner, columns

    def sizes(self) -> list[int]:
        return [math.prod(self.out.shape[axis] for axis in group) for group in self.axes()]

    def cost(self) -> float:
        """Estimate the cycles for one matrix: padded tiles, then packing and storing."""
        _, rows, inner, columns = self.sizes()
        run = self.axes()[3][-1:]

        def copying(layout: Layout) -> float:
            long = run and (layout.shape[run[0]] % WIDTH == 0 or layout.shape[run[0]] == columns)
            return 0.2 if long and layout.strides[run[0]] == 1 else 1.2

        tiles = math.ceil(rows / ROWS) * math.ceil(columns / WIDTH) * inner * ROWS
        return tiles + columns * (inner * copying(self.right) + rows * 2 * copying(self.out))

    def flipped(self) -> "Product":
        """Return the same product with rows and columns exchanged: (AB)' is B'A'."""
        return Product(self.out, self.right, self.left)

    def tables(self) -> tuple[np.ndarray, ...]:
        """Return the batch, row and inner tables of `left`, then `right`'s with its columns."""
        (batch, rows, inner, columns), (_, left, right) = self.axes(), self
        return (
            positions(left, batch) + left.offset,
            positions(left, rows, ROWS),
            positions(left, inner),
            positions(right, batch) + right.offset,
            positions(right, inner),
            positions(right, columns, WIDTH),
        )

    def blocks(self, threads: int) -> tuple[int, int, int]:
        """Return a block's height and width, and their number, which threads can share evenly."""
        batch, rows, _, columns = self.sizes()
        tiles, panels = math.ceil(rows / ROWS), math.ceil(columns / WIDTH)
        across = math.ceil(panels * WIDTH / BLOCK_COLUMNS)
        down = math.ceil(rows * min(panels * WIDTH, BLOCK_COLUMNS) / BLOCK_SIZE)
        while (count := batch * down * across) % threads and count < 8 * threads and down < tiles:
            if across < panels and columns / across >= rows / down:
                across += 1
            else:
                down += 1
        height, width = math.ceil(tiles / down), math.ceil(panels / across)
        count = batch * math.ceil(tiles / height) * math.ceil(panels / width)
        return height * ROWS, width * WIDTH, count


def as_product(out: Layout, left: Layout, right: Layout, batch: int) -> Product:
    """Return the Product for the three layouts that the seam's matmul is given."""
    middle = batch + row_axes(out, left, right, batch)
    shape = left.shape + out.shape[middle:]

    def widened(layout: Layout, at: int) -> Layout:
        missing = (0,) * (len(shape) - len(layout.shape))
        return Layout(shape, layout.strides[:at] + missing + layout.strides[at:], layout.offset)

    return Product(widened(out, middle), widened(left, len(left.shape)), widened(right, batch))
