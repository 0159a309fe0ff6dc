"""Milestone: a matrix as a train of small cores, which can be far smaller than any thin pair.

Write a layer's input index in digits: 784 inputs are (4, 7, 4, 7), and 64 outputs (4, 2, 4, 2).
Give each pair of digits, one in and one out, a core of shape (rank, inputs, outputs, next rank).
Choosing the digits picks one small matrix from each core, and their product is the weight:

    W[(i1, i2, i3), (o1, o2, o3)] = G1[:, i1, o1, :] @ G2[:, i2, o2, :] @ G3[:, i3, o3, :]

The first and last ranks are 1, so that is a single number. Digits run as in `reshape`: the first
is the most significant. Unlike U @ V, this matrix can have full rank. The factorisation is
Oseledets's (2011), and the layer is from Novikov and others (2015).
"""

import math
from collections.abc import Sequence

import numpy as np

from module2_tensors.contraction_gradients import contract
from module2_tensors.given.creation import zeros
from module2_tensors.given.tensor import Tensor
from module4_nn.given.factors import Factored, check_goal, check_input, drawn, sizes, weight_of
from module4_nn.given.layers.containers import ParameterList
from module4_nn.given.module import Parameter
from module4_nn.linear import Linear
from module4_nn.truncated_svd import truncated_svd


class TensorTrainLinear(Factored):
    """A linear layer from prod(in_shape) numbers to prod(out_shape), held as `cores`.

    `rank` is one number for every link between two cores, or a number for each.

    >>> layer = TensorTrainLinear((4, 7, 4, 7), (4, 2, 4, 2), rank=3)
    >>> layer.cores[1].shape, layer.parameter_count(), layer.dense_parameter_count()
    ((3, 7, 2, 3), 424, 50240)
    """

    def __init__(
        self, in_shape: Sequence[int], out_shape: Sequence[int], rank: int | Sequence[int],
        bias: bool = True,
    ) -> None:  # fmt: skip
        super().__init__()
        self.in_shape = sizes("in_shape", in_shape, max(len(in_shape), 1))
        self.out_shape = sizes("out_shape", out_shape, len(in_shape))
        self.rank = sizes("rank", rank, len(in_shape) - 1)
        self.in_features, self.out_features = math.prod(self.in_shape), math.prod(self.out_shape)
        shapes = zip((1, *self.rank), self.in_shape, self.out_shape, (*self.rank, 1))
        self.cores = ParameterList(drawn(shape, fan_in=shape[0] * shape[1]) for shape in shapes)
        self.bias = Parameter(zeros(self.out_features)) if bias else None

    def dense_parameter_count(self) -> int:
        weights = math.prod((*self.in_shape, *self.out_shape))
        return weights if self.bias is None else weights + self.bias.numel()

    def forward(self, x: Tensor) -> Tensor:
        """Return x @ W, plus the bias if any, for x of shape (..., in_features). Never build W.

        Use no NumPy.
        """
        check_input(self, x.shape[-1:] == (self.in_features,), x)
        # SOLUTION
        signal, later = x, self.in_features
        for core in self.cores:
            rank, inputs, _, _ = core.shape
            later //= inputs
            signal = contract(signal.reshape(-1, rank, inputs, later), "bril", core, "rios", "bosl")
        out = signal.reshape(*x.shape[:-1], self.out_features)
        return out if self.bias is None else out + self.bias


def tt_svd(
    array: np.ndarray, rank: int | None = None, error: float | None = None
) -> list[np.ndarray]:
    """Return a core (rank, size, next rank) for each axis, such that the train is near `array`.

    Use one `truncated_svd` for each core but the last, from the first axis on. Give every one the
    same `rank`, or else an equal share of `error`. Their errors are at right angles, so the squares
    add up, and the total must be within `error`.

    >>> [core.shape for core in tt_svd(np.arange(24.0).reshape(2, 3, 4), error=1e-9)]
    [(1, 2, 2), (2, 3, 2), (2, 4, 1)]
    """
    # SOLUTION
    cores, rest = [], array.reshape(1, -1)
    for size in array.shape[:-1]:
        share = None if error is None else error / math.sqrt(array.ndim - 1)
        left, values, right = truncated_svd(rest.reshape(len(rest) * size, -1), rank, share)
        cores.append(left.reshape(len(rest), size, len(values)))
        rest = values[:, None] * right
    return [*cores, rest[:, :, None]]


def paired(weight: np.ndarray, in_shape: Sequence[int], out_shape: Sequence[int]) -> np.ndarray:
    """Rearrange a weight (outputs, inputs) to have one axis for each pair of digits.

    Axis k has size in_shape[k] * out_shape[k], and its index is i * out_shape[k] + o, for input
    digit i and output digit o. A `reshape` alone gives the right shape, but the wrong numbers.

    >>> paired(np.arange(8).reshape(2, 4), in_shape=(2, 2), out_shape=(1, 2)).tolist()
    [[0, 4, 1, 5], [2, 6, 3, 7]]
    """
    # SOLUTION
    count = len(in_shape)
    order = [axis for digit in range(count) for axis in (count + digit, digit)]
    digits = weight.reshape(*out_shape, *in_shape).transpose(order)
    return digits.reshape(np.multiply(in_shape, out_shape))


def compress_tensor_train(
    layer: Linear, in_shape: Sequence[int], out_shape: Sequence[int],
    rank: int | None = None, error: float | None = None,
) -> TensorTrainLinear:  # fmt: skip
    """Return a train that is near a `Linear`, for a rank or an error. This is done for you.

    >>> compress_tensor_train(Linear(6, 4), (2, 3), (2, 2), rank=9).rank
    (4,)
    """
    check_goal("compress_tensor_train", rank, error)
    weight = weight_of(layer, axes=2)
    if len(in_shape) != len(out_shape) or weight.shape != (np.prod(out_shape), np.prod(in_shape)):
        raise ValueError(f"{in_shape} and {out_shape} must be equally many factors of {layer}")
    cores = tt_svd(paired(weight, in_shape, out_shape), rank, error)
    ranks = [len(core) for core in cores[1:]]
    small = TensorTrainLinear(in_shape, out_shape, ranks, layer.bias is not None)
    shaped = [core.reshape(place.shape) for core, place in zip(cores, small.cores)]
    return small.filled({f"cores.{k}": core for k, core in enumerate(shaped)}, layer)
