"""Layer norm and batch norm as layers."""

from typing import Any

from module2_tensors.given.creation import ones, tensor, zeros
from module2_tensors.given.errors import ShapeError
from module2_tensors.given.shapes import as_shape
from module2_tensors.given.tensor import Tensor
from module4_nn.given.functional.norms import batch_norm, layer_norm
from module4_nn.given.module import Module, Parameter

__all__ = ["BatchNorm1d", "BatchNorm2d", "LayerNorm"]


class LayerNorm(Module):
    def __init__(
        self, normalized_shape: Any, eps: float = 1e-5, elementwise_affine: bool = True,
        bias: bool = True, device: Any = None, dtype: Any = None,
    ) -> None:  # fmt: skip
        super().__init__()
        shape = as_shape([normalized_shape])
        self.normalized_shape, self.eps, self.elementwise_affine = shape, eps, elementwise_affine
        self.weight = Parameter(ones(shape)) if elementwise_affine else None
        self.bias = Parameter(zeros(shape)) if elementwise_affine and bias else None
        self.to(device, dtype)

    def forward(self, input: Tensor) -> Tensor:
        return layer_norm(input, self.normalized_shape, self.weight, self.bias, self.eps)


class _BatchNorm(Module):
    """A momentum of None weighs all batches alike. With no running averages, eval() is ignored."""

    _ndims: tuple[int, ...]
    running_mean: Tensor | None
    running_var: Tensor | None
    num_batches_tracked: Tensor | None

    def __init__(
        self, num_features: int, eps: float = 1e-5, momentum: float | None = 0.1,
        affine: bool = True, track_running_stats: bool = True, device: Any = None,
        dtype: Any = None,
    ) -> None:  # fmt: skip
        super().__init__()
        self.num_features, self.eps, self.momentum = num_features, eps, momentum
        self.affine, self.track_running_stats = affine, track_running_stats
        self.weight = Parameter(ones(num_features)) if affine else None
        self.bias = Parameter(zeros(num_features)) if affine else None
        buffers = {"running_mean": zeros(num_features), "running_var": ones(num_features)}
        for name, start in (buffers | {"num_batches_tracked": tensor(0)}).items():
            self.register_buffer(name, start if track_running_stats else None)
        self.to(device, dtype)

    def forward(self, input: Tensor) -> Tensor:
        if input.ndim not in self._ndims:
            wanted = " or ".join(map(str, self._ndims))
            raise ShapeError(f"{type(self).__name__}: shape {input.shape} must have {wanted} axes")
        momentum: Any = self.momentum
        if self.training and self.num_batches_tracked is not None:
            batches = self.num_batches_tracked.add_(1)
            momentum = 1 / batches.to(input.dtype) if momentum is None else momentum
        tensors = self.running_mean, self.running_var, self.weight, self.bias
        training = self.training or not self.track_running_stats
        return batch_norm(input, *tensors, training, momentum, self.eps)


class BatchNorm1d(_BatchNorm):
    _ndims = 2, 3


class BatchNorm2d(_BatchNorm):
    _ndims = (4,)
