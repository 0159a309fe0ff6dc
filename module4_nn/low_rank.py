"""A layer with a waist: two thin matrices in place of one wide one.

A dense layer from m inputs to n outputs holds m * n weights. Pass the signal through r numbers on
the way, with U of shape (m, r) and V of shape (r, n), and it holds r * (m + n). The price is that
U @ V has rank r at most, so the layer sees only r directions of its input. Often that is plenty.

The saving in work comes from the brackets: (x @ U) @ V never builds the wide matrix, and
x @ (U @ V) costs more than the dense layer did. Use no NumPy, and no loop over numbers.
"""

from module2_tensors.given.creation import zeros
from module2_tensors.given.tensor import Tensor
from module4_nn.given.factors import Factored, sizes
from module4_nn.given.module import Parameter
from module4_nn.initialisation import symmetric_uniform, xavier_uniform


class TensorFoldLinear(Factored):
    """A linear layer of low rank. `Factored` gives it `parameter_count` and `compression_ratio`.

    It has this name in MiniPyPy, a small framework whose published results the course reproduces.

    >>> layer = TensorFoldLinear(784, 10, rank=4)
    >>> layer.parameter_count(), layer.dense_parameter_count(), round(layer.compression_ratio(), 2)
    (3186, 7850, 2.46)
    """

    U: Parameter
    V: Parameter

    def __init__(
        self, in_features: int, out_features: int, rank: int,
        init: str = "xavier", bias: bool = True,
    ) -> None:  # fmt: skip
        """Set `self.U` (inputs, rank), then `self.V` (rank, outputs), then `self.bias` (outputs,).

        With "xavier", each factor is `xavier_uniform` for its own shape. With "simple" both are
        uniform between -0.05 and 0.05. The bias starts at zero, and is None if `bias` is false.
        """
        super().__init__()
        sizes("in_features, out_features and rank", (in_features, out_features, rank), 3)
        if init not in ("xavier", "simple"):
            raise ValueError(f"TensorFoldLinear: init must be 'xavier' or 'simple', not {init!r}")
        self.in_features, self.out_features, self.rank = in_features, out_features, rank
        raise NotImplementedError("__init__")

    def forward(self, x: Tensor) -> Tensor:
        """Take the last axis of `x` through U, then through V, and add the bias, if any."""
        raise NotImplementedError("forward")

    def dense_parameter_count(self) -> int:
        """Return how many numbers a `Linear` in this layer's place would hold, bias included."""
        raise NotImplementedError("dense_parameter_count")
