"""Comparisons, truth values, and choosing by them."""

import math
import operator
from collections.abc import Callable
from numbers import Number
from typing import Any

import numpy as np

from module0_operators.arithmetic import less
from module0_operators.given.dtypes import DType
from module0_operators.given.tracing import Operator
from module2_tensors.given import compute
from module2_tensors.given.compute import Operand
from module2_tensors.given.errors import DTypeError, ShapeError
from module2_tensors.given.more_rules import WHERE
from module2_tensors.given.pointwise import pointwise
from module2_tensors.given.tensor import Tensor

Binary = Callable[[Tensor, Operand], Tensor]


def _comparison(test: Operator) -> Binary:
    return lambda x, other: compute.map(test, x, other, dtype=DType.bool)


def _bitwise(combine: Operator) -> Binary:
    def method(x: Tensor, other: Operand) -> Tensor:
        if compute.result_dtype(x, other).is_floating_point:
            raise DTypeError("&, |, ^ and ~ need bools or integers; put comparisons in brackets")
        return compute.map(combine, x, other)

    return method


def _logical(combine: Binary) -> Binary:
    return lambda x, other: combine(x != 0, other != 0)


def _or_not_implemented(compare: Binary) -> Callable[[Tensor, Any], Any]:
    """Let Python answer `x == None` and the like."""
    numeric: Any = Tensor | Number | np.generic | np.ndarray
    return lambda x, other: compare(x, other) if isinstance(other, numeric) else NotImplemented


lt, le, ge, gt = map(_comparison, (less, operator.le, operator.ge, operator.gt))
eq, ne = map(_comparison, (operator.eq, operator.ne))
equals, differs = map(_or_not_implemented, (eq, ne))
and_, or_, xor = map(_bitwise, (operator.and_, operator.or_, operator.xor))
logical_and, logical_or, logical_xor = map(_logical, (and_, or_, xor))


def invert(x: Tensor) -> Tensor:
    return xor(x, True if x.dtype is DType.bool else -1)


def logical_not(x: Tensor) -> Tensor:
    return eq(x, 0)


def isnan(x: Tensor) -> Tensor:
    return ne(x, x)


def isinf(x: Tensor) -> Tensor:
    return eq(x.abs(), math.inf)


def isfinite(x: Tensor) -> Tensor:
    return lt(x.abs(), math.inf)


def isclose(
    x: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Tensor:
    gap = (x.detach() - other.detach()).abs()
    close = eq(x, other) | (isfinite(gap) & (gap <= atol + rtol * other.detach().abs()))
    return close | (isnan(x) & isnan(other)) if equal_nan else close


def allclose(x: Tensor, other: Tensor, *args: Any, **options: Any) -> bool:
    return bool(isclose(x, other, *args, **options).all())


def equal(x: Tensor, other: Tensor) -> bool:
    return x.shape == other.shape and bool(eq(x, other).all())


def where(condition: Tensor, input: Operand | None = None, other: Operand | None = None) -> Any:
    """Take `input` where the condition holds and `other` elsewhere, or with neither, say where."""
    if input is None and other is None:
        return condition.nonzero(as_tuple=True)
    if condition.dtype is not DType.bool:
        raise DTypeError(f"where: the condition must be bool, not {condition.dtype}; use .bool()")
    return pointwise(WHERE, condition, input, other)  # type: ignore[arg-type]


def kept_where(x: Tensor, condition: Tensor, other: Operand) -> Tensor:
    return where(condition, x, other)


def masked_fill(x: Tensor, mask: Tensor, value: Operand) -> Tensor:
    if mask.dtype is not DType.bool:
        raise DTypeError(f"masked_fill: the mask must be bool, not {mask.dtype}; use .bool()")
    if not isinstance(value, Tensor):
        is_fraction = compute.result_dtype(value).is_floating_point
        if is_fraction and not (x.dtype.is_floating_point or math.isfinite(value)):
            raise DTypeError(f"masked_fill: {x.dtype} cannot hold {value}; use .float()")
        value = compute.scalar(value, x.dtype, x.storage.device)
    return where(mask, value.to(x), x)


def _diagonals(operation: str, x: Tensor) -> Tensor:
    """Return how far each element of a matrix lies above the main diagonal."""
    if x.ndim < 2:
        raise ShapeError(f"{operation}: shape {x.shape} has fewer than two axes")
    rows, columns = x.shape[-2:]
    return compute.counting((columns,), x.device) - compute.counting((rows, 1), x.device)


def tril(x: Tensor, diagonal: int = 0) -> Tensor:
    return masked_fill(x, _diagonals("tril", x) > diagonal, 0)


def triu(x: Tensor, diagonal: int = 0) -> Tensor:
    return masked_fill(x, _diagonals("triu", x) < diagonal, 0)
