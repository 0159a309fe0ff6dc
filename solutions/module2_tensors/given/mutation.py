"""Changing a tensor in place: the checks, and the methods. Your `in_place` keeps the history."""

from functools import partial
from typing import Any

from module0_operators import arithmetic
from module0_operators.given.dtypes import DType
from module2_tensors import in_place, pointwise_gradients, recording
from module2_tensors.given import compute, elementwise, geometry
from module2_tensors.given.backend import identity
from module2_tensors.given.errors import DTypeError, ShapeError
from module2_tensors.given.tensor import Tensor
from module2_tensors.layout import Shape

# With no history to keep, these write straight into the tensor.
ONE_PASS = {"add": arithmetic.add, "sub": arithmetic.sub, "mul": arithmetic.mul}


def _check_writable(name: str, x: Tensor) -> None:
    if geometry.overlaps_itself(x.layout):
        fault = f"in shape {x.shape} with strides {x.stride()}, several elements share one place"
        advice = "A clone() can be written to, but leaves this memory as it is"
        advice += ". To add into it, use compute.map with add=True" * (name == "add_")
        raise RuntimeError(f"{name}: cannot write, since {fault}. {advice}")
    if recording.is_recorded([x]) and x.owner.is_leaf:
        raise RuntimeError(f"{name}: a leaf that requires a gradient changes only inside no_grad()")


def _check_fits(name: str, x: Tensor, dtype: DType) -> None:
    if dtype.kind > x.dtype.kind:
        raise DTypeError(f"{name}: a result of {dtype} cannot be stored in a tensor of {x.dtype}")


def copy_(x: Tensor, src: compute.Operand) -> Tensor:
    """Overwrite `x` with a tensor or number that broadcasts to its shape."""
    return store(x, src, is_derived=False)


def store(x: Tensor, src: compute.Operand, is_derived: bool = True) -> Tensor:
    """Do `copy_`. Old values get a gradient of 0, not None, unless `src` was derived from them."""
    _check_writable("copy_", x)
    if not isinstance(src, Tensor):
        compute.result_dtype(src)  # Refuses anything but a number.
        src = compute.scalar(compute.fitting(src, x.dtype), x.dtype, x.storage.device)
    source = src.to(x.storage.device)
    try:
        compute.map(identity, source, out=x)
    except ShapeError:
        raise ShapeError(f"copy_: cannot write shape {src.shape} into shape {x.shape}") from None
    needs_zeros = x.requires_grad and not is_derived
    if x.layout == x.owner.layout and not needs_zeros:  # Nothing is left of the old tensor.
        backward = partial(_all_to_the_source, src.shape)
        recording.record("copy_", x.owner, [x.owner, source], backward)
    elif x.dtype.is_floating_point and recording.is_recorded([x.owner, source]):
        in_place.record_write(x, source)
    return x


def _all_to_the_source(shape: Shape, grad_out: Tensor) -> list[Tensor | None]:
    return [None, pointwise_gradients.sum_to_shape(grad_out, shape)]


def fill_(x: Tensor, value: compute.Operand) -> Tensor:
    """Store one value throughout."""
    if isinstance(value, Tensor) and value.ndim:
        raise ShapeError(f"fill_: the value must be one number, not shape {value.shape}")
    return copy_(x, value)


def zero_(x: Tensor) -> Tensor:
    """Store 0 throughout."""
    return copy_(x, 0)


def overwrite(x: Tensor, method: str, *args: Any, **options: Any) -> Tensor:
    """Store the result of one of its methods in a tensor: this is `exp_`, `+=` and so on."""
    _check_writable(name := f"{method}_", x)
    if recording.is_recorded([y for y in (x, *args, *options.values()) if isinstance(y, Tensor)]):
        operands = [in_place.spared(y, x) for y in (x, *args)]
        result = getattr(Tensor, method)(*operands, **options)
    elif method in ONE_PASS:
        other = elementwise.scaled(*args, **options)
        _check_fits(name, x, compute.result_dtype(x, other))
        return compute.map(ONE_PASS[method], x, other, out=x)
    else:
        result = getattr(x, method)(*args, **options)
    _check_fits(name, x, result.dtype)
    return store(x, result)
