"""Convolution, pooling and padding. Each is written once, for any number of axes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from module2_tensors.contraction_gradients import contract
from module2_tensors.given import creation, joining
from module2_tensors.given.precision import autocast_to_half, in_float32
from module2_tensors.given.tensor import Tensor
from module4_nn import convolution, pooling
from module4_nn.given.checks import Sizes, among, require, shaped, sizes
from module4_nn.given.module import Fixed, Layer, Learner, Parameter
from module4_nn.given.starting import redraw


def pad(
    input: Tensor, pad: Sequence[int], mode: str = "constant", value: float | None = None
) -> Tensor:
    """Extend both ends of the last axis, then of the one before... A negative width trims."""
    require(mode == "constant", f"pad: mode {mode!r} is not supported, only 'constant'")
    x, fault = input, f"pad: {tuple(pad)} does not suit shape {input.shape}"
    require(len(pad) % 2 == 0 and len(pad) <= 2 * x.ndim, f"{fault}; give a pair for each axis")
    for axis, before, after in zip(reversed(range(x.ndim)), pad[::2], pad[1::2]):
        length = x.shape[axis] + min(before, 0) + min(after, 0)
        require(length >= 0, f"{fault}; it trims more than there is")
        kept = x.narrow(axis, max(-before, 0), length)
        shape = (*x.shape[:axis], before + x.shape[axis] + after, *x.shape[axis + 1 :])
        x = x.new_full(shape, value or 0)
        x.narrow(axis, max(before, 0), length).copy_(kept)
    return x if pad else x.clone()


def _check_fit(name: str, x: Tensor, window: Sequence[int], padding: Sequence[int]) -> None:
    axes = len(window)
    require(x.ndim - axes in (1, 2), f"{name}: {x.shape} must be [batch,] channels and {axes} more")
    fits = all(0 < w <= n + 2 * p for w, n, p in zip(window, x.shape[-axes:], padding))
    require(fits, f"{name}: a window of {tuple(window)} does not fit {x.shape} with {padding=}")


@autocast_to_half
def _convolve(
    axes: int, input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: Sizes = 1,
    padding: Sizes | str = 0, dilation: Sizes = 1, groups: int = 1,
) -> Tensor:  # fmt: skip
    name, x = f"conv{axes}d", input if input.ndim == axes + 2 else input.unsqueeze(0)
    steps, gaps = sizes(f"{name}: stride", stride, axes), sizes(f"{name}: dilation", dilation, axes)
    fits = weight.ndim == axes + 2 and groups > 0 and len(weight) % groups == 0
    require(fits, f"{name}: a weight of shape {weight.shape} does not suit {groups=}")
    shaped(name, weight.shape[:1], bias=bias)
    reach = [(size - 1) * gap + 1 for size, gap in zip(weight.shape[2:], gaps)]
    if isinstance(padding, str):
        among(f"{name}: padding", padding, ["valid", "same"])
        require(padding == "valid" or max(steps) == 1, f"{name}: padding 'same' needs stride 1")
        ends = [end for size in reversed(reach) for end in ((size - 1) // 2, size // 2)]
        x, padding = pad(x, ends) if padding == "same" else x, 0
    borders, channels = sizes(f"{name}: padding", padding, axes, 0), weight.shape[1] * groups
    _check_fit(name, x if x.ndim == axes + 2 else input, reach, borders)
    require(x.shape[1] == channels, f"{name}: expected {channels} channels in {input.shape}")

    if groups == 1 and max(gaps) == 1:
        plain = convolution.conv1d if axes == 1 else convolution.conv2d
        out = plain(x, weight, bias, steps, borders)
    else:  # Dilation is a slice of each window, and the groups are one more batch axis, g.
        x = convolution.padded(x, borders).unflatten(1, (groups, weight.shape[1]))
        patches = convolution.windows(x, reach, steps)[..., *(slice(None, None, n) for n in gaps)]
        kernels, where, within = weight.unflatten(0, (groups, -1)), "hw"[:axes], "ij"[:axes]
        out = contract(patches, f"bgc{where}{within}", kernels, f"goc{within}", f"bgo{where}")
        out = out.flatten(1, 2)
        out = out if bias is None else out + bias.reshape(len(bias), *[1] * axes)
    return out if input.ndim == axes + 2 else out[0]


@in_float32
def _pool(
    pool: Callable[..., Tensor], axes: int, input: Tensor, kernel_size: Sizes,
    stride: Sizes | None = None, padding: Sizes = 0,
) -> Tensor:  # fmt: skip
    name = f"{pool.__name__}{axes}d"
    size = sizes(f"{name}: kernel_size", kernel_size, axes)
    steps = size if stride is None else sizes(f"{name}: stride", stride, axes)
    borders = sizes(f"{name}: padding", padding, axes, least=0)
    is_thin = all(2 * border <= length for border, length in zip(borders, size))
    require(is_thin, f"{name}: padding {borders} must be at most half of the window {size}")
    _check_fit(name, input, size, borders)
    return pool(input, size, steps, borders)


def _adapt(axes: int, input: Tensor, output_size: Sizes) -> Tensor:
    """Cut each axis into so many nearly equal parts, which may overlap, and average each part."""
    name, x = f"adaptive_avg_pool{axes}d", input
    _check_fit(name, x, (1,) * axes, (0,) * axes)
    for axis, parts in zip(range(-axes, 0), sizes(f"{name}: output_size", output_size, axes)):
        size = x.shape[axis]
        spans = [(n * size // parts, math.ceil((n + 1) * size / parts)) for n in range(parts)]
        x = joining.cat([x.narrow(axis, a, b - a).mean(axis, keepdim=True) for a, b in spans], axis)
    return x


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


def max_pool1d(
    input: Tensor, kernel_size: Sizes, stride: Sizes | None = None, padding: Sizes = 0
) -> Tensor:
    """Return the largest value in each window of a sequence."""
    return _pool(pooling.max_pool, 1, input, kernel_size, stride, padding)


def max_pool2d(
    input: Tensor, kernel_size: Sizes, stride: Sizes | None = None, padding: Sizes = 0
) -> Tensor:
    """Return the largest value in each window of an image."""
    return _pool(pooling.max_pool, 2, input, kernel_size, stride, padding)


def avg_pool1d(
    input: Tensor, kernel_size: Sizes, stride: Sizes | None = None, padding: Sizes = 0
) -> Tensor:
    """Return the mean of each window of a sequence."""
    return _pool(pooling.average_pool, 1, input, kernel_size, stride, padding)


def avg_pool2d(
    input: Tensor, kernel_size: Sizes, stride: Sizes | None = None, padding: Sizes = 0
) -> Tensor:
    """Return the mean of each window of an image."""
    return _pool(pooling.average_pool, 2, input, kernel_size, stride, padding)


def adaptive_avg_pool1d(input: Tensor, output_size: Sizes) -> Tensor:
    """Average a sequence of any size down to one size."""
    return _adapt(1, input, output_size)


def adaptive_avg_pool2d(input: Tensor, output_size: Sizes) -> Tensor:
    """Average an image of any size down to one size."""
    return _adapt(2, input, output_size)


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
    padding_mode = Fixed("zeros")

    def _build(self) -> None:
        name, channels = type(self).__name__, (self.in_channels, self.out_channels)
        inputs, outputs, groups = sizes(f"{name}: channels and groups", (*channels, self.groups), 3)
        require(math.gcd(*channels) % groups == 0, f"{name}: {groups=} must divide {channels=}")
        self.kernel_size = sizes(f"{name}: kernel_size", self.kernel_size, self._axes)
        self.stride = sizes(f"{name}: stride", self.stride, self._axes)
        self.dilation = sizes(f"{name}: dilation", self.dilation, self._axes)
        if not isinstance(self.padding, str):
            self.padding = sizes(f"{name}: padding", self.padding, self._axes, least=0)
        self.weight = Parameter(creation.empty(outputs, inputs // groups, *self.kernel_size))
        self.bias = Parameter(creation.empty(outputs)) if self.bias else None

    def reset_parameters(self) -> None:
        redraw(math.prod(self.weight.shape[1:]), self.weight, self.bias)

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        settings = self.stride, self.padding, self.dilation, self.groups
        return _convolve(self._axes, input, weight, bias, *settings)

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight, self.bias)


class Conv1d(_Convolution):
    """Slides learned filters over sequences."""

    _axes = 1


class Conv2d(_Convolution):
    """Slides learned filters over images."""

    _axes = 2


class _Pool(Layer):
    ceil_mode, dilation, return_indices = Fixed(False), Fixed(1), Fixed(False)
    count_include_pad, divisor_override = Fixed(True), Fixed(None)

    def __init__(self, kernel_size: Sizes, stride: Any = None, *args: Any, **options: Any) -> None:
        super().__init__(kernel_size, kernel_size if stride is None else stride, *args, **options)


class MaxPool1d(_Pool, function=max_pool1d):
    """The largest value in each window of a sequence."""


class MaxPool2d(_Pool, function=max_pool2d):
    """The largest value in each window of an image."""


class AvgPool1d(_Pool, function=avg_pool1d):
    """The mean of each window of a sequence."""


class AvgPool2d(_Pool, function=avg_pool2d):
    """The mean of each window of an image."""


class AdaptiveAvgPool1d(Layer, function=adaptive_avg_pool1d):
    """Averages a sequence of any length down to one length."""


class AdaptiveAvgPool2d(Layer, function=adaptive_avg_pool2d):
    """Averages an image of any size down to one size."""
