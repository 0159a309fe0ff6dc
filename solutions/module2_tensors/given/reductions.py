"""Sums, means and maxima along axes."""

import math
from collections.abc import Sequence

from module0_operators.arithmetic import maximum, minimum
from module0_operators.given.dtypes import DType, widest
from module2_tensors.given import compute
from module2_tensors.given.indices import some_axes
from module2_tensors.given.tensor import Tensor
from module2_tensors.recording import detach, record
from module2_tensors.reduction_gradients import max_over, sum_over

Dims = int | Sequence[int] | None

LOWEST = {DType.bool: False, DType.int64: -(2**63)}
NOWHERE = 2**63 - 1


def _finish(x: Tensor, axes: tuple[int, ...], keepdim: bool) -> Tensor:
    return x if keepdim else x.view([size for axis, size in enumerate(x.shape) if axis not in axes])


def _axes_to_choose_from(operation: str, x: Tensor, dim: Dims) -> tuple[int, ...]:
    axes = some_axes(operation, dim, x.ndim)
    if any(x.shape[axis] == 0 for axis in axes):
        raise ValueError(f"{operation}: axes {axes} of shape {x.shape} have no elements")
    return axes


def _largest(x: Tensor, axes: tuple[int, ...]) -> Tensor:
    return compute.reduce(maximum, LOWEST.get(x.dtype, -math.inf), x, axes)


def sum(x: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    axes = some_axes("sum", dim, x.ndim)
    return _finish(sum_over(x.to(widest(x.dtype, DType.int64)), axes), axes, keepdim)


def mean(x: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    axes = some_axes("mean", dim, x.ndim)
    if not x.dtype.is_floating_point:
        raise TypeError(f"mean: the tensor is {x.dtype}; convert it with .float()")
    return sum(x, axes, keepdim) / math.prod(x.shape[axis] for axis in axes)


def amax(x: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """Return the largest values. Ties share the gradient."""
    axes = _axes_to_choose_from("amax", x, dim)
    largest = max_over(x, axes) if x.dtype.is_floating_point else _largest(x, axes)
    return _finish(largest, axes, keepdim)


def _place_if_largest(x: float, largest: float, place: int) -> int:
    return place if x == largest or x != x else NOWHERE


def _gradient_if_first(grad_out: float, place: int, first: int) -> float:
    return grad_out if place == first else 0.0


def _places(x: Tensor, axes: tuple[int, ...]) -> Tensor:
    shape = tuple(size if axis in axes else 1 for axis, size in enumerate(x.shape))
    return compute.counting(shape, x.storage.device)


def _first_place(x: Tensor, largest: Tensor, axes: tuple[int, ...]) -> Tensor:
    places = compute.map(_place_if_largest, x, largest, _places(x, axes), dtype=DType.int64)
    return compute.reduce(minimum, NOWHERE, places, axes)


def argmax(x: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    """Return where the largest values are. In a tie the first wins, and NaN beats any number."""
    axes = _axes_to_choose_from("argmax", x, dim)
    return _finish(_first_place(x, _largest(x, axes), axes), axes, keepdim)


def first_max(x: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """Return the largest values. Unlike in `amax`, the first of a tie gets the whole gradient."""
    axes = _axes_to_choose_from("max", x, dim)
    out = _largest(x, axes)
    largest = detach(out)

    def backward(grad_out: Tensor) -> list[Tensor]:
        first = _first_place(x, largest, axes)
        return [compute.map(_gradient_if_first, grad_out, _places(x, axes), first)]

    return _finish(record("max", out, [x], backward, saved=[x, largest]), axes, keepdim)
