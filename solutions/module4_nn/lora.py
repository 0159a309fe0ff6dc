"""Teach a large model something new, by training a hundredth as many numbers.

Adam keeps a gradient and two averages for each weight that it trains. So freeze the matrices, and
train a change to each instead: one of your low-rank layers, added beside it. That is LoRA, for
*low-rank adaptation*. Use no NumPy.
"""

from typing import Any

from module2_tensors.given.tensor import Tensor
from module4_nn.given.module import Module
from module4_nn.low_rank import TensorFoldLinear

MATRICES = "project", "combine", "expand", "contract"  # Of each block.


class Adapted(Module):
    """A `base` layer, plus `scale` times a `change` to it."""

    change: TensorFoldLinear

    def __init__(self, base: Any, rank: int, alpha: float) -> None:
        """Set `self.change`, which has no bias. The base has `in_features` and `out_features`.

        At first the layer must give just what the base does. The trap is that if both factors begin
        at 0, then so do both gradients. Let it be the second.
        """
        super().__init__()
        self.base, self.scale = base, alpha / rank
        # SOLUTION
        self.change = TensorFoldLinear(base.in_features, base.out_features, rank, bias=False)
        self.change.V.data.zero_()

    def forward(self, x: Tensor) -> Tensor:
        """Apply both. Never make a matrix of the base's size."""
        # SOLUTION
        return self.base(x) + self.change(x) * self.scale


def adapt(model: Any, rank: int, alpha: float) -> dict[str, TensorFoldLinear]:
    """Freeze a Llama, and put an `Adapted` in place of each of its blocks' MATRICES.

    Return the changes, which are all that is left to train, by names such as "blocks.0.project".
    """
    # SOLUTION
    model.requires_grad_(False)
    changes = {}
    for number, block in enumerate(model.blocks):
        for name in MATRICES:
            setattr(block, name, adapted := Adapted(getattr(block, name), rank, alpha))
            changes[f"blocks.{number}.{name}"] = adapted.change
    return changes


def merged(weight: Tensor, first: Tensor, second: Tensor, scale: float) -> Tensor:
    """Return the one weight that does the work of a base and its change, whose U and V are given.

    A finished adapter then costs nothing to run. A `Linear`'s weight is (outputs, inputs).

    >>> from module2_tensors.given.creation import tensor
    >>> merged(tensor([[1.0, 1.0]]), tensor([[1.0], [2.0]]), tensor([[3.0]]), 10).tolist()
    [[31.0, 61.0]]
    """
    # SOLUTION
    return weight + second.T @ first.T * scale
