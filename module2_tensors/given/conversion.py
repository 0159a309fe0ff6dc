"""Tensors to other dtypes and devices, to Python and NumPy, and to text in PyTorch's manner."""

from collections.abc import Callable
from typing import Any

import numpy as np

from module0_operators.given.dtypes import DType
from module2_tensors.given import compute, errors, shapes
from module2_tensors.given.tensor import Tensor, as_device
from module2_tensors.recording import record

OLD_NAMES = {
    "bool": "Bool", "uint8": "Byte", "int8": "Char", "int32": "Int", "int64": "Long",
    "float16": "Half", "bfloat16": "BFloat16", "float32": "Float", "float64": "Double",
}  # fmt: skip


def to(
    x: Tensor, *targets: Any, device: str | None = None, dtype: DType | None = None,
    non_blocking: bool = False, copy: bool = False, memory_format: Any = None,
) -> Tensor:  # fmt: skip
    """Return the tensor in a dtype, on a device, or like another tensor.

    `non_blocking` allows a transfer to finish later, and ours always finish first.
    """
    flags = [target for target in targets if isinstance(target, bool)]  # Those two, by position.
    copy = flags[1] if flags[1:] else copy
    for target in targets[: len(targets) - len(flags)]:
        if isinstance(target, Tensor):
            device, dtype = target.storage.device, target.dtype
        elif isinstance(target, DType):
            dtype = target
        elif isinstance(target, str | int):
            device = as_device(target)
        elif target is not None:
            raise TypeError(f"to: expected a dtype, a device or a tensor, got {target!r}")
    if memory_format not in (None, shapes.preserve_format):
        x = shapes.contiguous(x, memory_format)
    origin = x.storage.device
    if copy or dtype not in (None, x.dtype):
        x = record("to", compute.copy(x, dtype and DType(dtype)), [x], lambda grad_out: [grad_out])
    if device is None or as_device(device) == origin:
        return x
    out = compute.upload(compute.download(x).copy(), as_device(device))
    return record("to", out, [x], lambda grad_out: [to(grad_out, origin)])


def type(x: Tensor, dtype: Any = None) -> Any:
    """Convert to a dtype or to a tensor type, such as `FloatTensor`. With none, name its own."""
    names = {DType(name): f"torch.{old}Tensor" for name, old in OLD_NAMES.items()}
    if dtype is None:
        return names[x.dtype].replace(".", f".{x.device}." if x.device != "cpu" else ".")
    named = [one for one in names if names[one] == dtype]
    return to(x, named[0] if named else DType(getattr(dtype, "dtype", dtype)))


def pin_memory(x: Tensor) -> Tensor:
    """Return the tensor as it is: our transfers to a GPU are no quicker from any other memory."""
    return x


def type_as(x: Tensor, other: Tensor) -> Tensor:
    """Return the tensor in another's dtype, and on its device."""
    return to(x, other)


def to_bool(x: Tensor) -> Tensor:
    """Return the tensor as bool."""
    return to(x, DType.bool)


def byte(x: Tensor) -> Tensor:
    """Return the tensor as uint8."""
    return to(x, DType.uint8)


def char(x: Tensor) -> Tensor:
    """Return the tensor as int8."""
    return to(x, DType.int8)


def to_int(x: Tensor) -> Tensor:
    """Return the tensor as int32."""
    return to(x, DType.int32)


def long(x: Tensor) -> Tensor:
    """Return the tensor as int64."""
    return to(x, DType.int64)


def half(x: Tensor) -> Tensor:
    """Return the tensor as float16."""
    return to(x, DType.float16)


def bfloat16(x: Tensor) -> Tensor:
    """Return the tensor as bfloat16."""
    return to(x, DType.bfloat16)


def to_float(x: Tensor) -> Tensor:
    """Return the tensor as float32."""
    return to(x, DType.float32)


def double(x: Tensor) -> Tensor:
    """Return the tensor as float64."""
    return to(x, DType.float64)


def cpu(x: Tensor) -> Tensor:
    """Return the tensor on the CPU."""
    return to(x, "cpu")


def cuda(x: Tensor, device: str | int | None = None, non_blocking: bool = False) -> Tensor:
    """Return the tensor on the GPU."""
    return to(x, "cuda" if device is None else device)


def numpy(x: Tensor) -> np.ndarray:
    """Return the values as a NumPy array, which on the CPU shares their memory."""
    if x.dtype is DType.bfloat16:
        raise errors.DTypeError("numpy: NumPy has no bfloat16; convert with .float() first")
    array = compute.download(x)
    return array.view(np.float16) if x.dtype is DType.float16 else array


def values(x: Tensor) -> np.ndarray:
    """Return an array to look at, in a dtype that holds each value exactly."""
    return compute.download(compute.copy(x, DType.float32) if x.dtype.is_half else x)


def as_array(x: Tensor, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
    return np.array(numpy(x), dtype, copy=copy)


def tolist(x: Tensor) -> Any:
    """Return the values as nested lists of Python's numbers."""
    return values(x).tolist()


def item(x: Tensor) -> Any:
    """Return its one element, as a Python number."""
    if x.layout.size != 1:
        raise errors.ShapeError(f"item: a tensor of shape {x.shape} is not a single number")
    return values(x).item()


def as_bool(x: Tensor) -> bool:
    return bool(item(x))


def as_int(x: Tensor) -> int:
    return int(item(x))


def as_float(x: Tensor) -> float:
    return float(item(x))


def as_index(x: Tensor) -> int:
    if x.dtype.is_floating_point or x.layout.size != 1:
        raise TypeError(f"a {x.dtype} tensor of shape {x.shape} cannot stand for an integer")
    return int(item(x))


def _formatter(values: np.ndarray) -> Callable[[float], str]:
    """Return one way to write all these numbers, so that their columns line up."""
    if values.dtype.kind != "f":
        return lambda number: str(number).rjust(max(map(len, map(str, values.flat))))
    ordinary = values[np.isfinite(values) & (values != 0)].astype(float)
    low, high = (abs(ordinary).min(), abs(ordinary).max()) if ordinary.size else (1, 1)
    is_scientific = high > 1000 * low or high > 1e8 or low < 1e-4
    style = ".4e" if is_scientific else ".4f" if np.any(ordinary % 1) else "#.0f"
    width = max((len(f"{number:{style}}") for number in ordinary), default=1)
    return lambda number: f"{number:{style}}".rjust(width)


def describe(x: Tensor) -> str:
    shown = array = values(x)
    for axis, size in enumerate(x.shape):
        if array.size > 1000 and size > 6:
            shown = shown.take([0, 1, 2, -3, -2, -1], axis)
    style: Any = {"all": _formatter(shown)}
    with np.printoptions(linewidth=81, threshold=1000, edgeitems=3, formatter=style):
        text = np.array2string(array, separator=", ", prefix="tensor(")
    text = text.replace(", ...,", ",  ...,")
    implied = [DType.float32, DType.int64, DType.bool] if array.size else [DType.float32]
    notes = {
        f"device='{x.device}:0'": x.device != "cpu",
        f"size={x.shape}": array.size == 0 and x.ndim > 1,
        f"dtype={x.dtype!r}": x.dtype not in implied,
        "requires_grad=True" if x.is_leaf else f"grad_fn={x.grad_fn}": x.requires_grad,
    }
    return f"tensor({', '.join([text, *(note for note in notes if notes[note])])})"


def formatted(x: Tensor, style: str) -> str:
    return format(x.item() if style or x.ndim == 0 else describe(x), style)
