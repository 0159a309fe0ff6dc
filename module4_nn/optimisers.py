"""Turning gradients into better weights.

Gradient descent moves every weight by the same multiple of its gradient, so one learning rate has
to suit steep directions and shallow ones alike. Adam (Kingma and Ba, 2015) keeps two running
averages for each weight, of its gradient and of the gradient's square, and steps by the first over
the root of the second: about as far in every direction, unless the gradients keep disagreeing.

You write the updates; `given/optim/` keeps the averages between steps, and calls you. Update in
place, with `compute.map(operator, ..., out=...)`, which records no history, and never change
`grad`. The settings may arrive as 0-D tensors, so that a compiled step sees them change: pass them
to your operators as operands. Operators follow the rules of module 0. Use no NumPy.
"""

from module0_operators.given.primitives import divide, sqrt
from module2_tensors.given import compute
from module2_tensors.given.compute import Operand
from module2_tensors.given.tensor import Tensor


def descend(weight: float, direction: float, lr: float) -> float:
    """Return a weight after one step against `direction`. This operator is done for you."""
    return weight - lr * direction


def sgd_update(parameter: Tensor, grad: Tensor, lr: Operand) -> None:
    """Take one step of gradient descent.

    >>> from module2_tensors.given.creation import tensor
    >>> weights = tensor([1.0, 2.0], requires_grad=True)
    >>> sgd_update(weights, tensor([4.0, -4.0]), 0.25)
    >>> weights.tolist()
    [0.0, 3.0]
    """
    raise NotImplementedError("sgd_update")


def blend(average: float, value: float, rate: float) -> float:
    """Return a running average after it has moved a fraction `rate` of the way to a new value.

    >>> blend(8.0, 0.0, 0.25)
    6.0
    """
    raise NotImplementedError("blend")


def blend_square(average: float, value: float, rate: float) -> float:
    """Return a running average of squares, after one more value. This is done for you."""
    return blend(average, value * value, rate)


def warmth(rate: float, steps: int) -> float:
    """Return what an average that starts at 0 has reached after blending in 1, `steps` times.

    A young average is too small by just this factor, so dividing by it corrects the bias. Give a
    formula, not a loop: this runs at every step, and there may be millions.

    >>> warmth(0.5, 1), warmth(0.5, 3)
    (0.5, 0.875)
    """
    raise NotImplementedError("warmth")


def adam_descend(
    weight: float, mean: float, square: float, lr: float, eps: float, warmth1: float, warmth2: float
) -> float:
    """Return a weight after a step against m / (sqrt(s) + eps).

    Here m is `mean` corrected by `warmth1`, and s is `square` corrected by `warmth2`.
    With `eps` 0 the divisor can be 0, so use `divide`.

    >>> adam_descend(1.0, 1.5, 2.25, lr=0.5, eps=0.0, warmth1=0.5, warmth2=0.25)
    0.5
    """
    raise NotImplementedError("adam_descend")


def adam_update(
    parameter: Tensor, grad: Tensor, mean: Tensor, square: Tensor, *,
    lr: Operand, eps: Operand, rate1: Operand, rate2: Operand, warmth1: Operand, warmth2: Operand,
) -> None:  # fmt: skip
    """Blend `grad` into `mean` at `rate1`, and its square into `square` at `rate2`. Then step.

    The rates are 1 minus PyTorch's `betas`, and the warmths already count this step.

    >>> from module2_tensors.given.creation import tensor, zeros
    >>> weights, settings = zeros(2), dict(rate1=0.5, rate2=0.25, warmth1=0.5, warmth2=0.25)
    >>> adam_update(weights, tensor([64.0, -0.5]), zeros(2), zeros(2), lr=1, eps=0, **settings)
    >>> weights.tolist()
    [-1.0, 1.0]
    """
    raise NotImplementedError("adam_update")
