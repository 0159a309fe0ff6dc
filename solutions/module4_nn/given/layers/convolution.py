"""Convolution and pooling. Each is written once, for any number of axes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from module2_tensors.contraction_gradients import contract
from module2_tensors.given import compute, creation
from module2_tensors.given.errors import DTypeError
from module2_tensors.given.precision import autocast_to_half, in_float32, widened
from module2_tensors.given.tensor import Tensor
from module4_nn import convolution, pooling
from module4_nn.given.checks import Sizes, among, channels_in_groups, per_axis, require, shaped
from module4_nn.given.dilation import dilated, reach_of
from module4_nn.given.layers.padding import MODES, pad
from module4_nn.given.module import Layer, Learner, Parameter
from module4_nn.given.starting import redraw


def _check_fit(name: str, x: Tensor, window: Sequence[int], padding: Sequence[int]) -> None:
    axes = len(window)
    require(x.ndim - axes in (1, 2), f"{name}: {x.shape} must be [batch,] channels and {axes} more")
    fits = all(0 < w <= n + 2 * p for w, n, p in zip(window, x.shape[-axes:], padding))
    require(fits, f"{name}: a window of {tuple(window)} does not fit {x.shape} with {padding=}")


def _ends_for_same(weight: Tensor, gaps: Sequence[int]) -> list[int]:
    lost = [(size - 1) * gap for size, gap in zip(weight.shape[2:], gaps)]
    return [end for both in reversed(lost) for end in (both // 2, both - both // 2)]


@autocast_to_half
def _convolve(
    axes: int, input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: Sizes = 1,
    padding: Sizes | str = 0, dilation: Sizes = 1, groups: int = 1,
) -> Tensor:  # fmt: skip
    name, x = f"conv{axes}d", input if input.ndim == axes + 2 else input.unsqueeze(0)
    steps, gaps = (
        per_axis(f"{name}: stride", stride, axes),
        per_axis(f"{name}: dilation", dilation, axes),
    )
    fits = weight.ndim == axes + 2 and groups > 0 and len(weight) % groups == 0
    require(fits, f"{name}: a weight of shape {weight.shape} does not suit {groups=}")
    shaped(name, weight.shape[:1], bias=bias)
    reach = reach_of(weight.shape[2:], gaps)
    if isinstance(padding, str):
        among(f"{name}: padding", padding, ["valid", "same"])
        require(padding == "valid" or max(steps) == 1, f"{name}: padding 'same' needs stride 1")
        x, padding = pad(x, _ends_for_same(weight, gaps)) if padding == "same" else x, 0
    borders, channels = per_axis(f"{name}: padding", padding, axes, 0), weight.shape[1] * groups
    _check_fit(name, x if x.ndim == axes + 2 else input, reach, borders)
    require(x.shape[1] == channels, f"{name}: expected {channels} channels in {input.shape}")

    if groups == 1 and max(gaps) == 1 and axes < 3:
        plain = convolution.conv1d if axes == 1 else convolution.conv2d
        out = plain(x, weight, bias, steps, borders)
    else:  # Dilation is a slice of each window, and the groups are one more batch axis, g.
        x = convolution.padded(x, borders).unflatten(1, (groups, weight.shape[1]))
        patches = dilated(x, weight.shape[2:], steps, gaps)
        kernels, where, within = weight.unflatten(0, (groups, -1)), "dhw"[:axes], "ijk"[:axes]
        out = contract(patches, f"bgc{where}{within}", kernels, f"goc{within}", f"bgo{where}")
        out = out.flatten(1, 2)
        out = out if bias is None else out + bias.reshape(len(bias), *[1] * axes)
    return out if input.ndim == axes + 2 else out[0]


class _Windows(NamedTuple):
    """Where a pool looks. `spare` is the padding that `ceil_mode` adds at each far end."""

    size: tuple[int, ...]
    steps: tuple[int, ...]
    borders: tuple[int, ...]
    gaps: tuple[int, ...]
    spare: list[int]

    def of(self, x: Tensor, border: float, beyond: float) -> Tensor:
        x = convolution.padded(x, self.borders, border)
        if any(self.spare):
            x = pad(x, [end for n in reversed(self.spare) for end in (0, n)], value=beyond)
        return dilated(x, self.size, self.steps, self.gaps)


def _windows(
    name: str, axes: int, x: Tensor, kernel_size: Sizes, stride: Any, padding: Sizes,
    dilation: Sizes, ceil_mode: bool,
) -> _Windows:  # fmt: skip
    size, gaps = per_axis(f"{name}: kernel_size", kernel_size, axes), per_axis(name, dilation, axes)
    steps = size if stride in (None, (), []) else per_axis(f"{name}: stride", stride, axes)
    borders = per_axis(f"{name}: padding", padding, axes, least=0)
    reach = reach_of(size, gaps)
    is_thin = all(2 * border <= length for border, length in zip(borders, reach))
    require(is_thin, f"{name}: padding {borders} must be at most half of the window {size}")
    spare = []
    for length, window, step, border in zip(x.shape[-axes:], reach, steps, borders):
        more = -(length + 2 * border - window) % step
        starts_inside = length + 2 * border + more - window < length + border
        spare.append(more if ceil_mode and starts_inside else 0)
    _check_fit(name, x, [max(1, window - more) for window, more in zip(reach, spare)], borders)
    return _Windows(size, steps, borders, gaps, spare)


def _max_pool(
    axes: int, input: Tensor, kernel_size: Sizes, stride: Any = None, padding: Sizes = 0,
    dilation: Sizes = 1, ceil_mode: bool = False, return_indices: bool = False,
) -> Any:  # fmt: skip
    at = _windows(
        f"max_pool{axes}d", axes, input, kernel_size, stride, padding, dilation, ceil_mode
    )
    x = widened(input) if input.is_floating_point() else input.double()
    if max(at.gaps) == 1 and not any(at.spare) and not return_indices:
        return pooling.max_pool(x, at.size, at.steps, at.borders).to(input.dtype)
    values, first = at.of(x, -math.inf, -math.inf).flatten(-axes).max(-1)
    if not return_indices:
        return values.to(input.dtype)
    places = at.of(compute.counting(x.shape[-axes:], x.device).clone(), 0, 0).flatten(-axes)
    chosen = places.expand(*first.shape, -1).gather(-1, first.unsqueeze(-1))
    return values.to(input.dtype), chosen.squeeze(-1)


@in_float32
def _average_pool(
    axes: int, input: Tensor, kernel_size: Sizes, stride: Any = None, padding: Sizes = 0,
    ceil_mode: bool = False, count_include_pad: bool = True, divisor_override: int | None = None,
) -> Tensor:  # fmt: skip
    at = _windows(f"avg_pool{axes}d", axes, input, kernel_size, stride, padding, 1, ceil_mode)
    if not input.is_floating_point():
        raise DTypeError(f"avg_pool{axes}d: the tensor is {input.dtype}; convert it with .float()")
    if count_include_pad and not (any(at.spare) or divisor_override):
        return pooling.average_pool(input, at.size, at.steps, at.borders)
    within = range(-axes, 0)
    counts = at.of(input.new_ones(input.shape[-axes:]), count_include_pad, 0).sum(within)
    return at.of(input, 0, 0).sum(within) / (divisor_override or counts)


def conv1d(
    input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: Sizes = 1,
    padding: Sizes | str = 0, dilation: Sizes = 1, groups: int = 1,
) -> Tensor:  # fmt: skip
    """Slide filters (outputs, inputs, length) over sequences (batch, inputs, length)."""
    return _convolve(1, input, weight, bias, stride, padding, dilation, groups)


def conv2d(
    input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: Sizes = 1,
    padding: Sizes | str = 0, dilation: Sizes = 1, groups: int = 1,
) -> Tensor:  # fmt: skip
    """Slide filters (outputs, inputs, height, width) over images (batch, inputs, height, width)."""
    return _convolve(2, input, weight, bias, stride, padding, dilation, groups)


def conv3d(
    input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: Sizes = 1,
    padding: Sizes | str = 0, dilation: Sizes = 1, groups: int = 1,
) -> Tensor:  # fmt: skip
    """Slide filters over volumes (batch, inputs, depth, height, width)."""
    return _convolve(3, input, weight, bias, stride, padding, dilation, groups)


def max_pool1d(
    input: Tensor, kernel_size: Sizes, stride: Sizes | None = None, padding: Sizes = 0,
    dilation: Sizes = 1, ceil_mode: bool = False, return_indices: bool = False,
) -> Any:  # fmt: skip
    """Return the largest value in each window of a sequence."""
    return _max_pool(1, input, kernel_size, stride, padding, dilation, ceil_mode, return_indices)


def max_pool2d(
    input: Tensor, kernel_size: Sizes, stride: Sizes | None = None, padding: Sizes = 0,
    dilation: Sizes = 1, ceil_mode: bool = False, return_indices: bool = False,
) -> Any:  # fmt: skip
    """Return the largest value in each window of an image."""
    return _max_pool(2, input, kernel_size, stride, padding, dilation, ceil_mode, return_indices)


def max_pool3d(
    input: Tensor, kernel_size: Sizes, stride: Sizes | None = None, padding: Sizes = 0,
    dilation: Sizes = 1, ceil_mode: bool = False, return_indices: bool = False,
) -> Any:  # fmt: skip
    """Return the largest value in each window of a volume."""
    return _max_pool(3, input, kernel_size, stride, padding, dilation, ceil_mode, return_indices)


def avg_pool1d(
    input: Tensor, kernel_size: Sizes, stride: Sizes | None = None, padding: Sizes = 0,
    ceil_mode: bool = False, count_include_pad: bool = True,
) -> Tensor:  # fmt: skip
    """Return the mean of each window of a sequence."""
    counting = ceil_mode, count_include_pad
    return _average_pool(1, input, kernel_size, stride, padding, *counting)


def avg_pool2d(
    input: Tensor, kernel_size: Sizes, stride: Sizes | None = None, padding: Sizes = 0,
    ceil_mode: bool = False, count_include_pad: bool = True, divisor_override: int | None = None,
) -> Tensor:  # fmt: skip
    """Return the mean of each window of an image."""
    counting = ceil_mode, count_include_pad, divisor_override
    return _average_pool(2, input, kernel_size, stride, padding, *counting)


@dataclass(eq=False, repr=False)
class _Convolution(Learner):
    _axes: ClassVar[int]
    in_channels: int
    out_channels: int
    kernel_size: Sizes
    stride: Sizes = 1
    padding: Sizes | str = 0
    dilation: Sizes = 1
    groups: int = 1
    bias: Any = True
    padding_mode: str = "zeros"

    def _build(self) -> None:
        name, counts = type(self).__name__, (self.in_channels, self.out_channels, self.groups)
        inputs, outputs, groups = channels_in_groups(name, *counts)
        among(f"{name}: padding_mode", self.padding_mode, ["zeros", *MODES[1:]])
        self.kernel_size = per_axis(f"{name}: kernel_size", self.kernel_size, self._axes)
        self.stride = per_axis(f"{name}: stride", self.stride, self._axes)
        self.dilation = per_axis(f"{name}: dilation", self.dilation, self._axes)
        if not isinstance(self.padding, str):
            self.padding = per_axis(f"{name}: padding", self.padding, self._axes, least=0)
        self.weight = Parameter(creation.empty(outputs, inputs // groups, *self.kernel_size))
        self.bias = Parameter(creation.empty(outputs)) if self.bias else None

    def reset_parameters(self) -> None:
        redraw(math.prod(self.weight.shape[1:]), self.weight, self.bias)

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        padding: Any = self.padding
        if self.padding_mode != "zeros" and padding != "valid":
            if padding == "same":
                ends = _ends_for_same(weight, per_axis("dilation", self.dilation, self._axes))
            else:
                ends = [end for border in reversed(padding) for end in (border, border)]
            input, padding = pad(input, ends, self.padding_mode), 0
        settings = self.stride, padding, self.dilation, self.groups
        return _convolve(self._axes, input, weight, bias, *settings)

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight, self.bias)


class Conv1d(_Convolution):
    """Slides learned filters over sequences."""

    _axes = 1


class Conv2d(_Convolution):
    """Slides learned filters over images."""

    _axes = 2


class Conv3d(_Convolution):
    """Slides learned filters over volumes."""

    _axes = 3


class _Pool(Layer):
    def __init__(self, kernel_size: Sizes, stride: Any = None, *args: Any, **options: Any) -> None:
        super().__init__(kernel_size, kernel_size if stride is None else stride, *args, **options)


class _MaxPool(_Pool):
    def __init__(
        self, kernel_size: Sizes, stride: Any = None, padding: Sizes = 0, dilation: Sizes = 1,
        return_indices: bool = False, ceil_mode: bool = False,
    ) -> None:  # fmt: skip
        super().__init__(kernel_size, stride, padding, dilation, ceil_mode, return_indices)


class MaxPool1d(_MaxPool, function=max_pool1d):
    """The largest value in each window of a sequence."""


class MaxPool2d(_MaxPool, function=max_pool2d):
    """The largest value in each window of an image."""


class MaxPool3d(_MaxPool, function=max_pool3d):
    """The largest value in each window of a volume."""


class AvgPool1d(_Pool, function=avg_pool1d):
    """The mean of each window of a sequence."""


class AvgPool2d(_Pool, function=avg_pool2d):
    """The mean of each window of an image."""
