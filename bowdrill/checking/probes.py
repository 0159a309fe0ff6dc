"""What a diagnosis is written with. The framework is imported late, since module 0 has none."""

import math
import re
from collections.abc import Callable
from math import inf, nan
from typing import Any

import numpy as np

from bowdrill.testing import Mismatch, expect

__all__ = ["T", "after", "fails", "grad", "inf", "math", "nan", "near", "np", "re", "view"]


def near(actual: Any, expected: Any, rtol: float = 1e-5) -> bool:
    """Tell whether two values agree, as `expect` judges it."""
    try:
        expect(actual, expected, rtol=rtol, atol=0 if np.all(expected) else 1e-9)
    except Mismatch:
        return False
    return True


def fails(error: type[Exception], function: Callable[..., Any], *arguments: Any) -> bool:
    """Tell whether a call raises this error. Any other goes through, and voids the diagnosis."""
    try:
        function(*arguments)
    except error:
        return True
    return False


def after(function: Callable[..., Any], *arguments: Any, n: int = 0) -> Any:
    """Call a function for its effect, and return argument n, or its buffer if it is a view."""
    function(*arguments)
    return getattr(arguments[n], "buffer", arguments[n])


def view(values: Any, *layout: Any) -> Any:
    """Return a view of a flat list, given a shape, strides and offset, or else of nested lists."""
    from module2_tensors.given.view import View
    from module2_tensors.layout import Layout

    array = np.array(values)
    layout = layout or (array.shape, tuple(step // array.itemsize for step in array.strides))
    return View(array.ravel(), Layout(*layout))


def T(values: Any, requires_grad: bool = False) -> Any:
    """Return a tensor of float64, or of int64 if the values are integers."""
    from bowdrill.testing.tensors import tensor_of

    return tensor_of(np.array(values), requires_grad)


def grad(function: Callable[..., Any], values: Any, grad_out: Any = 1.0) -> Any:
    """Return the gradient that reaches a function's one input, or None if none does."""
    x = T(values, requires_grad=True)
    out = function(x)
    if out.requires_grad:
        out.backward(T(np.broadcast_to(grad_out, out.shape)))
    return None if x.grad is None else x.grad.numpy()
