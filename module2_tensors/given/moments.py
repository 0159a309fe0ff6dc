"""Reductions that are composed from simpler ones: spreads, norms, and running totals."""

import math
from collections.abc import Callable
from typing import Any

from module0_operators.given.dtypes import DType, widest
from module2_tensors.given.indices import one_axis, some_axes
from module2_tensors.given.joining import cat
from module2_tensors.given.reductions import Dims
from module2_tensors.given.tensor import Tensor


def var(
    x: Tensor, dim: Dims = None, unbiased: bool = True, keepdim: bool = False,
    *, correction: float | None = None,
) -> Tensor:  # fmt: skip
    if isinstance(dim, bool):  # PyTorch reads var(False) as var(unbiased=False).
        return var(x, unbiased=dim)
    count = math.prod(x.shape[axis] for axis in some_axes("var", dim, x.ndim))
    freedom = max(0, count - (unbiased if correction is None else correction))
    return (x - x.mean(dim, keepdim=True)).square().sum(dim, keepdim) / freedom


def _root(x: Tensor, p: float) -> Tensor:
    """Return the p-th root, with a gradient of 0 rather than infinity at 0."""
    is_zero = x == 0
    return (x.masked_fill(is_zero, 1) ** (1 / p)).masked_fill(is_zero, 0)


def std(x: Tensor, *args: Any, **options: Any) -> Tensor:
    return _root(var(x, *args, **options), 2)


def norm(
    x: Tensor, p: float | str | None = "fro", dim: Dims = None, keepdim: bool = False
) -> Tensor:
    p = 2 if p in ("fro", None) else p
    if not isinstance(p, int | float) or p <= 0:
        raise NotImplementedError(f"norm: {p=} is not supported")
    if p == math.inf:
        return x.abs().amax(dim, keepdim)
    return _root(((x if p == 2 else x.abs()) ** p).sum(dim, keepdim), p)


def logsumexp(x: Tensor, dim: Dims, keepdim: bool = False) -> Tensor:
    largest = x.detach().amax(dim, keepdim=True)
    shift = largest.masked_fill(largest.isinf(), 0)
    out = (x - shift).exp().sum(dim, keepdim).log()
    return out + shift.view(out.shape)


def _running(name: str, combine: Callable[..., Tensor], x: Tensor, dim: int, dtype: Any) -> Tensor:
    """Fold every prefix at once. Each round doubles the stretch that an element has taken in."""
    axis, reach = one_axis(name, dim, x.ndim), 1
    x = x.to(dtype or widest(x.dtype, DType.int64)).clone()
    while x.ndim and reach < x.shape[axis]:
        done, rest = x.split([reach, x.shape[axis] - reach], axis)
        x = cat([done, combine(rest, x.narrow(axis, 0, rest.shape[axis]))], axis)
        reach *= 2
    return x


def cumsum(x: Tensor, dim: int, *, dtype: DType | None = None) -> Tensor:
    return _running("cumsum", Tensor.add, x, dim, dtype)


def cumprod(x: Tensor, dim: int, *, dtype: DType | None = None) -> Tensor:
    return _running("cumprod", Tensor.mul, x, dim, dtype)


def prod(x: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    """Return the last running product, whose gradient is right even where `x` holds zeros."""
    if dim is None:
        return prod(x.flatten(), 0)
    one = x.new_ones(x.sum(dim, keepdim=True).shape)
    out = cumprod(cat([one, x], dim), dim).select(dim, -1)
    return out.unsqueeze(dim) if keepdim else out
