"""A network that can memorise its examples will. Dropout makes that harder.

While training, silence a random part of the signal, afresh for every batch, so that no unit can
rely on any other. When evaluating, silence nothing. The next layer must not be able to tell the
difference on average, so the survivors are made louder to stand in for the rest. Use no NumPy.
"""

from module0_operators.given.dtypes import DType
from module2_tensors.given import compute, randomness
from module2_tensors.given.tensor import Tensor
from module2_tensors.layout import Shape


def mask_value(noise: float, p: float) -> float:
    """Return 0 with probability `p`, and otherwise the number that makes the average 1.

    `noise` is the source of chance: it lies evenly from 0 up to but not including 1. Drop the low
    values. `p` may be exactly 0, or exactly 1, when all are dropped. This is a scalar operator,
    under the rules of module 0.

    >>> mask_value(0.7, 0.75), mask_value(0.75, 0.75)
    (0.0, 4.0)
    """
    raise NotImplementedError("mask_value")


def random_mask(shape: Shape, p: float, dtype: DType, device: str) -> Tensor:
    """Return a fresh mask: `compute.map` your operator over noise.

    `randomness.uniform(shape, dtype, device)` makes the noise.

    >>> random_mask((3,), 0.0, DType.float32, "cpu").tolist()
    [1.0, 1.0, 1.0]
    """
    raise NotImplementedError("random_mask")


def dropout(x: Tensor, p: float, training: bool) -> Tensor:
    """Drop each element of `x` with probability `p` if training, and otherwise return `x` itself.

    The gradient must pass through the very same mask. Let autodiff see to that.

    >>> from module2_tensors.given.creation import ones
    >>> sorted(set(dropout(ones(100), 0.5, training=True).tolist()))
    [0.0, 2.0]
    """
    raise NotImplementedError("dropout")
