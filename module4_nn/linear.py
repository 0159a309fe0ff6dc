"""The first layer: every output is a weighted sum of every input.

You wrote this in module 1, one scalar at a time. On tensors it is one line, it takes a whole batch
at once, and its gradient comes for free. A layer is a function, and a `Module` that owns the
function's parameters. Every later layer follows this pattern. Use no NumPy, and no loops.
"""

from module2_tensors.given.tensor import Tensor
from module4_nn.given.module import Module, Parameter
from module4_nn.initialisation import fan_in_uniform


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Map the last axis of `x` from `inputs` numbers to `outputs`, and add the bias, if any.

    `weight` has shape (outputs, inputs): one row for each output. `bias` has shape (outputs,).
    Any number of axes may come before the last, and they stay as they are.

    >>> from module2_tensors.given.creation import tensor
    >>> linear(tensor([[1.0, 2.0]]), tensor([[10.0, 100.0]]), tensor([0.5])).tolist()
    [[210.5]]
    """
    raise NotImplementedError("linear")


class Linear(Module):
    """`linear`, with parameters of its own.

    >>> [(name, parameter.shape) for name, parameter in Linear(3, 2).named_parameters()]
    [('weight', (2, 3)), ('bias', (2,))]
    """

    weight: Parameter
    bias: Parameter | None

    def __init__(self, in_features: int, out_features: int, bias: bool = True) -> None:
        """Set `self.weight` and then `self.bias`, which is None if `bias` is false.

        Draw each with `fan_in_uniform(shape, in_features)`. Only a tensor that is wrapped in
        `Parameter` will be found and trained.
        """
        super().__init__()
        self.in_features, self.out_features = in_features, out_features
        raise NotImplementedError("__init__")

    def forward(self, x: Tensor) -> Tensor:
        """Apply `linear` with this layer's parameters."""
        raise NotImplementedError("forward")
