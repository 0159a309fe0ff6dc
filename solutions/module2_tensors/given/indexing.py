"""`x[...]`, for reading and for writing."""

import operator
from typing import Any

from module2_tensors import views
from module2_tensors.given.compute import Operand
from module2_tensors.given.indices import in_range, one_axis
from module2_tensors.given.mutation import copy_
from module2_tensors.given.shapes import view_of
from module2_tensors.given.tensor import Tensor
from module2_tensors.layout import Layout
from module2_tensors.reduction_gradients import gather_along


def getitem(x: Tensor, key: Any) -> Tensor:
    parts = list(key) if isinstance(key, tuple) else [key]
    named = sum(part is not None and part is not ... for part in parts)
    if named > x.ndim:
        raise IndexError(f"index: {named} indices are too many for shape {x.shape}")
    layout, axis = x.layout, 0
    for part in parts:
        if part is ...:
            axis += x.ndim - named
        elif part is None:
            shape, strides, offset = layout
            shape = (*shape[:axis], 1, *shape[axis:])
            layout, axis = Layout(shape, (*strides[:axis], 1, *strides[axis:]), offset), axis + 1
        elif isinstance(part, slice):
            start, stop, step = part.indices(layout.shape[axis])
            if step < 0:
                raise ValueError(f"index: the step must be positive, not {step}; use flip")
            layout, axis = views.slice_axis(layout, axis, start, stop, step), axis + 1
        else:
            index, size = operator.index(part), layout.shape[axis]
            if not -size <= index < size:
                raise IndexError(f"index: {index} is out of range for size {size} in {x.shape}")
            layout = views.select(layout, axis, index % size)
    return view_of(x, layout)


def setitem(x: Tensor, key: Any, value: Operand) -> None:
    copy_(getitem(x, key), value)


def gather(x: Tensor, dim: int, index: Tensor) -> Tensor:
    axis = one_axis("gather", dim, x.ndim)
    return gather_along(x, in_range("gather", index, x.shape[axis]), axis)
