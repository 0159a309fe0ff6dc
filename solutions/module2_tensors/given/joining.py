"""Joining tensors, which copies, and cutting them apart, which does not."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from module0_operators.given.dtypes import widest
from module2_tensors.given import backend, compute, indices, shapes
from module2_tensors.given.errors import ShapeError
from module2_tensors.given.tensor import Tensor
from module2_tensors.layout import contiguous
from module2_tensors.recording import record
from module2_tensors.views import replaced


def _listed(operation: str, tensors: Sequence[Tensor]) -> list[Tensor]:
    if isinstance(tensors, Tensor) or not all(isinstance(x, Tensor) for x in tensors):
        raise TypeError(f"{operation}: expected a list or tuple of tensors")
    if not tensors:
        raise ShapeError(f"{operation}: there must be at least one tensor")
    return list(tensors)


def cat(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """Join tensors along an axis. As in PyTorch, one of shape (0,) fits anywhere."""
    parts = [x for x in _listed("cat", tensors) if x.shape != (0,)] or [tensors[0]]
    axis = indices.one_axis("cat", dim, parts[0].ndim)
    if not parts[0].ndim or len({(x.ndim, replaced(x.shape, axis)) for x in parts}) > 1:
        raise ShapeError(f"cat: shapes {[x.shape for x in parts]} do not join along axis {dim}")
    sizes = [x.shape[axis] for x in parts]
    layout = contiguous(replaced(parts[0].shape, axis, sum(sizes)))
    device = compute.one_device("cat", (x.storage.device for x in parts))
    out = compute.allocate(layout, widest(*(x.dtype for x in tensors)), device)
    for x, place in zip(parts, split(out, sizes, axis), strict=True):
        compute.map(backend.identity, x, out=place)
    return record("cat", out, parts, lambda grad_out: split(grad_out, sizes, axis))


def stack(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    if len(found := {x.shape for x in _listed("stack", tensors)}) > 1:
        raise ShapeError(f"stack: the shapes must be equal, not {sorted(found)}")
    return cat([x.unsqueeze(dim) for x in tensors], dim)


def split(x: Tensor, split_size: int | Sequence[int], dim: int = 0) -> tuple[Tensor, ...]:
    """Cut into pieces of these sizes, or of this one size with a smaller piece at the end."""
    total, sizes = x.size(dim), split_size
    if not isinstance(sizes, Sequence):
        starts = range(0, total, sizes) if sizes > 0 else ()
        sizes = [min(sizes, total - start) for start in starts] or [0]
    if sum(sizes) != total:
        raise ShapeError(f"split: {split_size} does not divide up axis {dim} of shape {x.shape}")
    return tuple(x.narrow(dim, *piece) for piece in zip(accumulate(sizes, initial=0), sizes))


def chunk(x: Tensor, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
    if chunks < 1:
        raise ShapeError(f"chunk: there must be at least one chunk, not {chunks}")
    return split(x, (x.size(dim) + chunks - 1) // chunks or [0] * chunks, dim)


def unbind(x: Tensor, dim: int = 0) -> tuple[Tensor, ...]:
    return tuple(x.select(dim, index) for index in range(x.size(dim)))


def repeat(x: Tensor, *repeats: Any) -> Tensor:
    counts = shapes.as_shape(repeats)
    if len(counts) < x.ndim or min(counts, default=0) < 0:
        raise ShapeError(f"repeat: {counts} must give a count for each axis of shape {x.shape}")
    axes = list(zip(counts, (1,) * (len(counts) - x.ndim) + x.shape, strict=True))
    spaced = x.view([n for _, size in axes for n in (1, size)])
    copies = spaced.expand([n for axis in axes for n in axis]).clone()
    return copies.reshape([count * size for count, size in axes])


def repeat_interleave(x: Tensor, repeats: int, dim: int | None = None) -> Tensor:
    if not isinstance(repeats, int):
        raise NotImplementedError("repeat_interleave: repeats must be one integer")
    x = x.flatten() if dim is None else x
    axis = indices.one_axis("repeat_interleave", dim or 0, x.ndim)
    counts = replaced((1,) * x.ndim, axis, 1, repeats)
    return repeat(x.unsqueeze(axis + 1), counts).flatten(axis, axis + 1)
