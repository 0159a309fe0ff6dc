"""Compressing a convolution: fewer channels in, a smaller convolution, and more channels out.

A convolution's weight has four axes, and the SVD wants two. So take one axis at a time: flatten
all the others, and find the few directions along it that matter. Those are that axis's factor,
and the array measured along them is a small "core". This is Tucker's decomposition, found by the
higher-order SVD. A window is only a few pixels wide, so we shrink just the two axes of channels:

    weight[o, c, i, j] = sum over p and q of outputs[o, p] * inputs[c, q] * core[p, q, i, j]

The factorisation may use NumPy. The layer may not.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from module2_tensors.contraction_gradients import contract
from module2_tensors.given.tensor import Tensor
from module4_nn.convolution import conv2d
from module4_nn.given.factors import FactoredConv2d, check_input, drawn, sizes, weight_of
from module4_nn.truncated_svd import truncated_svd


class TuckerConv2d(FactoredConv2d):
    """A convolution whose core has `rank` channels: one number, or (outputs, inputs).

    >>> layer = TuckerConv2d(16, 32, 5, rank=(8, 4))
    >>> layer.core.shape, layer.parameter_count(), layer.dense_parameter_count()
    ((8, 4, 5, 5), 1152, 12832)
    """

    def draw_factors(self, rank: Any) -> None:
        self.rank = out_rank, in_rank = sizes("rank", rank, 2)
        rows, columns = self.kernel_size
        self.outputs = drawn((self.out_channels, out_rank), fan_in=out_rank)
        self.inputs = drawn((self.in_channels, in_rank), fan_in=self.in_channels)
        self.core = drawn((*self.rank, rows, columns), fan_in=in_rank * rows * columns)

    def forward(self, x: Tensor) -> Tensor:
        """Convolve x (batch, channels, height, width), and never build the whole weight.

        The result is that of a convolution with the weight that the factors stand for, and with
        `self.stride`, `self.padding` and any bias. The trap is to apply one of those at the wrong
        step.
        """
        check_input(self, x.ndim == 4 and x.shape[1] == self.in_channels, x)
        # SOLUTION
        narrow = contract(x, "bchw", self.inputs, "cq", "bqhw")
        narrow = conv2d(narrow, self.core, None, self.stride, self.padding)
        out = contract(narrow, "bphw", self.outputs, "op", "bohw")
        return out if self.bias is None else out + self.bias.reshape(-1, 1, 1)


def hosvd(array: np.ndarray, ranks: Sequence[int]) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return a core, and a factor (size, rank) for each of the first `len(ranks)` axes.

    An axis's factor is `left` from the `truncated_svd` of the original array, seen as a matrix
    with a row for each index of that axis. (Move the axis to the front before you reshape.) The
    core is the array with each of those axes multiplied by its factor, so that size becomes rank.

    >>> core, factors = hosvd(np.ones((4, 9, 2)), [1, 1])
    >>> abs(core).round(6).tolist(), [factor.shape for factor in factors]
    ([[[6.0, 6.0]]], [(4, 1), (9, 1)])
    """
    # SOLUTION
    core, factors = array, []
    for axis, rank in enumerate(ranks):
        matrix = np.moveaxis(array, axis, 0).reshape(array.shape[axis], -1)
        factor, _, _ = truncated_svd(matrix, rank)
        core = np.moveaxis(np.moveaxis(core, axis, -1) @ factor, -1, axis)
        factors.append(factor)
    return core, factors


def compress_tucker(layer: Any, rank: int | Sequence[int]) -> TuckerConv2d:
    """Return a `TuckerConv2d` that is near a `Conv2d`. This is done for you."""
    core, (outputs, inputs) = hosvd(weight_of(layer, axes=4), sizes("rank", rank, 2))
    small = TuckerConv2d.shaped_like(layer, core.shape[:2])
    return small.filled({"outputs": outputs, "inputs": inputs, "core": core}, layer)
