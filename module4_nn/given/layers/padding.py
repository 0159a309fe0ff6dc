"""Borders: of one value, or made of the tensor's own elements."""

from collections.abc import Sequence
from typing import ClassVar

from module2_tensors.given import compute, lookup
from module2_tensors.given.tensor import Tensor
from module4_nn.given.checks import Sizes, among, require, sizes
from module4_nn.given.module import Module

MODES = "constant", "reflect", "replicate", "circular"


def _with_constant(x: Tensor, axis: int, before: int, after: int, value: float) -> Tensor:
    length = x.shape[axis] + min(before, 0) + min(after, 0)
    require(length >= 0, f"pad: {before, after} trims more than there is of shape {x.shape}")
    kept = x.narrow(axis, max(-before, 0), length)
    out = x.new_full((*x.shape[:axis], before + x.shape[axis] + after, *x.shape[axis + 1 :]), value)
    out.narrow(axis, max(before, 0), length).copy_(kept)
    return out


def _with_its_own(x: Tensor, axis: int, before: int, after: int, mode: str) -> Tensor:
    size = x.shape[axis]
    widest = {"reflect": size - 1, "circular": size}.get(mode, max(before, after))
    fits = size and max(before, after) <= widest and size + before + after >= 0
    require(fits, f"pad: a {mode} border of {before, after} does not suit shape {x.shape}")
    places = compute.counting((before + size + after,), x.device) - before
    if mode == "reflect":
        places = size - 1 - (size - 1 - places.abs()).abs()
    elif mode == "circular":  # It wraps what is left after trimming.
        first, last = max(-before, 0), size + min(after, 0)
        places = (places - first) % max(last - first, 1) + first
    return lookup.take(x, places.clamp(0, size - 1), axis)


def pad(
    input: Tensor, pad: Sequence[int], mode: str = "constant", value: float | None = None
) -> Tensor:
    """Extend both ends of the last axis, then of the one before... A negative width trims."""
    among("pad: mode", mode, MODES)
    x, fault = input, f"pad: {tuple(pad)} does not suit shape {input.shape}"
    require(len(pad) % 2 == 0 and len(pad) <= 2 * x.ndim, f"{fault}; give a pair for each axis")
    require(mode == "constant" or not value, f"pad: the mode {mode!r} takes no value")
    for axis, before, after in zip(reversed(range(x.ndim)), pad[::2], pad[1::2]):
        if mode == "constant":
            x = _with_constant(x, axis, before, after, value or 0)
        else:
            x = _with_its_own(x, axis, before, after, mode)
    return x if pad else x.clone()


class _Pad(Module):
    _axes: ClassVar[int] = 2
    _mode: ClassVar[str] = "constant"
    value: float | None = None

    def __init__(self, padding: Sizes) -> None:
        super().__init__()
        self.padding = sizes(f"{type(self).__name__}: padding", padding, 2 * self._axes, -(2**62))

    def forward(self, input: Tensor) -> Tensor:
        return pad(input, self.padding, self._mode, self.value)


class ZeroPad2d(_Pad):
    """Puts zeros round an image."""


class ConstantPad2d(_Pad):
    """Puts one value round an image."""

    def __init__(self, padding: Sizes, value: float) -> None:
        super().__init__(padding)
        self.value = value


class ConstantPad1d(ConstantPad2d):
    """Puts one value at each end of a sequence."""

    _axes = 1


class ReflectionPad1d(_Pad):
    """Mirrors the edges of a sequence."""

    _axes, _mode = 1, "reflect"


class ReflectionPad2d(_Pad):
    """Mirrors the edges of an image."""

    _axes, _mode = 2, "reflect"


class ReplicationPad1d(_Pad):
    """Repeats the edges of a sequence."""

    _axes, _mode = 1, "replicate"


class ReplicationPad2d(_Pad):
    """Repeats the edges of an image."""

    _axes, _mode = 2, "replicate"


class CircularPad1d(_Pad):
    """Wraps round the edges of a sequence."""

    _axes, _mode = 1, "circular"


class CircularPad2d(_Pad):
    """Wraps round the edges of an image."""

    _axes, _mode = 2, "circular"
