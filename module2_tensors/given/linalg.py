"""`torch.linalg`, and the sums of products that go with it."""

import math
from collections.abc import Sequence
from typing import Any

from module2_tensors.given.errors import ShapeError
from module2_tensors.given.products import einsum
from module2_tensors.given.reductions import Dims
from module2_tensors.given.tensor import Tensor

__all__ = ["norm", "vector_norm"]


def vector_norm(
    x: Tensor, ord: float = 2, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None
) -> Tensor:
    """Return the norm of the elements along some axes, taken as one vector."""
    return x.to(dtype).norm(ord, dim, keepdim)


def norm(
    A: Tensor, ord: Any = None, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None
) -> Tensor:
    """Return a vector's norm along one axis, or a matrix's along two."""
    axes = tuple(range(A.ndim)) if dim is None else dim if isinstance(dim, Sequence) else (dim,)
    if ord in (None, "fro") or len(axes) == 1:
        return A.to(dtype).norm(ord, dim, keepdim)
    if len(axes) != 2 or ord == "nuc" or abs(ord) not in (1, math.inf):
        raise NotImplementedError(f"linalg.norm: {ord=} is not supported over {len(axes)} axes")
    summed, other = axes if abs(ord) == 1 else axes[::-1]
    totals = A.to(dtype).abs().sum(summed, keepdim=True)
    out = (totals.amax if ord > 0 else totals.amin)(other, keepdim=True)
    return out if keepdim else out.squeeze(axes)


def dist(x: Tensor, other: Tensor, p: float = 2) -> Tensor:
    """Return the norm of a difference."""
    return (x - other).norm(p)


def cdist(x1: Tensor, x2: Tensor, p: float = 2.0, compute_mode: str | None = None) -> Tensor:
    """Return the distance from each row of one matrix to each of another, always by differences."""
    return (x1.unsqueeze(-2) - x2.unsqueeze(-3)).norm(p, -1)


def _plus_product(x: Tensor, product: Tensor, beta: float, alpha: float) -> Tensor:
    """If `beta` is 0, not even a NaN in `x` counts."""
    if not product.is_floating_point():
        beta, alpha = int(beta), int(alpha)
    product, x = product if alpha == 1 else product * alpha, x.expand(product.shape)
    return product + (
        x if beta == 1 else x * beta if beta else x.masked_fill(x.new_ones(()) > 0, 0)
    )


def addmm(x: Tensor, mat1: Tensor, mat2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """Return `beta * x + alpha * mat1 @ mat2`."""
    return _plus_product(x, mat1.mm(mat2), beta, alpha)


def baddbmm(
    x: Tensor, batch1: Tensor, batch2: Tensor, *, beta: float = 1, alpha: float = 1
) -> Tensor:
    """Return `beta * x + alpha * batch1 @ batch2`."""
    return _plus_product(x, batch1.bmm(batch2), beta, alpha)


def tensordot(a: Tensor, b: Tensor, dims: Any = 2) -> Tensor:
    """Multiply, and sum over so many last axes of one and first of the other, or over two lists."""
    dims = dims.tolist() if isinstance(dims, Tensor) else dims
    ours, theirs = (range(a.ndim - dims, a.ndim), range(dims)) if isinstance(dims, int) else dims
    if len(ours) != len(theirs):
        raise ShapeError(f"tensordot: {dims} must name equally many axes of each")
    left, right = list("abcdefghijklm"[: a.ndim]), list("nopqrstuvwxyz"[: b.ndim])
    for one, other in zip(ours, theirs):
        right[other] = left[one]
    return einsum(f"{''.join(left)},{''.join(right)}", a, b)
