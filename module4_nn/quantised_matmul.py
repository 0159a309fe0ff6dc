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
    raise NotImplementedError("scaled_rows")


def grouped_rows(
    out: np.ndarray, x: np.ndarray, codes: np.ndarray, scales: np.ndarray, first: int, last: int
) -> None:
    """Do the same for what `to_nibbles` gives: each GROUP has LANES bytes, and a scale.

    A scale multiplies its group's products once they are added lane by lane, and not each code.
    """
    raise NotImplementedError("grouped_rows")
