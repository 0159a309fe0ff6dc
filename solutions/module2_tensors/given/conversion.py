"""Tensors to Python and NumPy, and to other dtypes and devices."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from module0_operators.given.dtypes import DType
from module2_tensors.given import compute
from module2_tensors.given.errors import ShapeError
from module2_tensors.given.tensor import Tensor, as_device
from module2_tensors.recording import record


def numpy(x: Tensor) -> np.ndarray:
    """Return the tensor as an array, which on the CPU shares its memory."""
    return compute.download(x)


def array(x: Tensor, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
    return np.array(compute.download(x), dtype, copy=copy)


def tolist(x: Tensor) -> Any:
    return compute.download(x).tolist()


def item(x: Tensor) -> Any:
    if x.layout.size != 1:
        raise ShapeError(f"item: a tensor of shape {x.shape} is not a single number")
    return compute.download(x).item()


def _number(kind: type) -> Callable[[Tensor], Any]:
    return lambda x: kind(item(x))


as_bool, as_int, as_float = map(_number, (bool, int, float))


def as_index(x: Tensor) -> int:
    if x.dtype.is_floating_point or x.layout.size != 1:
        raise TypeError(f"a {x.dtype} tensor of shape {x.shape} cannot stand for an integer")
    return int(item(x))


def to(
    x: Tensor, *targets: Any, device: str | None = None, dtype: DType | None = None,
    non_blocking: bool = False, copy: bool = False,
) -> Tensor:  # fmt: skip
    """Return the tensor in a dtype, on a device, or like another tensor.

    `non_blocking` allows a transfer to finish later, and ours always finish first.
    """
    for target in targets:
        if isinstance(target, Tensor):
            device, dtype = target.storage.device, target.dtype
        elif isinstance(target, DType):
            dtype = target
        elif isinstance(target, str):
            device = target
        elif target is not None:
            raise TypeError(f"to: expected a dtype, a device or a tensor, got {target!r}")
    origin = x.storage.device
    if copy or dtype not in (None, x.dtype):
        x = record("to", compute.copy(x, dtype and DType(dtype)), [x], lambda grad_out: [grad_out])
    if device is None or as_device(device) == origin:
        return x
    out = compute.upload(compute.download(x).copy(), as_device(device))
    return record("to", out, [x], lambda grad_out: [to(grad_out, origin)])


def with_type(x: Tensor, dtype: Any) -> Tensor:
    """Convert to a dtype, or to that of a tensor type such as `FloatTensor`."""
    return to(x, DType(getattr(dtype, "dtype", dtype)))


def _converter(target: str) -> Callable[..., Tensor]:
    return lambda x, *, non_blocking=False: to(x, target)


to_bool, to_long, to_float, to_double = map(_converter, DType)
cpu, cuda = map(_converter, ("cpu", "cuda"))


def deepcopy(x: Tensor, memo: dict[int, Any]) -> Tensor:
    """Return a new leaf of the same class, with copies of the values and the gradient."""
    if not x.is_leaf:
        raise RuntimeError("deepcopy: a tensor with a history cannot be copied; detach() it first")
    out = object.__new__(type(x))
    out.data = compute.copy(x)
    for name in vars(x).keys() - {"storage", "layout", "edge", "base"}:
        setattr(out, name, copy.deepcopy(getattr(x, name), memo))
    return out.requires_grad_(x.requires_grad)
