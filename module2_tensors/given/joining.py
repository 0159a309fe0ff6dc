"""Joining tensors, which copies, and cutting them apart, which does not."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from module0_operators.given.dtypes import widest
from module2_tensors import layout, recording, views
from module2_tensors.given import backend, compute, indices, shapes
from module2_tensors.given.errors import ShapeError
from module2_tensors.given.tensor import Tensor


def _listed(operation: str, tensors: Sequence[Tensor]) -> list[Tensor]:
    if isinstance(tensors, Tensor) or not all(isinstance(x, Tensor) for x in tensors):
        raise TypeError(f"{operation}: expected a list or tuple of tensors")
    if not tensors:
        raise ShapeError(f"{operation}: there must be at least one tensor")
    return list(tensors)


def _join(name: str, parts: list[Tensor], shape: layout.Shape, cut: Callable[..., Any]) -> Tensor:
    """Copy the parts into one new tensor. `cut` takes that, or its gradient, apart again."""
    device = compute.one_device(name, (x.storage.device for x in parts))
    out = compute.allocate(layout.contiguous(shape), widest(*(x.dtype for x in parts)), device)
    for x, place in zip(parts, cut(out), strict=True):
        compute.map(backend.identity, x, out=place)
    return recording.record(name, out, parts, cut)


def cat(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """Join tensors along an axis. As in PyTorch, one of shape (0,) fits anywhere."""
    first = next((x for x in _listed("cat", tensors) if x.shape != (0,)), tensors[0])
    axis = indices.one_axis("cat", dim, first.ndim)
    nothing = views.replaced(first.shape, axis, 0)
    parts = [x.view(nothing) if x.shape == (0,) else x for x in tensors]
    if any(x.ndim <= axis or views.replaced(x.shape, axis, 0) != nothing for x in parts):
        raise ShapeError(f"cat: shapes {[x.shape for x in tensors]} do not join along axis {dim}")
    sizes = [x.shape[axis] for x in parts]
    shape = views.replaced(first.shape, axis, sum(sizes))
    return _join("cat", parts, shape, lambda whole: split(whole, sizes, axis))


def stack(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """Join tensors of one shape along a new axis."""
    shape, *others = sorted({x.shape for x in _listed("stack", tensors)})
    if others:
        raise ShapeError(f"stack: the shapes must be equal, not {shape} and {others[0]}")
    axis = indices.one_axis("stack", dim, len(shape) + 1)
    stacked = (*shape[:axis], len(tensors), *shape[axis:])
    return _join("stack", list(tensors), stacked, lambda whole: unbind(whole, axis))


def split(x: Tensor, split_size: int | Sequence[int], dim: int = 0) -> tuple[Tensor, ...]:
    """Cut into pieces of these sizes, or of this one size with a smaller piece at the end."""
    total, sizes = shapes.size(x, dim), split_size
    if not isinstance(sizes, Sequence):
        starts = range(0, total, sizes) if sizes > 0 else ()
        sizes = [min(sizes, total - start) for start in starts] or [0]
    sizes = shapes.as_shape(sizes)
    if sum(sizes) != total or min(sizes, default=0) < 0:
        raise ShapeError(f"split: {split_size} does not divide up axis {dim} of shape {x.shape}")
    axis, bounds = dim % x.ndim, pairwise(accumulate(sizes, initial=0))
    return tuple([shapes.view_of(x, views.slice_axis(x.layout, axis, *pair)) for pair in bounds])


def chunk(x: Tensor, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
    """Cut an axis into at most so many views, of one size but for the last."""
    if chunks < 1:
        raise ShapeError(f"chunk: there must be at least one chunk, not {chunks}")
    return split(x, (x.size(dim) + chunks - 1) // chunks or [0] * chunks, dim)


def unbind(x: Tensor, dim: int = 0) -> tuple[Tensor, ...]:
    """Return a view of each slice along an axis."""
    places, axis = range(x.size(dim)), dim % x.ndim
    return tuple([shapes.view_of(x, views.select(x.layout, axis, n)) for n in places])


def repeat(x: Tensor, *repeats: Any) -> Tensor:
    """Return a copy that holds the whole tensor so many times along each axis."""
    counts = shapes.as_shape(repeats)
    if len(counts) < x.ndim or min(counts, default=0) < 0:
        raise ShapeError(f"repeat: {counts} must give a count for each axis of shape {x.shape}")
    axes = list(zip(counts, (1,) * (len(counts) - x.ndim) + x.shape, strict=True))
    spaced = x.view([n for _, size in axes for n in (1, size)])
    copies = spaced.expand([n for axis in axes for n in axis]).clone()
    return copies.reshape([count * size for count, size in axes])


def repeat_interleave(
    x: Tensor, repeats: Any, dim: int | None = None, *, output_size: int | None = None
) -> Tensor:
    """Return a copy that holds each slice along an axis so many times in a row, or each its own."""
    x = x.flatten() if dim is None else x
    axis = indices.one_axis("repeat_interleave", dim or 0, x.ndim)
    if isinstance(repeats, Tensor) and repeats.numel() != 1:
        if repeats.shape != (x.size(axis),):
            raise ShapeError(f"repeat_interleave: {repeats.shape} counts do not fit {x.shape}")
        places = np.repeat(np.arange(len(repeats)), repeats.numpy())
        return x.index_select(axis, compute.upload(places, x.storage.device))
    counts = views.replaced((1,) * x.ndim, axis, 1, int(repeats))
    return repeat(x.unsqueeze(axis + 1), counts).flatten(axis, axis + 1)
