"""Matmul, compiled: first the obvious way, then in an order that suits the memory.

Both functions take NumPy arrays shaped (batch, rows, inner), (batch, inner, columns) and (batch,
rows, columns), none of them empty, and overwrite `out`. Both spread their rows over threads with
one `prange`, even when the batch is 1. Index the arrays yourself: no `@`, `dot` or `sum`. As in
`cpu_map.py`, convert the index of a `prange` with `np.int64` before dividing it.
"""

import numpy as np
from numba import prange


def naive_matmul(out: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """Work out each element as one sum over the inner axis. The arrays may have any strides.

    >>> out = np.full((1, 1, 1), 99)
    >>> naive_matmul(out, np.array([[[1, 2]]]), np.array([[[3], [4]]]))
    >>> out.tolist()
    [[[11]]]
    """
    raise NotImplementedError("naive_matmul")


def streaming_matmul(out: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """Compute the same, walking `right` and `out`, which are contiguous here, only along rows.

    The naive loop goes down a column of `right`, so each number costs a fresh fetch from memory.
    Along a row, the processor does many at once. Using each row of `right` for several rows of
    `out`, while it is at hand, is faster again, though not required.

    >>> out = np.full((1, 1, 2), 99)
    >>> streaming_matmul(out, np.array([[[1, 10]]]), np.array([[[1, 2], [3, 4]]]))
    >>> out.tolist()
    [[[31, 42]]]
    """
    raise NotImplementedError("streaming_matmul")
