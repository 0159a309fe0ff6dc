"""More ways to look up, count and order, composed from `lookup.py`."""

import math
from typing import Any

from module0_operators.given.dtypes import DType
from module2_tensors.given import arranging, creation, joining, lookup
from module2_tensors.given.compute import Operand
from module2_tensors.given.errors import DomainError, ShapeError
from module2_tensors.given.indices import one_axis
from module2_tensors.given.reductions import Dims, ValuesAndIndices
from module2_tensors.given.tensor import Tensor
from module2_tensors.views import replaced


def masked_select(x: Tensor, mask: Tensor) -> Tensor:
    """Return, in one row, the elements where a mask is true."""
    values, chosen = arranging.broadcast_tensors(x, mask)
    return values.flatten()[chosen.flatten()]


def take(x: Tensor, index: Tensor) -> Tensor:
    """Look up in the tensor as if it were one row."""
    return x.flatten()[index.flatten()].view(index.shape)


def take_along_dim(x: Tensor, indices: Tensor, dim: int | None = None) -> Tensor:
    """Do `gather`, with the other axes broadcast."""
    if dim is None:
        return take(x, indices.flatten())
    axis = one_axis("take_along_dim", dim, x.ndim)
    shape = [a if b == 1 else b for a, b in zip(x.shape, indices.shape, strict=True)]
    table, places = (y.expand(replaced(tuple(shape), axis, y.size(axis))) for y in (x, indices))
    return table.gather(axis, places + (places < 0) * x.size(axis))


def _for_each_element(x: Tensor, dim: int, index: Tensor) -> Tensor:
    if not x.ndim:
        return index.reshape(())
    axis = one_axis("index", dim, x.ndim)
    return lookup.along(index, axis, x.ndim).expand(replaced(x.shape, axis, index.numel()))


def index_add(x: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: float = 1) -> Tensor:
    """Add slices to those that `index` lists."""
    added = source if alpha == 1 else (source * alpha).to(x.dtype)
    return x.scatter_add(dim, _for_each_element(x, dim, index), added)


def index_copy(x: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    """Replace the slices that `index` lists."""
    return x.scatter(dim, _for_each_element(x, dim, index), source)


def index_fill(x: Tensor, dim: int, index: Tensor, value: Operand) -> Tensor:
    """Fill the slices that `index` lists."""
    places = _for_each_element(x, dim, index + (index < 0) * (x.size(dim) if x.ndim else 1))
    return x.masked_fill(x.new_zeros(x.shape, dtype=DType.bool).scatter(dim, places, True), value)


def argwhere(x: Tensor) -> Tensor:
    """Do `nonzero`."""
    return x.nonzero()


def count_nonzero(x: Tensor, dim: Dims = None) -> Tensor:
    """Count the elements that are not 0."""
    return (x != 0).sum(dim)


def bincount(x: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    """Count how often each whole number comes, or add up its weights."""
    if x.ndim != 1 or x.dtype.is_floating_point or (x.numel() and x.min() < 0):
        raise DomainError("bincount: give one row of whole numbers, none of them negative")
    size = max(minlength, int(x.max()) + 1 if x.numel() else 0)
    if weights is None or not x.numel():
        weights = x.new_ones(len(x), dtype=DType.int64)
    elif weights.dtype is not DType.float32:
        weights = weights.double()
    return weights.new_zeros(size).scatter_add(0, x.long(), weights)


def searchsorted(
    sorted_sequence: Tensor, input: Any, *, out_int32: bool = False, right: bool = False,
    side: str | None = None, sorter: Tensor | None = None,
) -> Tensor:  # fmt: skip
    """Return where each value belongs in a sorted row, by halving: before its equals, or after."""
    rows = sorted_sequence if sorter is None else sorted_sequence.gather(-1, sorter)
    right = right or side == "right"
    values = input if isinstance(input, Tensor) else creation.tensor(input, device=rows.device)
    wanted, size = values.flatten() if rows.ndim == 1 else values, rows.size(-1)
    found = wanted.new_zeros(wanted.shape, dtype=DType.int64)
    for bit in reversed(range(size.bit_length())):
        further = (found + (1 << bit)).clamp(max=size)
        last = rows.gather(-1, further - 1)
        found = found.where(last > wanted if right else last >= wanted, further)
    return found.view(values.shape).to(DType.int32 if out_int32 else None)


def bucketize(
    input: Any, boundaries: Tensor, *, out_int32: bool = False, right: bool = False
) -> Any:
    """Do `searchsorted`, with its arguments the other way round."""
    return searchsorted(boundaries, input, out_int32=out_int32, right=right)


def unique(
    x: Tensor, sorted: bool = True, return_inverse: bool = False, return_counts: bool = False,
    dim: int | None = None,
) -> Any:  # fmt: skip
    """Return the different elements, or slices along an axis, in order."""
    slices = x.detach().flatten() if dim is None else arranging.movedim(x.detach(), dim, 0)
    rows = slices.reshape(len(slices), math.prod(slices.shape[1:]))
    order = creation.arange(len(rows), device=x.device)
    for column in reversed(rows.unbind(1)):
        order = order[column[order].argsort()]
    changes = (rows[order[1:]] != rows[order[:-1]]).any(1)
    is_new = joining.cat([changes.new_ones(min(1, len(rows))), changes])
    numbers, values = is_new.cumsum(0) - 1, slices[order[is_new]]
    inverse = numbers[order.argsort()]
    found = [values if dim is None else arranging.movedim(values, 0, dim)]
    found += [inverse.view(x.shape) if dim is None else inverse] * return_inverse
    found += [bincount(numbers)] if return_counts else []
    return tuple(found) if found[1:] else found[0]


def kthvalue(x: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> ValuesAndIndices:
    """Return the k-th smallest along an axis, counting from 1."""
    if not x.ndim:
        return kthvalue(x.view(1), k, dim)
    if not 1 <= k <= x.size(dim):
        raise ShapeError(f"kthvalue: axis {dim} of shape {x.shape} has no number {k}")
    parts = (part.narrow(dim, k - 1, 1) for part in x.sort(dim))
    return ValuesAndIndices(*(part if keepdim else part.squeeze(dim) for part in parts))


def median(x: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
    """Return the middle value, or the lower of two. Any NaN wins."""
    if dim is None or not x.ndim:
        found = median(x.reshape(-1), 0)
        return found.values if dim is None else found
    places = kthvalue(x.detach(), (x.size(dim) + 1) // 2, dim, keepdim=True).indices
    places = x.isnan().long().argmax(dim, True).where(x.isnan().any(dim, True), places)
    parts = x.gather(dim, places), places
    return ValuesAndIndices(*(part if keepdim else part.squeeze(dim) for part in parts))
