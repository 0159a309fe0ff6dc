"""Multiply by quantised weights as they are. To widen the matrix first would undo the saving.

These kernels are compiled by Numba. Each works out a stretch of `weight @ x`, for one vector x, and
each thread is given a stretch of its own. A weight is widened in a register, used, and forgotten.

Read `module3_fast/given/narrow.py`. The length of x is a multiple of GROUP, which is two vectors.
Allocate nothing.
"""

import numpy as np

from module3_fast.given.narrow import LANES, fma, lane_sum, nibbles, prefetch, spread, widen

GROUP = 2 * LANES
AHEAD = 512  # Elements. Ask for the codes so far on, and they will have come when they are wanted.


def scaled_rows(
    out: np.ndarray, x: np.ndarray, codes: np.ndarray, scales: np.ndarray, first: int, last: int
) -> None:
    """For rows `first` up to `last`, set `out[row]` to `scales[row]` times its codes dot x.

    `codes` is flat, a row after a row, in any dtype that `widen` takes. Do two rows at a time, half
    the stretch apart, and let each vector that you load from x serve both. Memory then has two
    streams to send, and an `fma` need not wait for the last. The trap is an odd number of rows.

    >>> out, x, scales = np.zeros(2, "float32"), np.ones(GROUP, "float32"), np.float32([9, 0.5])
    >>> scaled_rows(out, x, np.ones(2 * GROUP, "int8"), scales, 1, 2)
    >>> out.tolist()
    [0.0, 16.0]
    """
    # SOLUTION
    half = (last - first + 1) // 2
    for upper in range(first, first + half):
        lower = min(upper + half, last - 1)
        a, b = upper * len(x), lower * len(x)
        a0 = a1 = b0 = b1 = spread(np.float32(0))
        for k in range(0, len(x), GROUP):
            prefetch(codes, a + k + AHEAD)
            prefetch(codes, b + k + AHEAD)
            x0, x1 = widen(x, k), widen(x, k + LANES)
            a0, a1 = fma(widen(codes, a + k), x0, a0), fma(widen(codes, a + k + LANES), x1, a1)
            b0, b1 = fma(widen(codes, b + k), x0, b0), fma(widen(codes, b + k + LANES), x1, b1)
        out[upper] = lane_sum(a0 + a1) * scales[upper]
        out[lower] = lane_sum(b0 + b1) * scales[lower]


def grouped_rows(
    out: np.ndarray, x: np.ndarray, codes: np.ndarray, scales: np.ndarray, first: int, last: int
) -> None:
    """Do the same for what `to_nibbles` gives: each GROUP has LANES bytes, and a scale.

    A scale multiplies its group's products once they are added lane by lane, and not each code.
    """
    # SOLUTION
    groups, half = len(x) // GROUP, (last - first + 1) // 2
    for upper in range(first, first + half):
        lower = min(upper + half, last - 1)
        a_codes, b_codes = codes[upper * groups * LANES :], codes[lower * groups * LANES :]
        a_scales, b_scales = scales[upper * groups :], scales[lower * groups :]
        a = b = spread(np.float32(0))
        for n in range(groups):
            prefetch(a_codes, n * LANES + AHEAD)
            prefetch(b_codes, n * LANES + AHEAD)
            x0, x1 = widen(x, n * GROUP), widen(x, n * GROUP + LANES)
            low, high = nibbles(a_codes, n * LANES)
            a = fma(fma(low, x0, high * x1), spread(a_scales[n]), a)
            low, high = nibbles(b_codes, n * LANES)
            b = fma(fma(low, x0, high * x1), spread(b_scales[n]), b)
        out[upper], out[lower] = lane_sum(a), lane_sum(b)
