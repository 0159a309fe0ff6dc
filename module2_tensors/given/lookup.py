"""Reading and writing along one axis, at places that a tensor of indices chooses.

Sorting and `nonzero` find their indices on the host. They wait for their input.
The values are then gathered on the device, which also gives them their gradient.
"""

from typing import Any

import numpy as np

from module0_operators.given.dtypes import DType, widest
from module2_tensors.given import compute, conversion, errors, mutation, reductions, shapes
from module2_tensors.given.indices import in_range, one_axis, some_axes
from module2_tensors.given.tensor import Tensor
from module2_tensors.layout import Shape, contiguous
from module2_tensors.recording import record
from module2_tensors.reduction_gradients import gather_along
from module2_tensors.views import replaced

FEW = 64  # To find under one in so many of an axis, it is not worth sorting them all.


def _corner(operation: str, x: Tensor, index: Tensor, whole: int | None = None) -> Tensor:
    """Return the first part of `x`: as large as `index` on every axis, except the `whole` one."""
    shape = index.shape if whole is None else replaced(index.shape, whole, x.size(whole))
    if index.ndim != x.ndim or any(a > b for a, b in zip(shape, x.shape, strict=True)):
        raise errors.ShapeError(f"{operation}: index of shape {index.shape} does not fit {x.shape}")
    return x if shape == x.shape else x[tuple(map(slice, shape))]


def _with_an_axis(x: Tensor) -> Tensor:
    return x if x.ndim else x.view(1)


def along(index: Tensor, axis: int, ndim: int) -> Tensor:
    """Lay a tensor's elements along one axis of `ndim`."""
    return index.reshape(replaced((1,) * ndim, axis, index.numel()))


def take(x: Tensor, index: Tensor, axis: int) -> Tensor:
    """Return the slices along an axis that are listed in `index`, and known to be in range."""
    shape = replaced(x.shape, axis, index.numel())
    return gather_along(x, along(index, axis, x.ndim).expand(shape), axis)


def spread(source: Tensor, index: Tensor, axis: int, size: int) -> Tensor:
    """Return zeros, with `size` along the axis, into which `source` is added where `index` says."""
    layout = contiguous(replaced(index.shape, axis, size))
    out = compute.full(layout, 0, widest(source.dtype, DType.int64), source.storage.device)
    compute.scatter_add(out, source, index, axis)
    return record("scatter", out, [source], lambda g: [compute.gather(g, index, axis)], [index])


def _is_last(index: Tensor, axis: int, size: int) -> Tensor:
    """Return which entries are the last to name their place.

    There is no primitive for a scattered maximum, so hold a knockout on the bits of the entries'
    numbers, highest first: an entry without the bit is out if a rival for its place has it.
    """
    numbers = along(compute.counting((index.shape[axis],), index.device), axis, index.ndim)
    is_in = index >= 0
    for bit in reversed(range((index.shape[axis] - 1).bit_length())):
        has_bit = is_in & ((numbers & 1 << bit) != 0)
        rivals = compute.gather(spread(has_bit, index, axis, size), index, axis)
        is_in = has_bit | (is_in & (rivals == 0))
    return is_in


def put(x: Tensor, index: Tensor, axis: int, source: compute.Operand) -> Tensor:
    """Return `x` with `source` at the places that `index` names. Of several, the last stays.

    As in PyTorch, even a value that is overwritten gets the gradient of its place.
    The indices are in range. On the other axes, `index` has the size of `x` or is broadcast.
    """
    size, shape = x.shape[axis], replaced(x.shape, axis, index.shape[axis])
    is_named = spread(index >= 0, index, axis, size) > 0
    if not isinstance(source, Tensor):
        return x.masked_fill(is_named, source)
    source, places = source.to(x).expand(shape), index.expand(shape)
    if not index.shape[axis]:
        return x.clone()
    numbers = along(compute.counting((shape[axis],), index.device), axis, index.ndim)
    winners = spread(numbers * _is_last(index, axis, size), index, axis, size).expand(x.shape)
    placed = compute.gather(source, winners, axis)
    record("put", placed, [source], lambda g: [compute.gather(g, places, axis)], [places])
    return placed.where(is_named, x)


def gather(x: Tensor, dim: int, index: Tensor) -> Tensor:
    """Return, at each place of `index`, the element that it chooses along one axis."""
    if not (x.ndim and index.ndim) and x.ndim + index.ndim < 2:
        return gather(x.reshape(-1), dim, index.reshape(-1)).view(index.shape)
    axis = one_axis("gather", dim, x.ndim)
    table = _corner("gather", x, index, axis)
    return gather_along(table, in_range("gather", index, x.shape[axis]), axis)


