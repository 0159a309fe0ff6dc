"""A product with few rows waits for memory, and not for arithmetic.

A language model writes one token at a time, so each layer is one row times a large matrix. Every
weight is used once. Packing it would triple the traffic, and five of a tile's six rows would be
padding. So read the weights once, where they lie, in the order in which they lie.

That takes two kernels, since either axis may be the one along which they are neighbours. Nothing
is padded here: a vector must never reach past the end of a row or a column. Allocate nothing.
"""

import numpy as np

from module3_fast.given.vector import WIDTH, fma, lane_sum, load, splat, store, zeros


def dot_products(
    block: np.ndarray,
    left: np.ndarray,
    rows: np.ndarray,
    right: np.ndarray,
    columns: np.ndarray,
    depth: int,
) -> None:
    """Multiply, when both factors are neighbours along the inner axis, as in `x @ weight.T`.

    Overwrite `block[i * len(columns) + j]` with the sum, for k up to `depth`, of
    `left[rows[i] + k] * right[columns[j] + k]`. Do all but the last few terms with `fma`. A cache
    holds only some eight columns, and none may be fetched twice. Each vector that you load from
    `left` must serve at least two columns, or loads and not multipliers will set the pace.

    >>> block, numbers = np.empty(2), np.arange(6.0)
    >>> dot_products(block, np.ones(3), np.array([0]), numbers, np.array([0, 3]), 3)
    >>> block.tolist()
    [3.0, 12.0]
    """
    raise NotImplementedError("dot_products")


def weighted_rows(
    block: np.ndarray,
    left: np.ndarray,
    rows: np.ndarray,
    left_inner: np.ndarray,
    right: np.ndarray,
    right_inner: np.ndarray,
    width: int,
) -> None:
    """Multiply, when the columns of `right` are neighbours, as in `x @ weight`.

    Overwrite `block[i * width + j]` with the sum over k of
    `left[rows[i] + left_inner[k]] * right[right_inner[k] + j]`. Do all but the last few columns
    with `fma`. Finish with each row of `right` before going far into the next: a cache holds only
    some eight of them, and going down a column would waste most of what memory sends.

    >>> block, inner = np.empty(3), np.array([0, 1])
    >>> weighted_rows(block, np.array([1.0, 10]), inner[:1], inner, np.arange(6.0), inner * 3, 3)
    >>> block.tolist()
    [30.0, 41.0, 52.0]
    """
    raise NotImplementedError("weighted_rows")
