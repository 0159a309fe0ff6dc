"""Images of one size from those of another, one axis at a time."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from module2_tensors.given import compute, joining, lookup
from module2_tensors.given.precision import in_float32
from module2_tensors.given.tensor import Tensor
from module4_nn.given.checks import among, require, sizes
from module4_nn.given.module import Layer

AXES = {"linear": 1, "bilinear": 2, "bicubic": 2, "trilinear": 3}  # The modes that blend.


def _adapt(name: str, axes: int, x: Tensor, output_size: Any, fold: Callable[..., Tensor]) -> Any:
    """Cut each axis into so many nearly equal parts, which may overlap, and fold each part."""
    require(x.ndim - axes in (1, 2), f"{name}: {x.shape} must be [batch,] channels and {axes} more")
    if isinstance(output_size, list | tuple):
        output_size = [old if n is None else n for old, n in zip(x.shape[-axes:], output_size)]
    for axis, parts in zip(range(-axes, 0), sizes(f"{name}: output_size", output_size, axes)):
        size = x.shape[axis]
        spans = [(n * size // parts, math.ceil((n + 1) * size / parts)) for n in range(parts)]
        x = joining.cat([fold(x.narrow(axis, a, b - a), axis, True) for a, b in spans], axis)
    return x


def _largest(x: Tensor, axis: int, keepdim: bool) -> Tensor:
    return x.max(axis, keepdim).values


def adaptive_avg_pool1d(input: Tensor, output_size: Any) -> Tensor:
    """Average a sequence of any size down to one size."""
    return _adapt("adaptive_avg_pool1d", 1, input, output_size, Tensor.mean)


def adaptive_avg_pool2d(input: Tensor, output_size: Any) -> Tensor:
    """Average an image of any size down to one size."""
    return _adapt("adaptive_avg_pool2d", 2, input, output_size, Tensor.mean)


def adaptive_max_pool1d(input: Tensor, output_size: Any) -> Tensor:
    """Keep the largest of each part of a sequence, for so many parts."""
    return _adapt("adaptive_max_pool1d", 1, input, output_size, _largest)


def adaptive_max_pool2d(input: Tensor, output_size: Any) -> Tensor:
    """Keep the largest of each part of an image, for so many parts."""
    return _adapt("adaptive_max_pool2d", 2, input, output_size, _largest)


def _nearest(x: Tensor, axis: int, size: int, scale: float, is_exact: bool) -> Tensor:
    old = x.shape[axis]
    if size % old == 0 and (scale == old / size or (size <= 2 * old and not is_exact)):
        return x.repeat_interleave(size // old, axis)
    middles = compute.counting((size,), x.device).float() + 0.5 * is_exact
    return lookup.take(x, (middles * float(np.float32(scale))).long().clamp(max=old - 1), axis)


def _cubic(distance: Tensor) -> Tensor:
    """The weight of a neighbour so far away, in Keys's curve with PyTorch's slope of -0.75."""
    near = (1.25 * distance - 2.25) * distance * distance + 1
    return near.where(distance <= 1, ((-0.75 * distance + 3.75) * distance - 6) * distance + 3)


def _blended(x: Tensor, axis: int, size: int, scale: float, corners: bool, cubic: bool) -> Tensor:
    old, places = x.shape[axis], compute.counting((size,), x.device).to(x.dtype)
    at = places * ((old - 1) / max(size - 1, 1)) if corners else (places + 0.5) * scale - 0.5
    at = at if cubic else at.clamp(min=0)
    terms = []
    for shift in (-1, 0, 1, 2) if cubic else (0, 1):
        neighbour = at.floor() + shift
        distance = lookup.along((at - neighbour).abs(), axis, x.ndim)
        values = lookup.take(x, neighbour.long().clamp(0, old - 1), axis)
        terms.append(values * (_cubic(distance) if cubic else 1 - distance))
    return sum(terms[1:], terms[0])


@in_float32
def interpolate(
    input: Tensor, size: Any = None, scale_factor: Any = None, mode: str = "nearest",
    align_corners: bool | None = None, recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:  # fmt: skip
    """Resize all the axes after the channels, to a size or by a factor."""
    name, x, old = "interpolate", input, input.shape[2:]
    among(f"{name}: mode", mode, ["nearest", "nearest-exact", "area", *AXES])
    require(
        old and all(old) and AXES.get(mode, len(old)) == len(old), f"{name}: {mode} of {x.shape}"
    )
    require((size is None) != (scale_factor is None), f"{name}: give a size or a scale_factor")
    require(mode in AXES or align_corners is None, f"{name}: {mode} takes no align_corners")
    if antialias:
        raise NotImplementedError(f"{name}: antialias is not supported")
    factors = scale_factor if isinstance(scale_factor, list | tuple) else [scale_factor] * len(old)
    wanted = [math.floor(n * factor) for n, factor in zip(old, factors)] if size is None else size
    new = sizes(f"{name}: size", wanted, len(old))
    if mode == "area":
        return _adapt(name, len(old), x, new, Tensor.mean)
    for axis, (before, after, factor) in enumerate(zip(old, new, factors), 2):
        scale = before / after if factor is None or recompute_scale_factor else 1 / factor
        if mode not in AXES:
            x = _nearest(x, axis, after, scale, mode == "nearest-exact")
        elif before != after or (mode == "bicubic" and old != new):
            x = _blended(x, axis, after, scale, bool(align_corners), mode == "bicubic")
    return x.clone() if x is input else x


def pixel_shuffle(input: Tensor, upscale_factor: int) -> Tensor:
    """Lay each run of `factor**2` channels out as a square of pixels."""
    factor, fault = upscale_factor, f"pixel_shuffle: {upscale_factor=} does not suit {input.shape}"
    require(input.ndim >= 3 and factor > 0 and input.shape[-3] % factor**2 == 0, fault)
    squares = input.unflatten(-3, (input.shape[-3] // factor**2, factor, factor))
    return squares.movedim((-4, -3), (-3, -1)).clone().flatten(-4, -3).flatten(-2)


def pixel_unshuffle(input: Tensor, downscale_factor: int) -> Tensor:
    """Undo `pixel_shuffle`."""
    factor, x = downscale_factor, input
    fits = x.ndim >= 3 and factor > 0 and x.shape[-2] % factor == x.shape[-1] % factor == 0
    require(fits, f"pixel_unshuffle: {downscale_factor=} does not suit {x.shape}")
    x = x.unflatten(-1, (x.shape[-1] // factor, factor))
    x = x.unflatten(-3, (x.shape[-3] // factor, factor))
    return x.movedim((-3, -1), (-4, -3)).clone().flatten(-5, -3)


class AdaptiveAvgPool1d(Layer, function=adaptive_avg_pool1d):
    """Averages a sequence of any length down to one length."""


class AdaptiveAvgPool2d(Layer, function=adaptive_avg_pool2d):
    """Averages an image of any size down to one size."""


class AdaptiveMaxPool1d(Layer, function=adaptive_max_pool1d):
    """The largest of each part of a sequence, for so many parts."""


class AdaptiveMaxPool2d(Layer, function=adaptive_max_pool2d):
    """The largest of each part of an image, for so many parts."""


class Upsample(Layer, function=interpolate):
    """Resizes, to a size or by a factor."""


class PixelShuffle(Layer, function=pixel_shuffle):
    """Trades channels for pixels."""


class PixelUnshuffle(Layer, function=pixel_unshuffle):
    """Trades pixels for channels."""
