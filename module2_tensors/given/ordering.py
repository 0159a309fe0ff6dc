"""Operations whose indices are found on the host. They wait for their input, so `jit` refuses them.

The values are then gathered on the device, which also gives them their gradient.
"""

from typing import Any

import numpy as np

from module2_tensors.given import compute
from module2_tensors.given.errors import ShapeError
from module2_tensors.given.indices import one_axis
from module2_tensors.given.reductions import ValuesAndIndices
from module2_tensors.given.tensor import Tensor
from module2_tensors.reduction_gradients import gather_along


def argsort(x: Tensor, dim: int = -1, descending: bool = False, stable: bool = False) -> Tensor:
    """Return the order that sorts an axis, with NaN as the largest. It is always stable."""
    axis, values = one_axis("sort", dim, x.ndim), compute.download(x)
    if descending:  # Sort from the far end and reverse that, so that ties keep their order.
        backwards = np.argsort(np.flip(values, axis), axis, kind="stable")
        order = x.size(axis) - 1 - np.flip(backwards, axis)
    else:
        order = np.argsort(values, axis, kind="stable")
    return compute.upload(order.astype(np.int64), x.storage.device)


def sort(x: Tensor, dim: int = -1, descending: bool = False, stable: bool = False) -> Any:
    order = argsort(x, dim, descending, stable)
    return ValuesAndIndices(gather_along(x, order, dim % x.ndim), order)


def topk(x: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Any:
    """Return the k largest or smallest. They are sorted even if any order would do."""
    if not 0 <= k <= x.size(dim):
        raise ShapeError(f"topk: cannot take {k} along axis {dim} of shape {x.shape}")
    order = argsort(x, dim, largest).narrow(dim, 0, k).contiguous()
    return ValuesAndIndices(gather_along(x, order, dim % x.ndim), order)


def nonzero(x: Tensor, as_tuple: bool = False) -> Any:
    places = compute.upload(np.argwhere(compute.download(x)).astype(np.int64), x.storage.device)
    return places.unbind(1) if as_tuple else places
