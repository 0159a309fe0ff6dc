"""Layer norm and batch norm, with PyTorch's arguments."""

from collections.abc import Sequence
from typing import Any

from module2_tensors.given.errors import ShapeError
from module2_tensors.given.tensor import Tensor
from module4_nn import norms

__all__ = ["batch_norm", "layer_norm"]


def layer_norm(
    input: Tensor, normalized_shape: Sequence[int], weight: Tensor | None = None,
    bias: Tensor | None = None, eps: float = 1e-5,
) -> Tensor:  # fmt: skip
    shape = tuple(normalized_shape)
    found = [input.shape[-len(shape) :], *(x.shape for x in (weight, bias) if x is not None)]
    if set(found) != {shape}:
        raise ShapeError(f"layer_norm: the input's last axes and weights, {found}, must be {shape}")
    return norms.rescale(norms.layer_norm(input, len(shape), eps), weight, bias)


def batch_norm(
    input: Tensor, running_mean: Tensor | None, running_var: Tensor | None,
    weight: Tensor | None = None, bias: Tensor | None = None, training: bool = False,
    momentum: Any = 0.1, eps: float = 1e-5,
) -> Tensor:  # fmt: skip
    found = {x.shape for x in (running_mean, running_var, weight, bias) if x is not None}
    if input.ndim < 2 or found - {input.shape[1:2]}:
        raise ShapeError(f"batch_norm: axis 1 of shape {input.shape} must match weights of {found}")
    if training and input.numel() < 2 * input.shape[1]:
        raise ShapeError(f"batch_norm: {input.shape} has too few values to train on; call eval()")
    if running_mean is not None and running_var is not None:
        y = norms.batch_norm(input, running_mean, running_var, training, momentum, eps)
    elif training:
        y, _, _ = norms.standardise(input, (0, *range(2, input.ndim)), eps)
    else:
        raise ShapeError("batch_norm: running_mean and running_var are needed unless training")
    column = (-1,) + (1,) * (input.ndim - 2)
    return norms.rescale(y, *(x if x is None else x.reshape(column) for x in (weight, bias)))
