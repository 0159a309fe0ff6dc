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
    # SOLUTION
    width, whole = len(columns), depth - depth % WIDTH
    for j in range(0, width, 4):
        j1, j2, j3 = min(j + 1, width - 1), min(j + 2, width - 1), min(j + 3, width - 1)
        b0, b1 = right[columns[j] :], right[columns[j1] :]
        b2, b3 = right[columns[j2] :], right[columns[j3] :]
        for i in range(len(rows)):
            a, out = left[rows[i] :], block[i * width :]
            c0 = c1 = c2 = c3 = zeros(block)
            for k in range(0, whole, WIDTH):
                x = load(a, k)
                c0, c1 = fma(x, load(b0, k), c0), fma(x, load(b1, k), c1)
                c2, c3 = fma(x, load(b2, k), c2), fma(x, load(b3, k), c3)
            s0, s1, s2, s3 = lane_sum(c0), lane_sum(c1), lane_sum(c2), lane_sum(c3)
            for k in range(whole, depth):
                s0, s1 = s0 + a[k] * b0[k], s1 + a[k] * b1[k]
                s2, s3 = s2 + a[k] * b2[k], s3 + a[k] * b3[k]
            out[j], out[j1], out[j2], out[j3] = s0, s1, s2, s3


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
    # SOLUTION
    whole = width - width % WIDTH
    for n in range(len(rows) * width):
        block[n] = 0
    for k in range(len(left_inner)):
        b = right[right_inner[k] :]
        for i in range(len(rows)):
            at, out = rows[i] + left_inner[k], block[i * width :]
            a = splat(left, at)
            for j in range(0, whole, WIDTH):
                store(out, j, fma(a, load(b, j), load(out, j)))
            for j in range(whole, width):
                out[j] += left[at] * b[j]
