"""Changing a tensor in place. Writing to a view extends the history of its base."""

from collections.abc import Callable
from typing import Any

from module0_operators.given.dtypes import DType
from module1_autodiff import rules
from module1_autodiff.rules import Rule
from module2_tensors.given import compute
from module2_tensors.given.backend import identity
from module2_tensors.given.compute import Operand
from module2_tensors.given.elementwise import scaled
from module2_tensors.given.errors import DTypeError, ShapeError
from module2_tensors.given.geometry import overlaps_itself
from module2_tensors.given.history import Share, grad_mode
from module2_tensors.given.pointwise import pointwise, rule_dtype
from module2_tensors.given.tensor import Tensor
from module2_tensors.pointwise_gradients import sum_to_shape
from module2_tensors.recording import is_recorded, record
from module2_tensors.view_gradients import same_view_of


def check_writable(operation: str, x: Tensor) -> None:
    if overlaps_itself(x.layout):
        raise RuntimeError(
            f"{operation}: cannot write to shape {x.shape} with strides {x.layout.strides}, in "
            "which several elements share one place in memory; clone() it first"
        )
    if is_recorded([x]) and x.owner.is_leaf:
        raise RuntimeError(
            f"{operation}: cannot change a leaf that requires a gradient, except inside no_grad()"
        )


def copy_(x: Tensor, src: Operand) -> Tensor:
    """Overwrite `x` with a tensor or number that broadcasts to its shape."""
    check_writable("copy_", x)
    if not isinstance(src, Tensor):
        compute.result_dtype(src)  # Refuses anything but a number.
        src = compute.scalar(src, x.dtype, x.storage.device)
    src = src if src.storage.device == x.storage.device else src.to(x.device)
    try:
        compute.map(identity, src, out=x)
    except ShapeError:
        raise ShapeError(f"copy_: cannot write shape {src.shape} into shape {x.shape}") from None
    view, base, shape = x.layout, x.owner.layout, src.shape

    def backward(grad_out: Tensor) -> list[Tensor | None]:
        if view == base:
            return [None, sum_to_shape(grad_out, shape)]
        grad_before = Share(grad_out, base, base).own()
        overwritten = same_view_of(grad_before, view, base)
        grad_src = sum_to_shape(compute.copy(overwritten), shape)
        compute.map(identity, 0, out=overwritten)
        return [grad_before, grad_src]

    record("copy_", x.owner, [x.owner, src], backward)
    return x


def _check_fits(name: str, x: Tensor, dtype: DType) -> None:
    if dtype is not x.dtype and not x.dtype.is_floating_point and dtype is not DType.bool:
        raise DTypeError(f"{name}: a result of {dtype} cannot be stored in a tensor of {x.dtype}")


def _spared(y: Any, x: Tensor) -> Any:
    """Return `y`, or a copy if writing to `x` would change it: a gradient may need its values."""
    return y.clone() if isinstance(y, Tensor) and y.storage is x.storage else y


def update(rule: Rule, x: Tensor, *others: Operand) -> Tensor:
    """Overwrite `x` with the rule applied to `x` and the others."""
    name = f"{rule.forward.__name__}_"
    check_writable(name, x)
    _check_fits(name, x, rule_dtype(rule, x, *others))
    if not is_recorded([x, *(other for other in others if isinstance(other, Tensor))]):
        return compute.map(rule.forward, x, *others, out=x)
    return copy_(x, pointwise(rule, *(_spared(y, x) for y in (x, *others))))


def add_(x: Tensor, other: Operand, *, alpha: float = 1) -> Tensor:
    return update(rules.ADD, x, scaled(other, alpha))


def sub_(x: Tensor, other: Operand, *, alpha: float = 1) -> Tensor:
    return update(rules.SUB, x, scaled(other, alpha))


def mul_(x: Tensor, other: Operand) -> Tensor:
    return update(rules.MUL, x, other)


def fill_(x: Tensor, value: Operand) -> Tensor:
    if isinstance(value, Tensor) and value.ndim:
        raise ShapeError(f"fill_: the value must be one number, not shape {value.shape}")
    return copy_(x, value)


def zero_(x: Tensor) -> Tensor:
    return copy_(x, 0)


def _in_place(method: str) -> Callable[..., Tensor]:
    """Return the version of a method that stores its result in the tensor."""

    def overwrite(x: Tensor, *args: Any, **options: Any) -> Tensor:
        check_writable(f"{method}_", x)
        operands = [_spared(y, x) if grad_mode.enabled else y for y in (x, *args)]
        result = getattr(Tensor, method)(*operands, **options)
        _check_fits(f"{method}_", x, result.dtype)
        return copy_(x, result)

    return overwrite


div_, floor_divide_, remainder_, pow_ = map(_in_place, ("div", "floor_divide", "remainder", "pow"))
neg_, abs_, sqrt_, exp_, log_ = map(_in_place, ("neg", "abs", "sqrt", "exp", "log"))
relu_, sigmoid_, tanh_, clamp_ = map(_in_place, ("relu", "sigmoid", "tanh", "clamp"))
lerp_, addcmul_, addcdiv_ = map(_in_place, ("lerp", "addcmul", "addcdiv"))
masked_fill_, tril_, triu_ = map(_in_place, ("masked_fill", "tril", "triu"))
and_, or_, xor_ = map(_in_place, ("__and__", "__or__", "__xor__"))
