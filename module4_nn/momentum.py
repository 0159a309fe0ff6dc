"""Three repairs to gradient descent, which together train nearly every large model.

In a narrow valley, descent zigzags across and creeps along: momentum adds up past gradients, so
that the zigzags cancel and the creeping builds up. Weights that nothing holds back grow: decay
shrinks them. One freak batch can undo hours of training: clipping limits the harm.

As in `optimisers.py`, update in place with `compute.map`, and pass settings, which may be 0-D
tensors, as operands. Use no NumPy, and read no tensor's value in Python, as `item()` or `if` would.
"""

from collections.abc import Sequence

from module2_tensors.given import compute
from module2_tensors.given.compute import Operand
from module2_tensors.given.tensor import Tensor


def speed_up(velocity: float, grad: float, momentum: float) -> float:
    """Return the velocity after one step: `momentum` times what it was, plus the gradient.

    >>> speed_up(10.0, 1.0, 0.5)
    6.0
    """
    raise NotImplementedError("speed_up")


def momentum_direction(velocity: Tensor, grad: Tensor, momentum: Operand, nesterov: bool) -> Tensor:
    """Update `velocity` in place, and return the direction to descend in, in place of `grad`.

    That is the new velocity itself. With `nesterov`, look ahead: it is what the velocity would be
    after one more step with this same gradient, though the velocity does not take that step.

    >>> from module2_tensors.given.creation import tensor
    >>> velocity = tensor(10.0)
    >>> momentum_direction(velocity, tensor(1.0), 0.5, nesterov=True).item(), velocity.item()
    (4.0, 6.0)
    """
    raise NotImplementedError("momentum_direction")


def decayed(weight: float, lr: float, weight_decay: float) -> float:
    """Return a weight that has lost the fraction `lr * weight_decay` of itself.

    AdamW maps this over the weights, and then takes Adam's step. Adding the decay to the gradient
    instead, as Adam does, would let Adam scale it away wherever gradients are large.

    >>> decayed(8.0, 0.5, 0.25)
    7.0
    """
    raise NotImplementedError("decayed")


def clipped(grad: float, norm: float, max_norm: float) -> float:
    """Return `grad` times max_norm / (norm + 1e-6), unless that factor is above 1.

    A norm of NaN gives NaN. Python's `min` would hide it, if its arguments were in the wrong order.

    >>> clipped(3.0, 0.5, 1.0), round(clipped(3.0, 6.0, 1.0), 4)
    (3.0, 0.5)
    """
    raise NotImplementedError("clipped")


def clip_gradients(grads: Sequence[Tensor], max_norm: float) -> Tensor:
    """Shorten the gradients in place, and return the norm that they had, as a 0-D tensor.

    Treat them all as one long vector, whose norm is the root of the sum of all the squares.
    Clipping each tensor by its own norm would change the direction. There is at least one.

    >>> from module2_tensors.given.creation import tensor
    >>> grads = [tensor([3.0]), tensor([[4.0]])]
    >>> clip_gradients(grads, 1.0).item(), round(grads[0].item(), 4)
    (5.0, 0.6)
    """
    raise NotImplementedError("clip_gradients")
