"""Shrinking a layer that is already trained: keep the directions that matter, and drop the rest.

The singular value decomposition writes a matrix as `left * values @ right`: a sum of matrices of
rank 1, at right angles to each other, whose sizes are the `values`, largest first. Keep the first
r terms, and no matrix of rank r is closer (Eckart and Young). By Pythagoras, the distance is the
root of the sum of the squares of the values that were dropped.

In this chapter the size of an array is the root of the sum of its squares, `np.linalg.norm`, and
an `error` is relative: 0.1 allows a difference of a tenth of the original's size. Factorising is
done once, so it may use NumPy, and `np.linalg.svd`. The layers run on your kernels.
"""

import numpy as np

from module4_nn.given.factors import check_goal, weight_of
from module4_nn.linear import Linear
from module4_nn.low_rank import TensorFoldLinear


def rank_needed(values: np.ndarray, error: float) -> int:
    """Return the fewest singular values, but at least 1, that keep a matrix within `error`.

    Many small values add up: it is not enough that each one that is dropped is small.

    >>> values = np.array([12.0, 4.0, 3.0])  # the size is 13
    >>> rank_needed(values, 0.4), rank_needed(values, 0.35), rank_needed(values, 0.0)
    (1, 2, 3)
    """
    raise NotImplementedError("rank_needed")


def truncated_svd(
    matrix: np.ndarray, rank: int | None = None, error: float | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return `left` (rows, r), `values` (r,) and `right` (r, columns), for a rank or an error.

    Exactly one of those is given. A matrix has only min(rows, columns) singular values: if `rank`
    is more, keep them all. The columns of `left` are orthonormal, and so are the rows of `right`.

    >>> left, values, right = truncated_svd(np.array([[0.0, 3.0], [1.0, 0.0]]), rank=1)
    >>> abs(left * values @ right).round(6).tolist()
    [[0.0, 3.0], [0.0, 0.0]]
    """
    raise NotImplementedError("truncated_svd")


def compress_svd(
    layer: Linear, rank: int | None = None, error: float | None = None
) -> TensorFoldLinear:
    """Return the low-rank layer that is closest to a `Linear`, and leave that as it is.

    Mind that `weight` is (outputs, inputs), while U @ V is (inputs, outputs). Give U and V the
    square root of each singular value, so that one learning rate suits both in fine-tuning. Make a
    layer of the right sizes, with a bias only if the dense one has one, and return its
    `.filled({"U": ..., "V": ...}, layer)`, which copies the bias too.

    >>> compress_svd(Linear(6, 4), rank=2).U.shape
    (6, 2)
    """
    check_goal("compress_svd", rank, error)
    weight = weight_of(layer, axes=2)
    raise NotImplementedError("compress_svd")
