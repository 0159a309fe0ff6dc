"""What `copy` and `pickle` do to a tensor. Each result is a new leaf, with its own gradient."""

import copy
from typing import Any

import numpy as np

from module2_tensors.given import compute
from module2_tensors.given.tensor import Tensor
from module2_tensors.layout import contiguous

OWN = "storage", "layout", "edge", "base", "trail", "grad"


def _extras(x: Tensor) -> dict[str, Any]:
    """Return the attributes that a user has given a tensor."""
    return {name: value for name, value in vars(x).items() if name not in OWN}


def leaf(kind: type[Tensor], data: Tensor, requires_grad: bool) -> Tensor:
    out = object.__new__(kind)
    out.storage, out.layout = data.storage, data.layout
    return out.requires_grad_(requires_grad)


def shallow(x: Tensor) -> Tensor:
    """Return a tensor of the same class, over the same memory."""
    out = leaf(type(x), x, x.requires_grad)
    vars(out).update(_extras(x))
    return out


def deep(x: Tensor, memo: dict[Any, Any]) -> Tensor:
    """Copy values, gradient and attributes. Tensors that shared memory share the copy of it."""
    if not x.is_leaf:
        raise RuntimeError("deepcopy: a tensor with a history cannot be copied; detach() it first")
    if x.storage not in memo:
        whole = Tensor(x.storage, contiguous((x.storage.buffer.size,)))
        memo[x.storage] = compute.copy(whole).storage
    out = memo[id(x)] = leaf(type(x), Tensor(memo[x.storage], x.layout), x.requires_grad)
    out.grad = copy.deepcopy(x.grad, memo)
    vars(out).update(copy.deepcopy(_extras(x), memo))
    return out


def pickled(x: Tensor, protocol: Any) -> tuple[Any, ...]:
    """Return how to make the tensor again: a function, its arguments, and attributes to set."""
    arguments = type(x), np.array(compute.download(x)), x.storage.device, x.requires_grad
    return unpickled, arguments, _extras(x)


def unpickled(kind: type[Tensor], values: np.ndarray, device: str, requires_grad: bool) -> Tensor:
    """Pickles name this function, so it must keep its name, its place and its arguments."""
    return leaf(kind, compute.upload(values, device), requires_grad)
