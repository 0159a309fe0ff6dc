"""`nn.utils`: limits on gradients."""

from typing import Any

from module2_tensors.given.creation import zeros
from module2_tensors.given.tensor import Tensor
from module4_nn.given import checks
from module4_nn.momentum import clip_gradients


def clip_grad_norm_(parameters: Any, max_norm: float, norm_type: float = 2.0) -> Tensor:
    """Clip the gradients of one tensor or of many, and return the norm that they had."""
    checks.among("clip_grad_norm_: norm_type", norm_type, [2])
    listed = [parameters] if isinstance(parameters, Tensor) else parameters
    grads = [p.grad for p in listed if p.grad is not None]
    return clip_gradients(grads, max_norm) if grads else zeros(())
