"""The norms, which differ in what they average together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from module0_operators.given.dtypes import FLOAT_BITS
from module2_tensors.given.creation import ones, tensor, zeros
from module2_tensors.given.precision import autocast_to_float32_on_gpus, widened
from module2_tensors.given.tensor import Tensor
from module4_nn import norms
from module4_nn.given import plainly
from module4_nn.given.checks import require, shaped
from module4_nn.given.module import Learner, Parameter
from module4_nn.given.starting import refill

RUNNING = "running_mean", "running_var", "num_batches_tracked"


def _rescaled(y: Tensor, weight: Tensor | None, bias: Tensor | None, input: Tensor) -> Tensor:
    """A norm of halves is worked out in float32, and rounded only here."""
    out = norms.rescale(y, weight, bias)
    return out.to(input.dtype) if input.dtype.is_half else out


def _over_last(x: Tensor, count: int, eps: float) -> Tensor:
    return plainly.standardise(norms.layer_norm(x, count, eps), x, range(-count, 0), eps)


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
    return _rescaled(_over_last(widened(input), len(shape), eps), weight, bias, input)


def rms_norm(
    input: Tensor, normalized_shape: Sequence[int], weight: Tensor | None = None,
    eps: float | None = None,
) -> Tensor:  # fmt: skip
    """Divide each example by the root of its mean square over its last axes, and rescale it."""
    shape, x = tuple(normalized_shape), widened(input)
    fault = f"rms_norm: the last axes of {input.shape} must be {shape}"
    require(input.shape[-len(shape) :] == shape, fault)
    shaped("rms_norm", shape, weight=weight)
    eps = 2.0 ** -FLOAT_BITS[x.dtype][1] if eps is None else eps
    y = x * ((x * x).mean(range(-len(shape), 0), keepdim=True) + eps).rsqrt()
    return _rescaled(y, weight, None, input)


def _by_channel(y: Tensor, weight: Tensor | None, bias: Tensor | None, input: Tensor) -> Tensor:
    column = (input.size(1),) + (1,) * (input.ndim - 2)
    weight, bias = (x if x is None else x.reshape(column) for x in (weight, bias))
    return _rescaled(y, weight, bias, input)


def group_norm(
    input: Tensor, num_groups: int, weight: Tensor | None = None, bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:  # fmt: skip
    """Standardise each group of channels in each example, and rescale each channel."""
    name, channels = f"group_norm of shape {input.shape}", input.size(1)
    require(num_groups > 0 and channels % num_groups == 0, f"{name}: {num_groups=} must divide it")
    shaped(name, (channels,), weight=weight, bias=bias)
    groups = widened(input).unflatten(1, (num_groups, channels // num_groups))
    y = _over_last(groups, input.ndim - 1, eps).flatten(1, 2)
    return _by_channel(y, weight, bias, input)


def instance_norm(
    input: Tensor, running_mean: Tensor | None = None, running_var: Tensor | None = None,
    weight: Tensor | None = None, bias: Tensor | None = None, use_input_stats: bool = True,
    momentum: float = 0.1, eps: float = 1e-5,
) -> Tensor:  # fmt: skip
    """Standardise each channel of each example: by itself, or else by the averages."""
    if not use_input_stats:
        return batch_norm(input, running_mean, running_var, weight, bias, False, momentum, eps)
    x, within = widened(input).detach(), range(2, input.ndim)
    require(math.prod(x.shape[2:]) > 1, f"instance_norm: shape {x.shape} has too few to average")
    if running_mean is not None and running_var is not None:
        running_mean.lerp_(x.mean(within).mean(0), momentum)
        running_var.lerp_(x.var(within).mean(0), momentum)
    return group_norm(input, input.size(1), weight, bias, eps)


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
    x, axes = widened(input), (0, *range(2, input.ndim))
    if running_mean is None or running_var is None:
        require(training, f"{name}: running_mean and running_var are needed unless training")
        y, _, _ = norms.standardise(x, axes, eps)
    else:
        y = norms.batch_norm(x, running_mean, running_var, training, momentum, eps)
    return _by_channel(plainly.standardise(y, x, axes, eps) if training else y, weight, bias, input)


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


class BatchNorm3d(_BatchNorm):
    """Standardises each channel over a batch of volumes, and rescales it."""

    _ndims = (5,)


@dataclass(eq=False, repr=False)
class _InstanceNorm(_BatchNorm):
    affine: bool = False
    track_running_stats: bool = False

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        if input.ndim == self._ndims[0]:
            return self.forward(input.unsqueeze(0))[0]
        mean, var, _ = (getattr(self, name) for name in RUNNING)
        by_itself, momentum = self.training or mean is None, self.momentum or 0.0
        return instance_norm(
            input, mean, var, self.weight, self.bias, by_itself, momentum, self.eps
        )


class InstanceNorm1d(_InstanceNorm):
    """Standardises each channel of each sequence."""

    _ndims = 2, 3


class InstanceNorm2d(_InstanceNorm):
    """Standardises each channel of each image."""

    _ndims = 3, 4


@dataclass(eq=False, repr=False)
class GroupNorm(Learner, function=group_norm):
    """Standardises each group of channels in each example, and rescales each channel."""

    num_groups: int
    num_channels: int
    eps: float = 1e-5
    affine: bool = True

    def _build(self) -> None:
        groups, channels = self.num_groups, self.num_channels
        require(
            groups > 0 and channels % groups == 0, f"GroupNorm: {groups} must divide {channels}"
        )
        self.weight = Parameter(ones(channels)) if self.affine else None
        self.bias = Parameter(zeros(channels)) if self.affine else None

    def reset_parameters(self) -> None:
        refill(1, self.weight)
        refill(0, self.bias)


@dataclass(eq=False, repr=False)
class RMSNorm(Learner, function=rms_norm):
    """Divides each example by the root of its mean square, and rescales it."""

    normalized_shape: Any
    eps: float | None = None
    elementwise_affine: bool = True

    def _build(self) -> None:
        given = self.normalized_shape
        self.normalized_shape = shape = tuple(given) if isinstance(given, Sequence) else (given,)
        self.weight = Parameter(ones(shape)) if self.elementwise_affine else None

    def reset_parameters(self) -> None:
        refill(1, self.weight)
