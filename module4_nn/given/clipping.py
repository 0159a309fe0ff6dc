"""`nn.utils`: limits on gradients."""

from collections.abc import Iterable

from module2_tensors.given.creation import zeros
from module2_tensors.given.tensor import Tensor
from module4_nn.momentum import clip_gradients

__all__ = ["clip_grad_norm_"]


def _gradients(parameters: Tensor | Iterable[Tensor]) -> list[Tensor]:
    listed = [parameters] if isinstance(parameters, Tensor) else parameters
    return [p.grad for p in listed if p.grad is not None]


def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor], max_norm: float, norm_type: float = 2.0
) -> Tensor:
    if norm_type != 2:
        raise ValueError(f"clip_grad_norm_: norm_type={norm_type} is not supported, only 2")
    grads = _gradients(parameters)
    return clip_gradients(grads, max_norm) if grads else zeros(())
