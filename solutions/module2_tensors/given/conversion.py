"""Tensors to Python and NumPy, and to other dtypes and devices."""

from typing import Any

import numpy as np

from module0_operators.given.dtypes import DType
from module2_tensors.given import compute
from module2_tensors.given.tensor import Tensor
from module2_tensors.recording import record


def numpy(x: Tensor) -> np.ndarray:
    """Return the tensor as an array, which on the CPU shares its memory."""
    return compute.download(x)


def tolist(x: Tensor) -> Any:
    return compute.download(x).tolist()


def item(x: Tensor) -> Any:
    if x.layout.size != 1:
        raise ValueError(f"item: a tensor of shape {x.shape} is not a single number")
    return compute.download(x).item()


def truth(x: Tensor) -> bool:
    return bool(item(x))


def describe(x: Tensor) -> str:
    return f"tensor({np.array2string(compute.download(x), precision=4, separator=', ')})"


def to(x: Tensor, target: str) -> Tensor:
    """Return the tensor in another dtype, or on another device."""
    if target in (x.dtype, x.device):
        return x
    if isinstance(target, DType):
        return record("to", compute.copy(x, target), [x], lambda grad_out: [grad_out])
    origin = x.device
    out = compute.upload(compute.download(x).copy(), target)
    return record("to", out, [x], lambda grad_out: [to(grad_out, origin)])
