"""Tensors as text, in PyTorch's manner."""

from collections.abc import Callable
from typing import Any

import numpy as np

from module0_operators.given.dtypes import DType
from module2_tensors.given import compute
from module2_tensors.given.tensor import Tensor


def _formatter(values: np.ndarray) -> Callable[[float], str]:
    """Return one way to write all these numbers, so that their columns line up."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)], dtype=float)
    low, high = (sizes.min(), sizes.max()) if sizes.size else (1, 1)
    if values.dtype.kind != "f":
        return lambda number: str(number).rjust(max(map(len, map(str, values.flat))))
    if high > 1000 * low or high > 1e8 or low < 1e-4:
        style = ".4e"
    else:
        style = ".4f" if np.any(sizes % 1) else "#.0f"
    width = max((len(f"{n:{style}}") for n in values.flat if n and np.isfinite(n)), default=1)
    return lambda number: f"{number:{style}}".rjust(width)


def describe(x: Tensor) -> str:
    shown = values = compute.download(x)
    for axis, size in enumerate(x.shape):
        if values.size > 1000 and size > 6:
            shown = shown.take([0, 1, 2, -3, -2, -1], axis)
    style: Any = {"all": _formatter(shown)}
    with np.printoptions(linewidth=81, threshold=1000, edgeitems=3, formatter=style):
        text = np.array2string(values, separator=", ", prefix="tensor(")
    text = text.replace(", ...,", ",  ...,")
    notes = {
        f"device='{x.device}:0'": x.device != "cpu",
        f"size={x.shape}": values.size == 0 and x.ndim > 1,
        f"dtype={x.dtype!r}": x.dtype is DType.float64 or not (values.size or x.dtype == "float32"),
        "requires_grad=True" if x.is_leaf else f"grad_fn={x.grad_fn}": x.requires_grad,
    }
    return f"tensor({', '.join([text, *(note for note in notes if notes[note])])})"


def formatted(x: Tensor, style: str) -> str:
    return format(x.item() if style or x.ndim == 0 else describe(x), style)
