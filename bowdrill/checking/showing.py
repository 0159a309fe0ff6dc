"""Writes out a call into a student's file, if it is small enough to be read whole."""

from types import FrameType
from typing import Any

import numpy as np

MOST_ELEMENTS = 24
MOST_CHARACTERS = 240


def call_in(frame: FrameType) -> str:
    """Return the call that has just begun in a frame, or "" if it has no small arrays to show."""
    code = frame.f_code
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    values = {name: frame.f_locals[name] for name in names if name not in ("self", "out")}
    arrays = {name: _array(value) for name, value in values.items()}
    sizes = [array.size for array in arrays.values() if array is not None]
    if not sizes or max(sizes) > MOST_ELEMENTS:
        return ""
    texts = [f"{name}={_text(values[name], array)}" for name, array in arrays.items()]
    call = f"{code.co_qualname}({', '.join(texts)})"
    return call if len(call) <= MOST_CHARACTERS else ""


def _array(value: Any) -> np.ndarray | None:
    """Read an array, a view or a tensor from its memory, with none of the student's code."""
    if type(value) is np.ndarray:
        return value
    if type(value).__name__ not in ("Tensor", "Parameter", "View"):
        return None
    buffer, (shape, strides, offset) = getattr(value, "storage", value).buffer, value.layout
    if type(buffer) is not np.ndarray or np.prod(shape) > MOST_ELEMENTS:
        return np.broadcast_to(0, MOST_ELEMENTS + 1)
    steps = (i * stride for i, stride in zip(np.indices(shape), strides))
    return buffer[sum(steps, np.full(shape, offset))]


def _text(value: Any, array: np.ndarray | None) -> str:
    if array is not None:
        return _nested(array.tolist())
    is_plain = isinstance(value, int | float | str | None)
    is_sizes = type(value) is tuple and all(type(item) is int for item in value)
    return repr(value) if is_plain or is_sizes else "..."


def _nested(items: Any) -> str:
    if isinstance(items, list):
        return f"[{', '.join(map(_nested, items))}]"
    return f"{items:.6g}" if isinstance(items, float) else str(items)
