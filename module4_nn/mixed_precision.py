"""A float16 takes half the memory, and tensor cores multiply it far faster. But it is coarse.

It has three digits, so a small step added to a weight changes nothing. And its least value is
6e-8, so a small gradient is 0. Keep *master* weights in float32 for the first, and for the second,
multiply the loss by a large *scale*, and divide the gradients again. Use no NumPy.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from module2_tensors.given.tensor import Tensor
from module4_nn.given.module import Module, Parameter


class Scale(NamedTuple):
    value: float = 2.0**16
    streak: int = 0  # Good steps since the value last changed.
    patience: int = 2000
    growth: float = 2.0
    backoff: float = 0.5


def next_scale(scale: Scale, is_finite: bool) -> Scale:
    """Return the scale after a step: as large as it can be, without overflowing often.

    An overflow multiplies it by `backoff`, and `patience` good steps in a row by `growth`. Either
    ends the streak. It never grows to 2**128, which is infinite in float32.

    >>> next_scale(Scale(8.0, streak=5), False)[:2], next_scale(Scale(8.0, 1, patience=2), True)[:2]
    ((4.0, 0), (16.0, 0))
    """
    raise NotImplementedError("next_scale")


def unscale(grads: Sequence[Tensor], scale: float) -> bool:
    """Divide every one of some float32 gradients in place, and return whether all are finite."""
    raise NotImplementedError("unscale")


class Mixed:
    """Trains a float32 model in float16. `make(masters)` gives the optimiser.

    `masters` holds a float32 Parameter for each of the model's, in order.
    """

    masters: list[Parameter]
    optimiser: Any

    def __init__(self, model: Module, make: Callable[[list[Any]], Any], scale: Scale) -> None:
        """Convert the model by its `half()`. The trap is to do that first."""
        self.model, self.scale = model, scale
        raise NotImplementedError("__init__")

    def step(self, loss: Tensor) -> bool:
        """Learn from a float32 loss unless a gradient overflows, and return whether it did learn.

        Either way, move the scale on, and leave no gradient behind. A skipped step changes neither
        the weights nor the optimiser. A parameter may have no gradient. The trap is to divide while
        the gradient is still a float16.
        """
        raise NotImplementedError("step")
