"""`nn.utils`: limits on gradients, and parameters as one vector."""

from collections.abc import Iterable
from typing import Any

from module0_operators.given.dtypes import widest
from module2_tensors.given import compute
from module2_tensors.given.creation import zeros
from module2_tensors.given.joining import cat, stack
from module2_tensors.given.precision import widened
from module2_tensors.given.tensor import Tensor
from module4_nn.momentum import clip_gradients, clipped


def _gradients(parameters: Any) -> list[Tensor]:
    listed = [parameters] if isinstance(parameters, Tensor) else parameters
    return [p.grad.data for p in listed if p.grad is not None]


def clip_grad_norm_(parameters: Any, max_norm: float, norm_type: float = 2.0) -> Tensor:
    """Clip the gradients of one tensor or of many, and return the norm that they had."""
    if not (grads := _gradients(parameters)):
        return zeros(())
    wide = [widened(grad) for grad in grads]  # The squares of halves would overflow, or vanish.
    if (p := float(norm_type)) == 2:
        norm = clip_gradients(wide, max_norm)
    else:
        norm = stack([grad.norm(p) for grad in wide]).norm(p)
        for grad in wide:
            compute.map(clipped, grad, norm, max_norm, out=grad)
    for grad, shortened in zip(grads, wide):
        if shortened is not grad:
            grad.copy_(shortened)
    return norm.to(widest(*(grad.dtype for grad in grads)))


def clip_grad_value_(parameters: Any, clip_value: float) -> None:
    """Hold each element of each gradient within a bound."""
    for grad in _gradients(parameters):
        grad.clamp_(-clip_value, clip_value)


def parameters_to_vector(parameters: Iterable[Tensor]) -> Tensor:
    """Return a copy of the parameters, end to end."""
    return cat([p.flatten() for p in parameters])


def vector_to_parameters(vec: Tensor, parameters: Iterable[Tensor]) -> None:
    """Let each parameter be its stretch of a vector."""
    start = 0
    for p in parameters:
        p.data, start = vec.data[start : start + p.numel()].view(p.shape), start + p.numel()
