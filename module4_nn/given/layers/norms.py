"""Layer norm and batch norm."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from module2_tensors.given.creation import ones, tensor, zeros
from module2_tensors.given.precision import autocast_to_float32_on_gpus, widened
from module2_tensors.given.tensor import Tensor
from module4_nn import norms
from module4_nn.given.checks import require, shaped
from module4_nn.given.module import Learner, Parameter
from module4_nn.given.starting import refill

RUNNING = "running_mean", "running_var", "num_batches_tracked"


def _rescaled(y: Tensor, weight: Tensor | None, bias: Tensor | None, input: Tensor) -> Tensor:
    """A norm of halves is worked out in float32, and rounded only here."""
    out = norms.rescale(y, weight, bias)
    return out.to(input.dtype) if input.dtype.is_half else out


@autocast_to_float32_on_gpus
def layer_norm(
    input: Tensor, normalized_shape: Sequence[int], weight: Tensor | None = None,
    bias: Tensor | None = None, eps: float = 1e-5,
) -> Tensor:  # fmt: skip
    """Standardise each example over its last axes, and rescale it."""
    shape = tuple(normalized_shape)
    fault = f"layer_norm: the last axes of {input.shape} must be {shape}"
    require(input.shape[-len(shape) :] == shape, fault)
    shaped("layer_norm", shape, weight=weight, bias=bias)
    return _rescaled(norms.layer_norm(widened(input), len(shape), eps), weight, bias, input)


@dataclass(eq=False, repr=False)
class LayerNorm(Learner, function=layer_norm):
    """Standardises each example over its last axes, and rescales it."""

    normalized_shape: Any
    eps: float = 1e-5
    elementwise_affine: bool = True
    bias: Any = True

    def _build(self) -> None:
        given = self.normalized_shape
        self.normalized_shape = shape = tuple(given) if isinstance(given, Sequence) else (given,)
        self.weight = Parameter(ones(shape)) if self.elementwise_affine else None
        self.bias = Parameter(zeros(shape)) if self.elementwise_affine and self.bias else None

    def reset_parameters(self) -> None:
        refill(1, self.weight)
        refill(0, self.bias)


def batch_norm(
    input: Tensor, running_mean: Tensor | None, running_var: Tensor | None,
    weight: Tensor | None = None, bias: Tensor | None = None, training: bool = False,
    momentum: Any = 0.1, eps: float = 1e-5,
) -> Tensor:  # fmt: skip
    """Standardise each channel: by this batch if `training`, and else by the averages."""
    name, channels = f"batch_norm of shape {input.shape}", input.size(1)
    shaped(name, (channels,), mean=running_mean, variance=running_var, weight=weight, bias=bias)
    require(not training or input.numel() > channels, f"{name}: too few to train on; call eval()")
    require((running_mean is None) == (running_var is None), f"{name}: give both averages or none")
    if running_mean is None or running_var is None:
        require(training, f"{name}: running_mean and running_var are needed unless training")
        y, _, _ = norms.standardise(widened(input), (0, *range(2, input.ndim)), eps)
    else:
        y = norms.batch_norm(widened(input), running_mean, running_var, training, momentum, eps)
    column = (-1,) + (1,) * (input.ndim - 2)
    weight, bias = (x if x is None else x.reshape(column) for x in (weight, bias))
    return _rescaled(y, weight, bias, input)


@dataclass(eq=False, repr=False)
class _BatchNorm(Learner):
    """A momentum of None weighs all batches alike. With no running averages, eval() is ignored."""

    _ndims: ClassVar[tuple[int, ...]]
    num_features: int
    eps: float = 1e-5
    momentum: Any = 0.1
    affine: bool = True
    track_running_stats: bool = True

    def _build(self) -> None:
        self.weight = Parameter(ones(self.num_features)) if self.affine else None
        self.bias = Parameter(zeros(self.num_features)) if self.affine else None
        starts = zeros(self.num_features), ones(self.num_features), tensor(0)
        for name, start in zip(RUNNING, starts):
            self.register_buffer(name, start if self.track_running_stats else None)

    def reset_running_stats(self) -> None:
        if self.track_running_stats:
            mean, var, batches = (getattr(self, name) for name in RUNNING)
            refill(1, var)
            refill(0, mean, batches)

    def reset_parameters(self) -> None:
        self.reset_running_stats()
        refill(1, self.weight)
        refill(0, self.bias)

    def _check_input_dim(self, input: Tensor) -> None:
        wanted = f"{' or '.join(map(str, self._ndims))} axes"
        require(input.ndim in self._ndims, f"{type(self).__name__}: {input.shape} needs {wanted}")

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        mean, var, batches = (getattr(self, name) for name in RUNNING)
        momentum, training = self.momentum, self.training or (mean is None and var is None)
        if self.training and not self.track_running_stats:
            mean = var = None  # Any that it has are left alone, and still serve for eval().
        elif self.training and batches is not None:
            batches.add_(1)
            momentum = 1 / batches.to(input.dtype.arithmetic) if momentum is None else momentum
        return batch_norm(input, mean, var, self.weight, self.bias, training, momentum, self.eps)


class BatchNorm1d(_BatchNorm):
    """Standardises each channel over a batch of vectors or sequences, and rescales it."""

    _ndims = 2, 3


class BatchNorm2d(_BatchNorm):
    """Standardises each channel over a batch of images, and rescales it."""

    _ndims = (4,)
