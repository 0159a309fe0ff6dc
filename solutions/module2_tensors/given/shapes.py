"""Tensor methods that make views, with their arguments checked."""

import math
import operator
from collections.abc import Sequence
from enum import Enum
from functools import lru_cache
from typing import Any

from module2_tensors import broadcasting, recording, views
from module2_tensors import layout as layouts
from module2_tensors.given import backend, compute, history
from module2_tensors.given.errors import ShapeError
from module2_tensors.given.indices import one_axis, some_axes
from module2_tensors.given.tensor import Tensor, Trail
from module2_tensors.layout import Layout, Shape


def view_of(x: Tensor, layout: Layout) -> Tensor:
    """Return another view of a tensor's elements, which shares its history unless in no_grad."""
    out = Tensor(x.storage, layout)
    if history.grad_mode.enabled:
        out.base, out.trail = x.owner, Trail(x.trail)
    return out


def size(x: Tensor, dim: int | None = None) -> Any:
    """Return the shape, or the size of one axis."""
    if dim is not None and not x.layout.shape:
        raise IndexError(f"size: a 0-D tensor has no axis {dim}")
    return x.shape if dim is None else x.layout.shape[one_axis("size", dim, x.ndim)]


def is_contiguous(x: Tensor) -> bool:
    """Return whether it is stored row by row, with no gaps."""
    return layouts.is_contiguous(x.layout)


def as_shape(sizes: Sequence[Any]) -> Shape:
    """Accept `f(2, 3)` and `f((2, 3))` alike."""
    if len(sizes) == 1 and isinstance(sizes[0], tuple | list):
        sizes = sizes[0]
    return tuple(map(operator.index, sizes))


@lru_cache(maxsize=4096)
def _permuted(layout: Layout, dims: Shape) -> Layout:
    order = some_axes("permute", dims, len(layout.shape))
    if len(order) != len(layout.shape):
        raise ShapeError(f"permute: {order} must name every axis of shape {layout.shape} once")
    return views.permute(layout, order)


def permute(x: Tensor, *axes: Any, dims: Shape = ()) -> Tensor:
    """Return a view with the axes in this order."""
    return view_of(x, _permuted(x.layout, as_shape(axes or dims)))


def transpose(x: Tensor, dim0: int, dim1: int) -> Tensor:
    """Return a view with two axes exchanged."""
    a, b = one_axis("transpose", dim0, x.ndim), one_axis("transpose", dim1, x.ndim)
    return permute(x, [b if axis == a else a if axis == b else axis for axis in range(x.ndim)])


def expand(x: Tensor, *size: Any) -> Tensor:
    """Return a view that repeats axes of size 1. A size of -1 keeps the old one."""
    wanted = as_shape(size)
    old = (-1,) * (len(wanted) - x.ndim) + x.shape
    shape = tuple(kept if new == -1 else new for new, kept in zip(wanted, old, strict=False))
    try:
        if min(shape, default=0) < 0:
            raise ShapeError(f"shape {x.shape} does not stretch to {wanted}")
        return view_of(x, broadcasting.expand(x.layout, shape))
    except ValueError as error:
        raise ShapeError(f"expand: {error}") from None


