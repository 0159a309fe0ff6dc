"""More ways to rearrange a tensor, all composed from `shapes.py`, `joining.py` and `lookup.py`."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from module2_tensors.broadcasting import broadcast_shapes
from module2_tensors.given import joining, shapes
from module2_tensors.given.errors import ShapeError
from module2_tensors.given.indices import one_axis, some_axes
from module2_tensors.given.tensor import Tensor
from module2_tensors.layout import Shape

Axes = int | Sequence[int]


def _several(values: Any) -> tuple[Any, ...]:
    return tuple(values) if isinstance(values, Sequence) else (values,)


def _each(tensors: Sequence[Any]) -> Sequence[Tensor]:
    """Accept `f(a, b)` and `f([a, b])` alike."""
    return tensors[0] if len(tensors) == 1 and not isinstance(tensors[0], Tensor) else tensors


def roll(x: Tensor, shifts: Axes, dims: Axes = ()) -> Tensor:
    """Move the elements along some axes. What falls off one end comes back at the other."""
    steps, axes = _several(shifts), _several(() if dims is None else dims)
    if not axes and len(steps) == 1:
        return roll(x.flatten(), steps, 0).view(x.shape)
    if len(steps) != len(axes):
        raise ShapeError(f"roll: give one shift for each axis, not {shifts} for {dims}")
    for step, axis in zip(steps, axes):
        size = x.size(axis)
        cut = -int(step) % max(size, 1)
        x = joining.cat([x.narrow(axis, cut, size - cut), x.narrow(axis, 0, cut)], axis)
    return x


def diag_embed(x: Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """Return matrices of zeros, with the last axis along a diagonal."""
    size = x.size(-1) + abs(offset)
    out = x.new_zeros(*x.shape[:-1], size, size)
    out.diagonal(offset, -2, -1).copy_(x)
    return movedim(out, (-2, -1), (dim1, dim2))


def diag(x: Tensor, diagonal: int = 0) -> Tensor:
    """Return the matrix with a vector on its diagonal, or the diagonal of a matrix."""
    if x.ndim not in (1, 2):
        raise ShapeError(f"diag: shape {x.shape} is neither a vector nor a matrix")
    return diag_embed(x, diagonal) if x.ndim == 1 else x.diagonal(diagonal).clone()


def trace(x: Tensor) -> Tensor:
    """Return the sum of a matrix's diagonal."""
    if x.ndim != 2:
        raise ShapeError(f"trace: shape {x.shape} is not a matrix")
    return x.diagonal().sum()


def fill_diagonal_(x: Tensor, fill_value: float) -> Tensor:
    """Store a value along a matrix's diagonal."""
    if x.ndim != 2:
        raise ShapeError(f"fill_diagonal_: shape {x.shape} is not a matrix")
    x.diagonal().fill_(fill_value)
    return x


def movedim(x: Tensor, source: Axes, destination: Axes) -> Tensor:
    """Return a view with some axes in new places, and the rest in their old order."""
    old, new = (some_axes("movedim", axes, x.ndim) for axes in (source, destination))
    if len(old) != len(new):
        raise ShapeError(f"movedim: {source} and {destination} must be equally many")
    rest, moved = (axis for axis in range(x.ndim) if axis not in old), dict(zip(new, old))
    return x.permute([moved[axis] if axis in moved else next(rest) for axis in range(x.ndim)])


def ravel(x: Tensor) -> Tensor:
    """Return the elements in one contiguous row."""
    return x.contiguous().view(-1)


def broadcast_to(x: Tensor, size: Shape) -> Tensor:
    """Do `expand`."""
    return x.expand(size)


def broadcast_tensors(*tensors: Tensor) -> tuple[Tensor, ...]:
    """Return views of the tensors, stretched to one shape."""
    try:
        shape = broadcast_shapes(*(x.shape for x in tensors))
    except ValueError as error:
        raise ShapeError(f"broadcast_tensors: {error}") from None
    return tuple(x.expand(shape) for x in tensors)


