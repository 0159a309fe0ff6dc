"""Changing a tensor in place. Writing to a view extends the history of its base."""

from module1_autodiff import rules
from module1_autodiff.rules import Rule
from module2_tensors.given import compute
from module2_tensors.given.backend import identity
from module2_tensors.given.compute import Operand
from module2_tensors.given.geometry import overlaps_itself
from module2_tensors.given.history import Share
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
        src = compute.scalar(src, x.dtype, x.storage.device)
    src = src.to(x.device)
    compute.map(identity, src, out=x)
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


def update(rule: Rule, x: Tensor, *others: Operand) -> Tensor:
    """Overwrite `x` with the rule applied to `x` and the others."""
    name = f"{rule.forward.__name__}_"
    check_writable(name, x)
    dtype = rule_dtype(rule, x, *others)
    if dtype is not x.dtype and not x.dtype.is_floating_point:
        raise TypeError(f"{name}: a result of {dtype} cannot be stored in a tensor of {x.dtype}")
    if not is_recorded([x, *(other for other in others if isinstance(other, Tensor))]):
        return compute.map(rule.forward, x, *others, out=x)
    # The gradient may need values that are about to be overwritten, so compute from copies.
    operands = [
        y.clone() if isinstance(y, Tensor) and y.storage is x.storage else y for y in (x, *others)
    ]
    return copy_(x, pointwise(rule, *operands))


def add_(x: Tensor, other: Operand) -> Tensor:
    return update(rules.ADD, x, other)


def sub_(x: Tensor, other: Operand) -> Tensor:
    return update(rules.SUB, x, other)


def mul_(x: Tensor, other: Operand) -> Tensor:
    return update(rules.MUL, x, other)
