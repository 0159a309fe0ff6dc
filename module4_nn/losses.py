"""Losses for predicting a number, and for answering yes or no.

Each returns one loss for each element; the caller takes the mean. Use no NumPy, and no loops.
"""

from module0_operators.stable_functions import sigmoid, softplus
from module1_autodiff.rules import Rule
from module2_tensors.given.pointwise import pointwise
from module2_tensors.given.tensor import Tensor


def squared_error(prediction: Tensor, target: Tensor) -> Tensor:
    """Return the square of each difference. The constant that minimises it is the targets' mean.

    >>> from module2_tensors.given.creation import tensor
    >>> squared_error(tensor([1.0, 5.0]), tensor([2.0, 2.0])).tolist()
    [1.0, 9.0]
    """
    raise NotImplementedError("squared_error")


def hinge(prediction: Tensor, target: Tensor) -> Tensor:
    """Return by how much each `target * prediction` falls short of 1, or 0. Targets are 1 or -1.

    An answer that is right by a margin costs nothing, and gets no gradient, even at exactly 1.

    >>> from module2_tensors.given.creation import tensor
    >>> hinge(tensor([3.0, 0.25, 3.0]), tensor([1.0, 1.0, -1.0])).tolist()
    [0.0, 0.75, 4.0]
    """
    raise NotImplementedError("hinge")


def binary_surprise(logit: float, target: float) -> float:
    """Return -(target * log(p) + (1 - target) * log(1 - p)), where p is sigmoid(logit).

    The target lies from 0 to 1. In float32, p is exactly 1 once the logit passes 17, and the
    formula gives infinity or NaN. Never compute p: write each logarithm with your `softplus`. The
    result must be accurate to its leading digits for every finite logit. This is a scalar operator,
    under the rules of module 0.

    >>> round(binary_surprise(0.0, 1.0), 4), binary_surprise(1000.0, 0.0)
    (0.6931, 1000.0)
    """
    raise NotImplementedError("binary_surprise")


def binary_surprise_backward(grad_out: float, logit: float, target: float) -> tuple[float, float]:
    """The backward rule, as in module 1. Simplify each slope on paper, until nothing is divided.

    >>> binary_surprise_backward(10.0, 1000.0, 0.0)
    (10.0, -10000.0)
    """
    raise NotImplementedError("binary_surprise_backward")


BINARY_SURPRISE = Rule(binary_surprise, binary_surprise_backward)


def binary_cross_entropy_with_logits(logits: Tensor, target: Tensor) -> Tensor:
    """Apply your rule to tensors, as one fused operation. This is done for you."""
    return pointwise(BINARY_SURPRISE, logits, target)
