"""New tensors. `options` are always `dtype`, `device` and `requires_grad`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from module0_operators.given.dtypes import DType
from module2_tensors.given import compute, shapes
from module2_tensors.given.errors import DTypeError, ShapeError
from module2_tensors.given.tensor import Size, Tensor, as_device
from module2_tensors.layout import Shape, contiguous


def _from_array(array: np.ndarray, device: str | None) -> Tensor:
    if array.dtype.name not in DType.__members__:
        raise DTypeError(f"tensor: {array.dtype} is not supported; convert to {', '.join(DType)}")
    return compute.upload(array.astype(array.dtype.name, copy=False), as_device(device))


def tensor(
    data: Any, dtype: DType | None = None, device: str | None = None, requires_grad: bool = False
) -> Tensor:
    """Return a tensor that holds a copy of a number, nested lists, a NumPy array or a tensor."""
    if isinstance(data, Tensor):
        return data.detach().to(device, dtype, copy=True).requires_grad_(requires_grad)
    array, first = np.array(data, dtype, order="C"), data
    while isinstance(first, list | tuple) and first:
        first = first[0]
    if dtype is None and array.dtype == np.float64 and not hasattr(first, "dtype"):
        array = array.astype(np.float32)
    return _from_array(array, device).requires_grad_(requires_grad)


def from_numpy(array: np.ndarray) -> Tensor:
    """Return a tensor that shares an array's memory, if that is writable and has no gaps."""
    if not isinstance(array, np.ndarray):
        raise TypeError(f"from_numpy: expected an array, got {type(array).__name__}")
    order = sorted(range(array.ndim), key=lambda axis: -array.strides[axis])
    stored = _from_array(array.transpose(order), "cpu")
    return Tensor(stored.storage, stored.permute(np.argsort(order).tolist()).layout)


def as_tensor(data: Any, dtype: DType | None = None, device: str | None = None) -> Tensor:
    """Like `tensor`, but with no copy where none is needed."""
    if isinstance(data, np.ndarray) and dtype in (None, data.dtype.name):
        data = from_numpy(data)
    return data.to(device, dtype) if isinstance(data, Tensor) else tensor(data, dtype, device)


@dataclass
class TensorType:
    """PyTorch's old way to make a tensor: `LongTensor(2, 3)` is a shape, and `([2, 3])` is data."""

    dtype: DType

    def __call__(self, *arguments: Any) -> Tensor:
        if len(arguments) == 1 and not isinstance(arguments[0], int | Size):
            return tensor(arguments[0], self.dtype)
        return zeros(*arguments or (0,), dtype=self.dtype)


FloatTensor, LongTensor = TensorType(DType.float32), TensorType(DType.int64)


def checked_shape(sizes: Any) -> Shape:
    if min(shape := shapes.as_shape(sizes), default=0) < 0:
        raise ShapeError(f"a tensor cannot have the shape {shape}")
    return shape


def full(
    size: Shape, fill_value: float, dtype: DType | None = None, device: str | None = None,
    requires_grad: bool = False,
) -> Tensor:  # fmt: skip
    value = fill_value.item() if isinstance(fill_value, Tensor) else fill_value
    layout, dtype = contiguous(checked_shape(size)), DType(dtype or compute.result_dtype(value))
    return compute.full(layout, value, dtype, as_device(device)).requires_grad_(requires_grad)


def zeros(*sizes: Any, size: Shape = (), **options: Any) -> Tensor:
    return full(sizes or size, 0.0, **options)


def ones(*sizes: Any, size: Shape = (), **options: Any) -> Tensor:
    return full(sizes or size, 1.0, **options)


def _along_line(
    count: int, start: float, step: float, usual: DType,
    dtype: DType | None = None, device: str | None = None, requires_grad: bool = False,
) -> Tensor:  # fmt: skip
    places = compute.counting(checked_shape([count]), as_device(device))
    line = places.to(DType.float64 if usual.is_floating_point else usual) * step + start
    return line.to(dtype or usual).requires_grad_(requires_grad)


def arange(start: float = 0, end: float | None = None, step: float = 1, **options: Any) -> Tensor:
    bounds = (0, start, step) if end is None else (start, end, step)
    start, end, step = (n.item() if isinstance(n, Tensor) else n for n in bounds)
    if step == 0 or (end - start) * step < 0:
        raise ShapeError(f"arange: steps of {step} do not lead from {start} to {end}")
    count = math.ceil((end - start) / step)
    return _along_line(count, start, step, compute.result_dtype(start, end, step), **options)


def linspace(start: float, end: float, steps: int, **options: Any) -> Tensor:
    step = float(end - start) / max(steps - 1, 1)
    return _along_line(steps, float(start), step, DType.float32, **options)


def eye(n: int, m: int | None = None, *, requires_grad: bool = False, **options: Any) -> Tensor:
    return ones(n, n if m is None else m, **options).tril().triu().requires_grad_(requires_grad)


def new(make: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Return a version of `make` that takes its dtype and device from a tensor, unless told."""

    def maker(x: Tensor, *args: Any, dtype: Any = None, device: Any = None, **options: Any) -> Any:
        return make(*args, dtype=dtype or x.dtype, device=device or x.storage.device, **options)

    return maker


def like(make: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Return a version of `make` that takes the shape from that tensor too."""
    return lambda input, *args, **options: new(make)(input, input.shape, *args, **options)


new_tensor, new_full, new_zeros, new_ones = new(tensor), new(full), new(zeros), new(ones)
full_like, zeros_like, ones_like = like(full), like(zeros), like(ones)
empty, new_empty, empty_like = zeros, new_zeros, zeros_like  # Any values would do.
