"""Compressing a convolution as far as it goes: a sum of products of four vectors.

A matrix of rank r is a sum of r products of two vectors. The canonical polyadic (CP) decomposition
says the same of an array, with one vector for each axis, and no core:

    weight[o, c, i, j] = sum over r of outputs[o, r] * inputs[c, r] * rows[i, r] * columns[j, r]

No formula gives the best factors. But with all of them fixed except one, the array is linear in
that one, and least squares finds it. So take turns: alternating least squares. The factorisation
may use NumPy, and `np.linalg.lstsq`. The layer, from Lebedev and others (2015), may not.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from module2_tensors.contraction_gradients import contract
from module2_tensors.given.tensor import Tensor
from module4_nn.convolution import padded, windows
from module4_nn.given.factors import FactoredConv2d, check_input, drawn, sizes, weight_of


class CPConv2d(FactoredConv2d):
    """A convolution that is a sum of `rank` products.

    >>> layer = CPConv2d(16, 32, 5, rank=8)
    >>> layer.rows.shape, layer.parameter_count(), layer.dense_parameter_count()
    ((5, 8), 496, 12832)
    """

    def draw_factors(self, rank: Any) -> None:
        (self.rank,) = sizes("rank", rank, 1)
        self.outputs = drawn((self.out_channels, self.rank), fan_in=self.rank)
        self.inputs, self.rows, self.columns = (
            drawn((size, self.rank), fan_in=size) for size in (self.in_channels, *self.kernel_size)
        )

    def forward(self, x: Tensor) -> Tensor:
        """Convolve x (batch, channels, height, width), and never build the whole weight.

        The result is that of a convolution with the weight that the factors stand for, and with
        `self.stride`, `self.padding` and any bias. In `contract`, a letter that is in all three
        names is not summed.
        """
        check_input(self, x.ndim == 4 and x.shape[1] == self.in_channels, x)
        # SOLUTION
        narrow = contract(x, "bchw", self.inputs, "cr", "brhw")
        patches = windows(padded(narrow, self.padding), self.kernel_size, self.stride)
        narrow = contract(patches, "brhwij", self.rows.unsqueeze(1) * self.columns, "ijr", "brhw")
        out = contract(narrow, "brhw", self.outputs, "or", "bohw")
        return out if self.bias is None else out + self.bias.reshape(-1, 1, 1)


def khatri_rao(factors: Sequence[np.ndarray]) -> np.ndarray:
    """Return a matrix whose column r is the outer product of every factor's column r, flattened.

    The first factor's index changes slowest, as in `reshape`. There is at least one factor.

    >>> khatri_rao([np.array([[1], [10]]), np.array([[2], [3]])]).tolist()
    [[2], [3], [20], [30]]
    """
    # SOLUTION
    product = factors[0]
    for factor in factors[1:]:
        product = (product[:, None] * factor).reshape(-1, factor.shape[1])
    return product


def als_sweep(array: np.ndarray, factors: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Return new factors: each in turn, from the first, is the best for the latest of the others.

    The best has the least sum of squared errors. The others may have dependent columns, so invert
    nothing. Leave the arguments as they are.

    >>> first, second = als_sweep(np.array([[3.0, 3.0]]), [np.ones((1, 1)), np.ones((2, 1))])
    >>> first.round(6).tolist(), second.round(6).tolist()
    ([[3.0]], [[1.0], [1.0]])
    """
    # SOLUTION
    factors = list(factors)
    for axis, size in enumerate(array.shape):
        others = khatri_rao(factors[:axis] + factors[axis + 1 :])
        wanted = np.moveaxis(array, axis, -1).reshape(-1, size)
        factors[axis] = np.linalg.lstsq(others, wanted)[0].T
    return factors


def compress_cp(layer: Any, rank: int, sweeps: int = 50, seed: int = 0) -> CPConv2d:
    """Return a `CPConv2d` that is near a `Conv2d`, from a random start. This is done for you."""
    weight, small = weight_of(layer, axes=4), CPConv2d.shaped_like(layer, rank)
    random = np.random.default_rng(seed)
    factors = [random.normal(size=(size, small.rank)) for size in weight.shape]
    for _ in range(*sizes("sweeps", sweeps, 1)):
        factors = als_sweep(weight, factors)
    # Give a product's four vectors one length, so that one learning rate suits them all.
    lengths = np.array([np.linalg.norm(factor, axis=0) for factor in factors])
    scales = lengths.prod(0) ** (1 / 4) / np.where(lengths > 0, lengths, 1)
    named = zip(("outputs", "inputs", "rows", "columns"), factors, scales)
    return small.filled({name: factor * scale for name, factor, scale in named}, layer)
