"""Tensor methods that make views, with their arguments checked."""

import math
import operator
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from module2_tensors import broadcasting, views
from module2_tensors import layout as layouts
from module2_tensors.given import compute
from module2_tensors.given.backend import identity
from module2_tensors.given.history import grad_mode
from module2_tensors.given.indices import one_axis, some_axes
from module2_tensors.given.tensor import Tensor
from module2_tensors.layout import Layout, Shape
from module2_tensors.recording import record


def view_of(x: Tensor, layout: Layout) -> Tensor:
    """Return another view of a tensor's elements, which shares its history unless in no_grad."""
    out = Tensor(x.storage, layout)
    if grad_mode.enabled:
        out.base = x.owner
    return out


def as_shape(sizes: Sequence[Any]) -> Shape:
    """Accept `f(2, 3)` and `f((2, 3))` alike."""
    if len(sizes) == 1 and isinstance(sizes[0], tuple | list):
        sizes = sizes[0]
    return tuple(map(operator.index, sizes))


def permute(x: Tensor, *dims: Any) -> Tensor:
    order = some_axes("permute", as_shape(dims), x.ndim)
    if len(order) != x.ndim:
        raise ValueError(f"permute: {order} must name every axis of shape {x.shape} once")
    return view_of(x, views.permute(x.layout, order))


def transpose(x: Tensor, dim0: int, dim1: int) -> Tensor:
    a, b = one_axis("transpose", dim0, x.ndim), one_axis("transpose", dim1, x.ndim)
    order = tuple(b if axis == a else a if axis == b else axis for axis in range(x.ndim))
    return view_of(x, views.permute(x.layout, order))


def expand(x: Tensor, *size: Any) -> Tensor:
    wanted = as_shape(size)
    old = (-1,) * (len(wanted) - x.ndim) + x.shape
    shape = tuple(kept if new == -1 else new for new, kept in zip(wanted, old, strict=False))
    try:
        if min(shape, default=0) < 0:
            raise ValueError(f"shape {x.shape} does not stretch to {wanted}")
        return view_of(x, broadcasting.expand(x.layout, shape))
    except ValueError as error:
        raise ValueError(f"expand: {error}") from None


@lru_cache(maxsize=4096)
def _reshaped(operation: str, layout: Layout, wanted: Shape) -> Layout | None:
    known = math.prod(size for size in wanted if size != -1)
    shape = tuple(layout.size // known if size == -1 and known > 0 else size for size in wanted)
    if wanted.count(-1) > 1 or min(shape, default=0) < 0 or math.prod(shape) != layout.size:
        raise ValueError(f"{operation}: shape {layout.shape} cannot become {wanted}")
    return views.reshape(layout, shape)


def view(x: Tensor, *shape: Any) -> Tensor:
    layout = _reshaped("view", x.layout, as_shape(shape))
    if layout is None:
        raise ValueError(
            f"view: shape {x.shape} with strides {x.layout.strides} cannot become "
            f"{as_shape(shape)} without a copy; use reshape"
        )
    return view_of(x, layout)


def reshape(x: Tensor, *shape: Any) -> Tensor:
    layout = _reshaped("reshape", x.layout, as_shape(shape))
    return view(contiguous(x), *shape) if layout is None else view_of(x, layout)


def contiguous(x: Tensor) -> Tensor:
    if layouts.is_contiguous(x.layout):
        return x
    out = compute.allocate(layouts.contiguous(x.shape), x.dtype, x.storage.device)
    return record("contiguous", compute.map(identity, x, out=out), [x], lambda grad: [grad])


def flatten(x: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    start, end = one_axis("flatten", start_dim, x.ndim), one_axis("flatten", end_dim, x.ndim) + 1
    if start >= end:
        raise ValueError(f"flatten: axis {start_dim} comes after axis {end_dim}")
    return reshape(x, *x.shape[:start], math.prod(x.shape[start:end]), *x.shape[end:])


def unsqueeze(x: Tensor, dim: int) -> Tensor:
    axis = one_axis("unsqueeze", dim, x.ndim + 1)
    return view(x, (*x.shape[:axis], 1, *x.shape[axis:]))


def unfold(x: Tensor, dimension: int, size: int, step: int) -> Tensor:
    axis = one_axis("unfold", dimension, x.ndim)
    if not (x.ndim and 0 < size <= x.shape[axis] and step > 0):
        raise ValueError(f"unfold: no window of {size}, step {step}, fits axis {axis} of {x.shape}")
    return view_of(x, views.unfold(x.layout, axis, size, step))
