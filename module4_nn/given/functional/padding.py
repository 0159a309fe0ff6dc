"""Borders of any width, filled with a constant or from the tensor itself."""

import math
from collections.abc import Sequence

from module2_tensors.given import compute
from module2_tensors.given.creation import full
from module2_tensors.given.errors import ShapeError
from module2_tensors.given.tensor import Tensor
from module2_tensors.views import replaced

__all__ = ["pad"]


def along(x: Tensor, axis: int, part: slice) -> tuple[slice, ...]:
    """Return the index that slices one axis."""
    return (slice(None),) * (axis % x.ndim) + (part,)


def _replicate(place: int, size: int) -> int:
    return max(0, min(place, size - 1))


def _reflect(place: int, size: int) -> int:
    return -place if place < 0 else min(place, 2 * (size - 1) - place)


def _wrap(place: int, size: int) -> int:
    return place + size if place < 0 else place - size if place >= size else place


SOURCES = {"replicate": _replicate, "reflect": _reflect, "circular": _wrap}


def pad(
    input: Tensor, pad: Sequence[int], mode: str = "constant", value: float | None = None
) -> Tensor:
    """Extend both ends of the last axis, then of the one before... A negative width trims."""
    if len(pad) % 2 or len(pad) > 2 * input.ndim:
        raise ShapeError(f"pad: {tuple(pad)} must be a pair for each last axis of {input.shape}")
    if mode != "constant" and (mode not in SOURCES or value):
        raise ShapeError(
            f"pad: mode {mode!r} must be 'constant' or, with no value, in {[*SOURCES]}"
        )
    x = input
    for axis, before, after in zip(reversed(range(x.ndim)), pad[::2], pad[1::2]):
        size = x.shape[axis]
        shape = replaced(x.shape, axis, before + size + after)
        most = {"reflect": size - 1, "circular": size}.get(mode, math.inf)
        if max(before, after) > most or min(before, 0) + min(after, 0) < -size:
            raise ShapeError(f"pad: {(before, after)} is too much for size {size} in mode {mode!r}")
        if mode == "constant":
            kept = x[along(x, axis, slice(max(-before, 0), size + min(after, 0)))]
            x = full(shape, value or 0, dtype=x.dtype, device=x.device)
            x[along(x, axis, slice(max(before, 0), max(before, 0) + kept.shape[axis]))] = kept
        else:
            places = compute.counting(replaced((1,) * x.ndim, axis, shape[axis]), x.device) - before
            x = x.gather(axis, compute.map(SOURCES[mode], places, size).expand(shape))
    return x
