"""New tensors."""

from typing import Any

import numpy as np

from module0_operators.given.dtypes import DType
from module2_tensors.given import compute
from module2_tensors.given.shapes import as_shape
from module2_tensors.given.tensor import Tensor
from module2_tensors.layout import Shape, contiguous


def tensor(
    data: Any, dtype: DType | None = None, device: str = "cpu", requires_grad: bool = False
) -> Tensor:
    """Return a tensor that holds a copy of a number, nested lists or a NumPy array."""
    array = np.array(data, dtype, order="C")
    if (
        dtype is None
        and array.dtype == np.float64
        and not isinstance(data, np.ndarray | np.generic)
    ):
        array = array.astype(np.float32)
    if array.dtype.name not in DType.__members__:
        raise TypeError(f"tensor: {array.dtype} is not supported; pass dtype={'|'.join(DType)}")
    return compute.upload(array, device).requires_grad_(requires_grad)


def full(
    size: Shape, fill_value: float, dtype: DType | None = None, device: str = "cpu",
    requires_grad: bool = False,
) -> Tensor:  # fmt: skip
    if min(size, default=0) < 0:
        raise ValueError(f"a tensor cannot have the shape {size}")
    dtype = dtype or compute.result_dtype(fill_value)
    return compute.full(contiguous(tuple(size)), fill_value, dtype, device).requires_grad_(
        requires_grad
    )


def zeros(*size: Any, **options: Any) -> Tensor:
    return full(as_shape(size), 0.0, **options)


def ones(*size: Any, **options: Any) -> Tensor:
    return full(as_shape(size), 1.0, **options)
