"""Sums and maxima along axes, and what is composed of them: spreads, norms and running totals."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from module0_operators.arithmetic import maximum, minimum
from module0_operators.given.dtypes import DType, widest
from module2_tensors.given import compute, errors, indices, joining
from module2_tensors.given.precision import autocast_to_float32_on_gpus, in_float32
from module2_tensors.given.tensor import Tensor
from module2_tensors.recording import detach, record
from module2_tensors.reduction_gradients import max_over, sum_over

Dims = int | Sequence[int] | None

LOWEST = {DType.bool: False, DType.int64: -(2**63)}
NOWHERE = 2**63 - 1


class ValuesAndIndices(NamedTuple):
    values: Tensor
    indices: Tensor


def _axes(operation: str, x: Tensor, dim: Dims) -> tuple[int, ...]:
    """Return the axes to reduce. As in PyTorch, to name none is to name them all."""
    return indices.some_axes(operation, dim, x.ndim) or tuple(range(x.ndim))


def _finish(x: Tensor, axes: tuple[int, ...], keepdim: bool) -> Tensor:
    return x if keepdim else x.squeeze(axes)


def _axes_to_choose_from(operation: str, x: Tensor, dim: Dims) -> tuple[int, ...]:
    axes = _axes(operation, x, dim)
    if 0 in (x.shape[axis] for axis in axes):
        raise errors.ShapeError(f"{operation}: axes {axes} of shape {x.shape} have no elements")
    return axes


def _largest(x: Tensor, axes: tuple[int, ...]) -> Tensor:
    return compute.reduce(maximum, LOWEST.get(x.dtype.arithmetic, -math.inf), x, axes)


@autocast_to_float32_on_gpus
def sum(x: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    """Add up along some axes: by default, all of them."""
    axes = _axes("sum", x, dim)
    return _finish(sum_over(x.to(dtype or widest(x.dtype, DType.int64)), axes), axes, keepdim)


@in_float32
def mean(x: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    """Return the average along some axes: by default, all of them."""
    x, axes = x.to(dtype), _axes("mean", x, dim)
    if not x.dtype.is_floating_point:
        raise errors.DTypeError(f"mean: the tensor is {x.dtype}; convert it with .float()")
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


def _upside_down(x: Tensor) -> Tensor:
    """Reverse the order of the values, so that a minimum is a maximum. Twice changes nothing."""
    return -x if x.dtype.is_floating_point else ~x


def amin(x: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """Return the smallest values. Ties share the gradient."""
    _axes_to_choose_from("amin", x, dim)
    return _upside_down(amax(_upside_down(x), dim, keepdim))


def argmin(x: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    """Return where the smallest values are. In a tie the first wins."""
    _axes_to_choose_from("argmin", x, dim)
    return argmax(_upside_down(detach(x)), dim, keepdim)


def max(x: Tensor, dim: int | Tensor | None = None, keepdim: bool = False) -> Any:
    """Return the largest of all, the larger of two tensors, or along an axis values and indices."""
    if isinstance(dim, Tensor):
        return x.maximum(dim)
    if dim is None:
        return amax(x, None, keepdim)
    return ValuesAndIndices(first_max(x, dim, keepdim), argmax(x, dim, keepdim))


def min(x: Tensor, dim: int | Tensor | None = None, keepdim: bool = False) -> Any:
    """Return the least of all, the lesser of two tensors, or along an axis values and indices."""
    if isinstance(dim, Tensor):
        return x.minimum(dim)
    if dim is None:
        return amin(x, None, keepdim)
    places = argmin(x, dim, keepdim)
    return ValuesAndIndices(_upside_down(first_max(_upside_down(x), dim, keepdim)), places)


def _as_truths_of(x: Tensor, truths: Tensor) -> Tensor:
    return truths.to(x.dtype) if x.dtype is DType.uint8 else truths  # PyTorch's bools once were.


def any(x: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """Return whether some element along some axes is true."""
    axes = indices.some_axes("any", dim, x.ndim)
    return _as_truths_of(x, _finish(_largest(x.bool(), axes), axes, keepdim))


def all(x: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """Return whether every element along some axes is true."""
    axes = indices.some_axes("all", dim, x.ndim)
    return _as_truths_of(x, _finish(compute.reduce(minimum, True, x.bool(), axes), axes, keepdim))


@in_float32
def var(
    x: Tensor, dim: Dims = None, unbiased: bool = True, keepdim: bool = False,
    *, correction: float | None = None,
) -> Tensor:  # fmt: skip
    """Return the variance along some axes. By default it divides by the count less 1."""
    if isinstance(dim, bool):  # PyTorch reads var(False) as var(unbiased=False).
        return var(x, unbiased=dim)
    count = math.prod(x.shape[axis] for axis in _axes("var", x, dim))
    freedom = count - (unbiased if correction is None else correction)
    return sum((x - mean(x, dim, True)) ** 2, dim, keepdim) / (freedom if freedom > 0 else 0)


def _root(x: Tensor, p: float) -> Tensor:
    """Return the p-th root, with a gradient of 0 rather than infinity at 0."""
    is_zero = x == 0
    return (x.masked_fill(is_zero, 1) ** (1 / p)).masked_fill(is_zero, 0)


@in_float32
def std(
    x: Tensor, dim: Dims = None, unbiased: bool = True, keepdim: bool = False,
    *, correction: float | None = None,
) -> Tensor:  # fmt: skip
    """Return the square root of `var`."""
    return _root(var(x, dim, unbiased, keepdim, correction=correction), 2)


@autocast_to_float32_on_gpus
@in_float32
def norm(x: Tensor, p: float | str | None = 2, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """Return the p-th root of the sum of the p-th powers of the absolute values."""
    p = 2 if p in ("fro", None) else p
    if not isinstance(p, int | float):
        raise NotImplementedError(f"norm: {p=} is not supported")
    if p == 0:
        return x.masked_fill(x != 0, 1).masked_fill(x == 0, 0).sum(dim, keepdim)
    if abs(p) == math.inf:
        return (
            (amax if p > 0 else amin)(x.abs(), dim, keepdim) if x.numel() else sum(x, dim, keepdim)
        )
    if p < 0:
        is_zero = x == 0  # One makes the norm 0, with no gradient.
        out = (x.masked_fill(is_zero, 1).abs() ** p).sum(dim, keepdim) ** (1 / p)
        return out.masked_fill(is_zero.sum(dim, keepdim) > 0, 0)
    if p < 1:  # The slope at 0 is infinite, and PyTorch gives 0 instead.
        return _root(_root(x.abs(), 1 / p).sum(dim, keepdim), p)
    return _root(((x if p == 2 else x.abs()) ** p).sum(dim, keepdim), p)


def var_mean(x: Tensor, dim: Dims = None, *args: Any, **options: Any) -> tuple[Tensor, Tensor]:
    """Return `var` and `mean`."""
    spread = var(x, dim, *args, **options)
    return spread, mean(x, None if isinstance(dim, bool) else dim).view(spread.shape)


def std_mean(x: Tensor, *args: Any, **options: Any) -> tuple[Tensor, Tensor]:
    """Return `std` and `mean`."""
    spread, middle = var_mean(x, *args, **options)
    return _root(spread, 2), middle


@autocast_to_float32_on_gpus
@in_float32
def logsumexp(x: Tensor, dim: Dims, keepdim: bool = False) -> Tensor:
    """Return `log(sum(exp(x)))` along some axes, without overflow."""
    largest = x.detach().amax(dim, keepdim=True)
    shift = largest.masked_fill(largest.isinf(), 0)
    out = (x - shift).exp().sum(dim, keepdim).log()
    return out + shift.view(out.shape)


def _running(name: str, combine: Callable[..., Tensor], x: Tensor, dim: int, dtype: Any) -> Tensor:
    """Fold every prefix at once. Each round doubles the stretch that an element has taken in.

    Floats are folded in float64, since a stretch may overflow where no prefix does.
    """
    axis, reach = indices.one_axis(name, dim, x.ndim), 1
    dtype = DType(dtype or widest(x.dtype, DType.int64))
    x = x.to(dtype).to(DType.float64 if dtype.is_floating_point else dtype, copy=True)
    while x.ndim and reach < x.shape[axis]:
        done, rest = x.split([reach, x.shape[axis] - reach], axis)
        x = joining.cat([done, combine(rest, x.narrow(axis, 0, rest.shape[axis]))], axis)
        reach *= 2
    return x.to(dtype)


@autocast_to_float32_on_gpus
def cumsum(x: Tensor, dim: int, *, dtype: DType | None = None) -> Tensor:
    """Return the running totals along an axis."""
    return _running("cumsum", lambda a, b: a + b, x, dim, dtype)


@autocast_to_float32_on_gpus
def cumprod(x: Tensor, dim: int, *, dtype: DType | None = None) -> Tensor:
    """Return the running products along an axis."""
    return _running("cumprod", lambda a, b: a * b, x, dim, dtype)


@autocast_to_float32_on_gpus
def prod(x: Tensor, dim: int | None = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    """Return the last running product, whose gradient is right even where `x` holds zeros."""
    if dtype is not None:
        return prod(x.to(dtype), dim, keepdim).to(dtype)
    if dim is None or not x.ndim:
        return prod(x.flatten(), 0)
    one = x.new_ones(x.sum(dim, keepdim=True).shape)
    out = cumprod(joining.cat([one, x], dim), dim).select(dim, -1)
    return out.unsqueeze(dim) if keepdim else out
