"""Comparisons, truth values, and choosing by them."""

import math
import operator
from collections.abc import Callable
from numbers import Number
from typing import Any

from module0_operators import arithmetic
from module0_operators.given.dtypes import DType
from module1_autodiff.rules import Rule
from module2_tensors.given import compute, errors
from module2_tensors.given.compute import Operand
from module2_tensors.given.pointwise import as_they_meet, pointwise
from module2_tensors.given.tensor import Tensor


def _compared(test: Callable[[Any, Any], bool], x: Tensor, other: Operand) -> Tensor:
    return compute.map(test, *as_they_meet([x, other]), dtype=DType.bool)


def _bitwise(combine: Callable[[int, int], int], x: Tensor, other: Operand) -> Tensor:
    if compute.result_dtype(x, other).is_floating_point:
        raise errors.DTypeError("&, |, ^ and ~ need bools or integers; bracket each comparison")
    return compute.map(combine, x, other)


def lt(x: Tensor, other: Operand) -> Tensor:
    """Return where `x < other`."""
    return _compared(arithmetic.less, x, other)


def le(x: Tensor, other: Operand) -> Tensor:
    """Return where `x <= other`."""
    return _compared(operator.le, x, other)


def gt(x: Tensor, other: Operand) -> Tensor:
    """Return where `x > other`."""
    return _compared(operator.gt, x, other)


def ge(x: Tensor, other: Operand) -> Tensor:
    """Return where `x >= other`."""
    return _compared(operator.ge, x, other)


def eq(x: Tensor, other: Operand) -> Tensor:
    """Return where `x == other`."""
    return _compared(operator.eq, x, other)


def ne(x: Tensor, other: Operand) -> Tensor:
    """Return where `x != other`."""
    return _compared(operator.ne, x, other)


def bitwise_and(x: Tensor, other: Operand) -> Tensor:
    """Return `x & other`, of bools or integers."""
    return _bitwise(operator.and_, x, other)


def bitwise_or(x: Tensor, other: Operand) -> Tensor:
    """Return `x | other`, of bools or integers."""
    return _bitwise(operator.or_, x, other)


def _shifted_left(x: int, count: int) -> int:
    return x << (count & 63) if 0 <= count < 64 else 0


def _shifted_right(x: int, count: int) -> int:
    return x >> (count if 0 <= count < 64 else 63)


def bitwise_left_shift(x: Tensor, other: Operand) -> Tensor:
    """Return `x << other`, of integers."""
    return _bitwise(_shifted_left, x, other)


def bitwise_right_shift(x: Tensor, other: Operand) -> Tensor:
    """Return `x >> other`, of integers. The sign is kept."""
    return _bitwise(_shifted_right, x, other)


def bitwise_xor(x: Tensor, other: Operand) -> Tensor:
    """Return `x ^ other`, of bools or integers."""
    return _bitwise(operator.xor, x, other)


def logical_and(x: Tensor, other: Tensor) -> Tensor:
    """Return where both are not 0."""
    return (x != 0) & (other != 0)


def logical_or(x: Tensor, other: Tensor) -> Tensor:
    """Return where at least one is not 0."""
    return (x != 0) | (other != 0)


def logical_xor(x: Tensor, other: Tensor) -> Tensor:
    """Return where exactly one is not 0."""
    return (x != 0) ^ (other != 0)


def _is_numeric(other: object) -> bool:
    return isinstance(other, Number) or hasattr(other, "dtype")


def equals(x: Tensor, other: Any) -> Tensor:
    """Do `==`, but let Python answer `x == None` and the like."""
    return eq(x, other) if _is_numeric(other) else NotImplemented


def differs(x: Tensor, other: Any) -> Tensor:
    return ne(x, other) if _is_numeric(other) else NotImplemented


def bitwise_not(x: Tensor) -> Tensor:
    """Return `~x`, of bools or integers."""
    return x ^ (True if x.dtype is DType.bool else -1)


def logical_not(x: Tensor) -> Tensor:
    """Return where an element is 0."""
    return x == 0


def isnan(x: Tensor) -> Tensor:
    """Return where an element is NaN."""
    return x != x


def isinf(x: Tensor) -> Tensor:
    """Return where an element is infinite."""
    return x.abs() == math.inf


def isfinite(x: Tensor) -> Tensor:
    """Return where an element is neither infinite nor NaN."""
    return x.abs() < math.inf


def isclose(
    x: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Tensor:
    """Return where `abs(x - other) <= atol + rtol * abs(other)`."""
    a, b = (y.detach() * 1.0 for y in (x, other))  # As floats, since integers could wrap round.
    gap = (a - b).abs()
    close = (x == other) | (isfinite(gap) & (gap <= atol + rtol * b.abs()))
    return close | (isnan(x) & isnan(other)) if equal_nan else close


def allclose(
    x: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> bool:
    """Return whether `isclose` holds everywhere."""
    return bool(isclose(x, other, rtol, atol, equal_nan).all())


def equal(x: Tensor, other: Tensor) -> bool:
    """Return whether two tensors have the same shape and the same values."""
    return x.shape == other.shape and bool((x == other).all())


def _where_backward(grad_out: float, condition: float, a: float, b: float) -> tuple[float, ...]:
    return (0.0, grad_out, 0.0) if condition else (0.0, 0.0, grad_out)


WHERE = Rule(arithmetic.where, _where_backward, keeps_integers=True)


def where(condition: Tensor, input: Any = None, other: Any = None) -> Any:
    """Take `input` where the condition holds and `other` elsewhere, or with neither, say where."""
    if input is None and other is None:
        return condition.nonzero(as_tuple=True)
    if condition.dtype is not DType.bool:
        raise errors.DTypeError(f"where, masked_fill: a mask is bool, not {condition.dtype}")
    return pointwise(WHERE, condition, input, other)


def kept_where(x: Tensor, condition: Tensor, other: Operand) -> Tensor:
    """Keep an element where the condition holds, and take `other` elsewhere."""
    return where(condition, x, other)


def masked_fill(x: Tensor, mask: Tensor, value: Operand) -> Tensor:
    """Return a copy with `value` wherever the mask is true."""
    if not isinstance(value, Tensor):
        is_fraction = compute.result_dtype(value).is_floating_point
        if is_fraction and not (x.dtype.is_floating_point or math.isfinite(value)):
            raise errors.DTypeError(f"masked_fill: {x.dtype} cannot hold {value}; use .float()")
        value = compute.scalar(compute.fitting(value, x.dtype), x.dtype, x.storage.device)
    return where(mask, value.to(x), x)


def _diagonals(operation: str, x: Tensor) -> Tensor:
    """Return how far each element of a matrix lies above the main diagonal."""
    if x.ndim < 2:
        raise errors.ShapeError(f"{operation}: shape {x.shape} has fewer than two axes")
    return compute.counting(x.shape[-1:], x.device) - compute.counting((x.shape[-2], 1), x.device)


def tril(x: Tensor, diagonal: int = 0) -> Tensor:
    """Return matrices with zeros above a diagonal."""
    return masked_fill(x, _diagonals("tril", x) > diagonal, 0)


def triu(x: Tensor, diagonal: int = 0) -> Tensor:
    """Return matrices with zeros below a diagonal."""
    return masked_fill(x, _diagonals("triu", x) < diagonal, 0)
