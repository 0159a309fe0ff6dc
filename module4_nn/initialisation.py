"""Where learning starts: random weights of the right size.

Equal weights get equal gradients and stay equal for ever, so they must be random. But how large?
A sum of n independent products has n times the variance of one. Unless the weights shrink to make
up for that, the signal grows, or fades, by a constant factor in every layer, and a deep network
overflows or hears nothing.

`randomness.uniform(shape)` lies evenly between 0 and 1, and `randomness.normal(shape)` has mean 0
and variance 1. Use no NumPy.
"""

import math

from module2_tensors.given import randomness
from module2_tensors.given.tensor import Tensor
from module2_tensors.layout import Shape


def fans(shape: Shape) -> tuple[int, int]:
    """Return how many inputs each output sums, and how many outputs each input reaches.

    These are the "fan in" and "fan out". A weight's shape is (outputs, inputs), followed in a
    convolution by the sizes of its window, every place in which counts towards both.

    >>> fans((10, 784)), fans((32, 16, 5, 5))
    ((784, 10), (400, 800))
    """
    raise NotImplementedError("fans")


def symmetric_uniform(shape: Shape, bound: float) -> Tensor:
    """Return numbers spread evenly from -bound to bound. Their variance is bound**2 / 3.

    >>> abs(symmetric_uniform((), 0.1).item()) <= 0.1
    True
    """
    raise NotImplementedError("symmetric_uniform")


def fan_in_uniform(shape: Shape, fan_in: int) -> Tensor:
    """Return what PyTorch's layers start from, weights and biases alike. This is done for you."""
    return symmetric_uniform(shape, 1 / math.sqrt(fan_in) if fan_in else 0.0)


def xavier_uniform(shape: Shape, gain: float = 1.0) -> Tensor:
    """Return uniform weights with mean 0 and variance gain**2 * 2 / (fan_in + fan_out).

    A variance of 1 / fan_in keeps the signal's size on its way forward, and 1 / fan_out keeps the
    gradient's on its way back. This is Glorot and Bengio's compromise.

    >>> xavier_uniform((3, 5)).shape
    (3, 5)
    """
    raise NotImplementedError("xavier_uniform")


def kaiming_normal(shape: Shape) -> Tensor:
    """Return normal weights, of mean 0, that keep the mean square of a signal through a ReLU layer.

    That is, `relu(x @ weight.T)` has about the mean square of `x`. Work out the variance, as He
    and others did: a ReLU throws away half of what it is given.

    >>> kaiming_normal((3, 5)).shape
    (3, 5)
    """
    raise NotImplementedError("kaiming_normal")