def meshgrid(*tensors: Any, indexing: str | None = None) -> tuple[Tensor, ...]:
    """Return each vector, spread over a grid. With "xy", the first two change axes."""
    lines = [x.reshape(-1) for x in _each(tensors)]
    if indexing not in (None, "ij", "xy") or any(x.ndim > 1 for x in _each(tensors)):
        raise ShapeError('meshgrid: give vectors, and an indexing of "ij" or "xy"')
    grids = broadcast_tensors(
        *(x.view(-1, *[1] * (len(lines) - 1 - n)) for n, x in enumerate(lines))
    )
    return tuple(x.transpose(0, 1) for x in grids) if indexing == "xy" and lines[1:] else grids


def tile(x: Tensor, *dims: Any) -> Tensor:
    """Do `repeat`, with a count of 1 for any first axes that have none."""
    counts = shapes.as_shape(dims)
    return x.repeat((1,) * (x.ndim - len(counts)) + counts)


def _with_axes(x: Tensor, count: int) -> Tensor:
    return x.reshape((1,) * (count - x.ndim) + x.shape)


def vstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join tensors one below another. A vector is a row."""
    return joining.cat([_with_axes(x, 2) for x in tensors])


def hstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join tensors side by side."""
    return joining.cat([_with_axes(x, 1) for x in tensors], 1 if tensors[0].ndim > 1 else 0)


def column_stack(tensors: Sequence[Tensor]) -> Tensor:
    """Join tensors side by side. A vector is a column."""
    return hstack([x if x.ndim > 1 else x.reshape(x.numel(), 1) for x in tensors])


def tensor_split(x: Tensor, indices_or_sections: Any, dim: int = 0) -> tuple[Tensor, ...]:
    """Cut an axis at these places, or into so many nearly equal views."""
    cuts, axis = indices_or_sections, one_axis("tensor_split", dim, x.ndim)
    cuts = cuts.tolist() if isinstance(cuts, Tensor) else cuts
    if isinstance(cuts, int):
        if cuts < 1:
            raise ShapeError(f"tensor_split: there must be at least one part, not {cuts}")
        each, spare = divmod(x.size(axis), cuts)
        cuts = [n * each + min(n, spare) for n in range(1, cuts)]
    ends = pairwise([0, *cuts, x.size(axis)])
    return tuple(x[(slice(None),) * axis + (slice(*pair),)] for pair in ends)


def rot90(x: Tensor, k: int = 1, dims: Sequence[int] = (0, 1)) -> Tensor:
    """Turn a plane anticlockwise by so many right angles."""
    for _ in range(k % 4):
        x = x.flip(dims[1]).transpose(*dims)
    return x.clone()


def diff(
    x: Tensor, n: int = 1, dim: int = -1, prepend: Tensor | None = None,
    append: Tensor | None = None,
) -> Tensor:  # fmt: skip
    """Return the differences of neighbours along an axis, `n` times over."""
    x = joining.cat([part for part in (prepend, x, append) if part is not None], dim) if n else x
    for _ in range(min(n, x.size(dim))):
        size = x.size(dim) - 1
        x = x.narrow(dim, 1, size) - x.narrow(dim, 0, size)
    return x


def _becoming(x: Tensor, view: Tensor) -> Tensor:
    if x.requires_grad:
        raise NotImplementedError("a tensor that requires a gradient cannot change shape in place")
    x.layout = view.layout
    return x


def squeeze_(x: Tensor, dim: Axes | None = None) -> Tensor:
    """Do `squeeze` in place."""
    return _becoming(x, x.squeeze(dim))


def unsqueeze_(x: Tensor, dim: int) -> Tensor:
    """Do `unsqueeze` in place."""
    return _becoming(x, x.unsqueeze(dim))


def transpose_(x: Tensor, dim0: int, dim1: int) -> Tensor:
    """Do `transpose` in place."""
    return _becoming(x, x.transpose(dim0, dim1))


def t_(x: Tensor) -> Tensor:
    """Do `t` in place."""
    return _becoming(x, x.t())