@lru_cache(maxsize=4096)
def _reshaped(operation: str, layout: Layout, wanted: Shape) -> Layout | None:
    known = math.prod(size for size in wanted if size != -1)
    shape = tuple(layout.size // known if size == -1 and known > 0 else size for size in wanted)
    if wanted.count(-1) > 1 or min(shape, default=0) < 0 or math.prod(shape) != layout.size:
        raise ShapeError(f"{operation}: shape {layout.shape} cannot become {wanted}")
    return views.reshape(layout, shape)


def view(x: Tensor, *shape: Any) -> Tensor:
    """Return the same memory in another shape, if that needs no copy. One size may be -1."""
    if (layout := _reshaped("view", x.layout, as_shape(shape))) is None:
        fault = f"shape {x.shape} with strides {x.stride()} cannot become {as_shape(shape)}"
        raise ShapeError(f"view: {fault} without a copy; use reshape")
    return view_of(x, layout)


def reshape(x: Tensor, *sizes: Any, shape: Shape = ()) -> Tensor:
    """Return the same elements in another shape: a view, if there is one. One size may be -1."""
    layout = _reshaped("reshape", x.layout, shape := as_shape(sizes or shape))
    return view(contiguous(x), shape) if layout is None else view_of(x, layout)


class MemoryFormat(Enum):
    """The order in which a tensor's axes are stored."""

    contiguous_format, channels_last, preserve_format = range(3)


contiguous_format, channels_last, preserve_format = MemoryFormat


def contiguous(x: Tensor, memory_format: MemoryFormat = contiguous_format) -> Tensor:
    """Return the tensor stored row by row, or with channels last: itself, if it already is."""
    if memory_format is channels_last:
        return permute(contiguous(permute(x, 0, 2, 3, 1)), 0, 3, 1, 2)
    if layouts.is_contiguous(x.layout):
        return x
    out = compute.allocate(layouts.contiguous(x.shape), x.dtype, x.storage.device)
    compute.map(backend.identity, x, out=out)
    return recording.record("contiguous", out, [x], lambda grad_out: [grad_out])


def flatten(x: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    """Merge some neighbouring axes: by default, all of them."""
    start, end = one_axis("flatten", start_dim, x.ndim), one_axis("flatten", end_dim, x.ndim) + 1
    if start >= end:
        raise ShapeError(f"flatten: axis {start_dim} comes after axis {end_dim}")
    return reshape(x, *x.shape[:start], math.prod(x.shape[start:end]), *x.shape[end:])


def unsqueeze(x: Tensor, dim: int) -> Tensor:
    """Return a view with a new axis of size 1."""
    axis = one_axis("unsqueeze", dim, x.ndim + 1)
    return view(x, (*x.shape[:axis], 1, *x.shape[axis:]))


def unfold(x: Tensor, dimension: int, size: int, step: int) -> Tensor:
    """Return a view of the sliding windows along an axis, each as a new last axis."""
    axis = one_axis("unfold", dimension, x.ndim)
    if not (x.ndim and 0 < size <= x.shape[axis] and step > 0):
        raise ShapeError(f"unfold: no window of {size}, step {step}, fits axis {axis} of {x.shape}")
    return view_of(x, views.unfold(x.layout, axis, size, step))


def squeeze(x: Tensor, dim: int | Sequence[int] | None = None) -> Tensor:
    """Return a view without the axes of size 1, or without those of them that are named."""
    axes = some_axes("squeeze", dim, x.ndim)
    return view(x, [size for axis, size in enumerate(x.shape) if size != 1 or axis not in axes])


def unflatten(x: Tensor, dim: int, sizes: Shape) -> Tensor:
    """Return a view with one axis split into several."""
    return view(x, views.replaced(x.shape, one_axis("unflatten", dim, x.ndim), *sizes))


def t(x: Tensor) -> Tensor:
    """Return a view of a matrix with its rows and columns exchanged."""
    if x.ndim > 2:
        raise ShapeError(f"t: shape {x.shape} has more than two axes; use transpose")
    return transpose(x, 0, -1)


def view_as(x: Tensor, other: Tensor) -> Tensor:
    """Do `view`, to the shape of another tensor."""
    return view(x, other.shape)


def reshape_as(x: Tensor, other: Tensor) -> Tensor:
    """Do `reshape`, to the shape of another tensor."""
    return reshape(x, other.shape)


def expand_as(x: Tensor, other: Tensor) -> Tensor:
    """Do `expand`, to the shape of another tensor."""
    return expand(x, other.shape)


def select(x: Tensor, dim: int, index: int) -> Tensor:
    """Return a view of one slice along an axis, without that axis."""
    axis, index = one_axis("select", dim, x.ndim), operator.index(index)
    if not -(count := size(x, axis)) <= index < count:
        raise IndexError(f"select: index {index} is out of range for size {count} in {x.shape}")
    return view_of(x, views.select(x.layout, axis, index % count))


def narrow(x: Tensor, dim: int, start: int, length: int) -> Tensor:
    """Return a view of so many slices along an axis, from `start` on."""
    count, length = size(x, dim), operator.index(length)
    first = operator.index(start + count if start < 0 else start)
    if not 0 <= first <= first + length <= count:
        raise ShapeError(f"narrow: {length} from {start} do not fit axis {dim} of shape {x.shape}")
    return view_of(x, views.slice_axis(x.layout, dim % x.ndim, first, first + length))


def diagonal(x: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    """Return the diagonal as a last axis: one step along it is a step along both of the others."""
    pair = some_axes("diagonal", (dim1, dim2), x.ndim)
    matrices = permute(x, *(axis for axis in range(x.ndim) if axis not in pair), *pair)
    shape, strides, start = matrices[..., max(-offset, 0) :, max(offset, 0) :].layout
    layout = Layout((*shape[:-2], min(shape[-2:])), (*strides[:-2], sum(strides[-2:])), start)
    return view_of(x, layout)
