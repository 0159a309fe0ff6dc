"""When operands run through memory different ways, give each warp a patch, and not a row.

A warp pays for each aligned 32 bytes that it touches. To copy a transposed matrix, a row of 32
float32s costs 4 on one side and 32 on the other. A patch of 8 by 4 costs 4 and 8.

    threads count through (row, column)                  a warp is 32 columns of one row
    threads count through (column / 8, row, column % 8)  a warp is 8 columns of 4 rows

So a patch is only a split axis, and no renderer needs to know of it. Which order is best depends on
all the operands, so propose some and count. A GPU uses this file as soon as it is written.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from module2_tensors.layout import Layout
from module3_fast.given.loops import permuted
from module3_fast.given.orders import order_of
from module3_fast.reach_through import split_axis

SECTOR = 32  # Bytes.
WIDTHS = 8, 4  # Of a patch.


def offsets(numbers: np.ndarray, layout: Layout, axes: Sequence[int]) -> np.ndarray:
    """Return how far into a layout each number leads, if numbers count through these axes.

    The last axis moves fastest, as in your `unravel`. Leave out the layout's own offset.

    >>> offsets(np.arange(4), Layout((2, 5, 2), (1, 7, 100)), [0, 2]).tolist()
    [0, 100, 1, 101]
    """
    raise NotImplementedError("offsets")


def transactions(addresses: np.ndarray) -> int:
    """Return what some warps pay, given a row of byte addresses for each. Warps share nothing.

    >>> transactions(np.array([[0, 4, 28, 32], [0, 0, 0, 0]]))
    3
    """
    raise NotImplementedError("transactions")


def proposals(layouts: Sequence[Layout]) -> Iterator[list[Layout]]:
    """Yield some layouts of one shape in other orders, which all visit the same positions.

    Follow each layout that moves along several axes: take its axes as `order_of` has them, after
    any on which it stands still. Yield that. Then yield each patch of it: split another layout's
    fastest axis by one of the WIDTHS that divides it, leave the outer part in its place, and put
    the inner part last. The trap is that a split renumbers the later axes.
    """
    raise NotImplementedError("proposals")