def index_select(x: Tensor, dim: int, index: Tensor) -> Tensor:
    """Return the slices along an axis that `index` lists."""
    if index.ndim > 1:
        raise IndexError(f"index_select: the index must have one axis, not shape {index.shape}")
    if not x.ndim:
        return index_select(x.view(1), dim, index).view(())
    axis = one_axis("index_select", dim, x.ndim)
    return take(x, in_range("index_select", index, x.size(axis)), axis)


def flip(x: Tensor, *axes: Any, dims: Shape = ()) -> Tensor:
    """Return a copy with some axes reversed."""
    flipped = some_axes("flip", shapes.as_shape(axes or dims), x.ndim)
    for axis in flipped:
        x = take(x, x.shape[axis] - 1 - compute.counting((x.shape[axis],), x.device), axis)
    return x if flipped else x.clone()


def scatter_(x: Tensor, dim: int, index: Tensor, src: Any = None, *, value: Any = None) -> Tensor:
    """Store each value at the place along an axis that `index` chooses for it."""
    axis, index = one_axis("scatter", dim, x.ndim), _with_an_axis(index)
    part = _corner("scatter", _with_an_axis(x), index, axis)
    source = _corner("scatter", _with_an_axis(src), index) if isinstance(src, Tensor) else src
    places = in_range("scatter", index, part.shape[axis])
    mutation.store(part, put(part, places, axis, value if src is None else source))
    return x


def scatter_add_(x: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """Add each value to the place along an axis that `index` chooses for it."""
    axis, index = one_axis("scatter_add", dim, x.ndim), _with_an_axis(index)
    part = _corner("scatter_add", _with_an_axis(x), index, axis)
    source, size = _corner("scatter_add", _with_an_axis(src), index), part.shape[axis]
    part += spread(source, in_range("scatter_add", index, size), axis, size)
    return x


def scatter(x: Tensor, dim: int, index: Tensor, src: Any = None, *, value: Any = None) -> Tensor:
    """Do `scatter_` on a copy."""
    return scatter_(x.clone(), dim, index, src, value=value)


def scatter_add(x: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """Do `scatter_add_` on a copy."""
    return scatter_add_(x.clone(), dim, index, src)


def _order(values: np.ndarray, axis: int, descending: bool) -> np.ndarray:
    order = np.argsort(np.flip(values, axis) if descending else values, axis, kind="stable")
    # Descending, it was sorted from the far end, so that now ties keep their order.
    return values.shape[axis] - 1 - np.flip(order, axis) if descending else order


def _first_in_order(row: np.ndarray, k: int, descending: bool) -> np.ndarray:
    """Sort only those of a long row that can be among the first k."""
    place = len(row) - k if descending else k - 1
    bound = np.partition(row, place)[place]
    hopeful = np.flatnonzero(~(row < bound) if descending else ~(row > bound))
    return hopeful[_order(row[hopeful], 0, descending)[:k]]


def argsort(x: Tensor, dim: int = -1, descending: bool = False, stable: bool = False) -> Tensor:
    """Return the order that sorts an axis, with NaN as the largest. It is always stable."""
    values = conversion.values(_with_an_axis(x))
    order = _order(values, one_axis("sort", dim, x.ndim), descending).reshape(x.shape)
    return compute.upload(order.astype(np.int64), x.storage.device)


def topk(
    x: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True
) -> reductions.ValuesAndIndices:
    """Return the k largest or smallest. They are sorted even if any order would do."""
    if not x.ndim:
        return reductions.ValuesAndIndices(x.clone(), argsort(x, dim))
    if not 0 <= k <= x.size(dim):
        raise errors.ShapeError(f"topk: cannot take {k} along axis {dim} of shape {x.shape}")
    if x.numel() and 0 < k < x.size(dim) // FEW:
        first = np.apply_along_axis(_first_in_order, dim, conversion.values(x), k, largest)
        order = compute.upload(first.astype(np.int64), x.storage.device)
    else:
        order = argsort(x, dim, largest).narrow(dim, 0, k).contiguous()
    return reductions.ValuesAndIndices(gather_along(x, order, dim % x.ndim), order)


def sort(
    x: Tensor, dim: int = -1, descending: bool = False, stable: bool = False
) -> reductions.ValuesAndIndices:
    """Return the values in order along an axis, and the indices that they had."""
    return topk(x, _with_an_axis(x).size(dim), dim, descending)


def nonzero(x: Tensor, as_tuple: bool = False) -> Any:
    """Return the indices of the elements that are not 0: a row for each, or a tensor an axis."""
    x = x.reshape(1) if as_tuple and not x.ndim else x
    places = compute.upload(np.argwhere(conversion.values(x)).astype(np.int64), x.storage.device)
    return places.unbind(1) if as_tuple else places
