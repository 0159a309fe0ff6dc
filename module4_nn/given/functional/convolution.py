"""Convolution, pooling and padding, with PyTorch's arguments."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial

from module2_tensors.contraction_gradients import contract
from module2_tensors.given.creation import full
from module2_tensors.given.errors import ShapeError
from module2_tensors.given.joining import cat
from module2_tensors.given.tensor import Tensor
from module2_tensors.views import replaced
from module4_nn import convolution, pooling

__all__ = [
    "adaptive_avg_pool1d", "adaptive_avg_pool2d", "avg_pool1d", "avg_pool2d", "conv1d", "conv2d",
    "max_pool1d", "max_pool2d", "pad",
]  # fmt: skip

Sizes = int | Sequence[int]


def per_axis(operation: str, name: str, sizes: Sizes, axes: int, least: int = 1) -> tuple[int, ...]:
    """Return one size for each axis, given either those or one for all."""
    given = tuple(map(operator.index, sizes if isinstance(sizes, Sequence) else [sizes]))
    if len(given) not in (1, axes) or min(given) < least:
        wanted = f"one number, or one for each of {axes} axes, of {least} or more"
        raise ShapeError(f"{operation}: {name} must be {wanted}, not {sizes}")
    return given * (axes // len(given))


def _check_fit(operation: str, x: Tensor, window: Sequence[int], padding: Sequence[int]) -> None:
    axes = len(window)
    if x.ndim - axes not in (1, 2):
        expected = f"a batch axis (optional), a channel axis and {axes} more"
        raise ShapeError(f"{operation}: the input needs {expected}, but has shape {x.shape}")
    if not all(0 < w <= n + 2 * p for w, n, p in zip(window, x.shape[-axes:], padding)):
        fault = f"a window of {tuple(window)} does not fit shape {x.shape} with padding {padding}"
        raise ShapeError(f"{operation}: {fault}")


def pad(
    input: Tensor, pad: Sequence[int], mode: str = "constant", value: float | None = None
) -> Tensor:
    """Extend both ends of the last axis, then of the one before... A negative width trims."""
    if mode != "constant":
        raise NotImplementedError(f"pad: mode {mode!r} is not supported, only 'constant'")
    if len(pad) % 2 or len(pad) > 2 * input.ndim:
        raise ShapeError(f"pad: {tuple(pad)} must be a pair for each last axis of {input.shape}")
    x = input
    for axis, before, after in zip(reversed(range(x.ndim)), pad[::2], pad[1::2]):
        shape = replaced(x.shape, axis, before + x.shape[axis] + after)
        if (length := x.shape[axis] + min(before, 0) + min(after, 0)) < 0:
            raise ShapeError(f"pad: {tuple(pad)} trims more than there is of shape {input.shape}")
        kept = x.narrow(axis, max(-before, 0), length)
        x = full(shape, value or 0, dtype=x.dtype, device=x.device)
        x.narrow(axis, max(before, 0), length).copy_(kept)
    return x


def _convolve(
    axes: int, input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: Sizes = 1,
    padding: Sizes | str = 0, dilation: Sizes = 1, groups: int = 1,
) -> Tensor:  # fmt: skip
    name, x = f"conv{axes}d", input
    steps, gaps = per_axis(name, "stride", stride, axes), per_axis(name, "dilation", dilation, axes)
    if weight.ndim != axes + 2 or groups < 1 or len(weight) % groups:
        raise ShapeError(f"{name}: a weight of shape {weight.shape} does not suit groups={groups}")
    reach = [(size - 1) * gap + 1 for size, gap in zip(weight.shape[2:], gaps)]
    if isinstance(padding, str):
        if padding != "valid" and (padding != "same" or max(steps) > 1):
            raise ShapeError(f"{name}: padding {padding!r} must be 'valid' or, at stride 1, 'same'")
        ends = [end for size in reversed(reach) for end in ((size - 1) // 2, size // 2)]
        x, padding = pad(x, ends) if padding == "same" else x, 0
    borders = per_axis(name, "padding", padding, axes, least=0)
    _check_fit(name, x, reach, borders)
    if x.shape[-axes - 1] != weight.shape[1] * groups:
        channels = f"{weight.shape[1] * groups} channels, but its shape is {input.shape}"
        raise ShapeError(f"{name}: a weight of shape {weight.shape} needs an input of {channels}")
    if bias is not None and bias.shape != weight.shape[:1]:
        raise ShapeError(f"{name}: a bias of shape {bias.shape} does not suit {weight.shape}")

    x = x if x.ndim == axes + 2 else x.unsqueeze(0)
    if groups == 1 and max(gaps) == 1:
        plain = convolution.conv1d if axes == 1 else convolution.conv2d
        out = plain(x, weight, bias, steps, borders)
    else:  # Dilation is a slice of each window, and the groups are one more batch axis, g.
        x = convolution.padded(x, borders)
        x = x.reshape(len(x), groups, weight.shape[1], *x.shape[2:])
        patches = convolution.windows(x, reach, steps)[..., *(slice(None, None, n) for n in gaps)]
        kernels = weight.reshape(groups, len(weight) // groups, *weight.shape[1:])
        where, within = "hw"[:axes], "ij"[:axes]
        out = contract(patches, f"bgc{where}{within}", kernels, f"goc{within}", f"bgo{where}")
        out = out.flatten(1, 2)
        out = out if bias is None else out + bias.reshape(len(bias), *[1] * axes)
    return out if input.ndim == axes + 2 else out[0]


def _pool(
    name: str, pool: Callable[..., Tensor], axes: int, input: Tensor, kernel_size: Sizes,
    stride: Sizes | None = None, padding: Sizes = 0,
) -> Tensor:  # fmt: skip
    size = per_axis(name, "kernel_size", kernel_size, axes)
    borders = per_axis(name, "padding", padding, axes, least=0)
    if any(2 * border > length for border, length in zip(borders, size)):
        raise ShapeError(f"{name}: padding {borders} must be at most half of the window {size}")
    _check_fit(name, input, size, borders)
    steps = size if stride is None else per_axis(name, "stride", stride, axes)
    return pool(input, size, steps, borders)


def _adapt(axes: int, input: Tensor, output_size: Sizes) -> Tensor:
    """Cut each axis into so many nearly equal parts, which may overlap, and average each part."""
    name, x = f"adaptive_avg_pool{axes}d", input
    _check_fit(name, x, (1,) * axes, (0,) * axes)
    for axis, parts in zip(range(-axes, 0), per_axis(name, "output_size", output_size, axes)):
        size = x.shape[axis]
        spans = [(n * size // parts, math.ceil((n + 1) * size / parts)) for n in range(parts)]
        x = cat([x.narrow(axis, a, b - a).mean(axis, keepdim=True) for a, b in spans], axis)
    return x


conv1d, conv2d = partial(_convolve, 1), partial(_convolve, 2)
max_pool1d = partial(_pool, "max_pool1d", pooling.max_pool, 1)
max_pool2d = partial(_pool, "max_pool2d", pooling.max_pool, 2)
avg_pool1d = partial(_pool, "avg_pool1d", pooling.average_pool, 1)
avg_pool2d = partial(_pool, "avg_pool2d", pooling.average_pool, 2)
adaptive_avg_pool1d, adaptive_avg_pool2d = partial(_adapt, 1), partial(_adapt, 2)
