"""What the students' suites are written with."""

import contextlib
import textwrap
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from bowdrill.testing.differences import how_wrong

__all__ = ["Mismatch", "expect"]


class Mismatch(AssertionError):
    """A wrong value. It keeps both sides as text, so that `check` can lay them out."""

    how: Callable[[], str] = str  # Says how it is wrong. Only the last of many failures is asked.

    def __init__(self, actual: str, expected: str, why: str = "", detail: str = "") -> None:
        self.actual, self.expected, self.why, self.detail = actual, expected, why, detail
        lines = [why, f"expected: {expected}", f"actual:   {actual}", detail]
        super().__init__("\n".join(line for line in lines if line))


def expect(
    actual: Any, expected: Any, why: str = "", *, rtol: float = 1e-6, atol: float = 1e-9
) -> None:
    """Fail, showing both values, unless `actual` is `expected`.

    Numbers, arrays, tensors and nested lists of them must agree in shape. Floats must be close,
    and NaN equals NaN; integers must be equal. Lists, tuples and dictionaries of other things are
    compared item by item, and anything else with ==.
    """
    __tracebackhide__ = True
    actual, expected = _plain(actual), _plain(expected)
    difference = _difference(actual, expected, rtol, atol)
    if difference is not None:
        mismatch = Mismatch(_show(actual), _show(expected), why, difference)
        mismatch.how = lambda: _how(actual, expected, rtol, atol)
        raise mismatch


def _how(actual: Any, expected: Any, rtol: float, atol: float) -> str:
    """Say how the values differ, or how the first parts do, if they are not arrays."""
    got, wanted = _as_array(actual), _as_array(expected)
    if got is not None and wanted is not None:
        return how_wrong(got, wanted, rtol, atol)
    if isinstance(actual, dict) and isinstance(expected, dict):
        keys = [key for key in expected if key in actual]
    elif isinstance(actual, list | tuple) and isinstance(expected, list | tuple):
        if len(actual) != len(expected):
            return _extra_or_lacking(list(map(_show, actual)), list(map(_show, expected)))
        keys = list(range(len(expected)))
    else:
        return ""
    for key in keys:
        parts = _plain(actual[key]), _plain(expected[key])
        if _difference(*parts, rtol, atol) is not None:
            place = f"in its {expected._fields[key]}" if hasattr(expected, "_fields") else ""
            return (how := _how(*parts, rtol, atol)) and f"{place or f'at [{key!r}]'}, {how}"
    return ""


def _extra_or_lacking(actual: list[str], expected: list[str]) -> str:
    extra, lacking = Counter(actual) - Counter(expected), Counter(expected) - Counter(actual)
    if extra and lacking:
        return ""
    items = textwrap.shorten(", ".join((extra or lacking).elements()), 120)
    return f"it has the right items, and also {items}" if extra else f"it lacks {items}"


def _plain(value: Any) -> Any:
    """Replace tensors by arrays, inside lists and tuples too."""
    if type(value) in (list, tuple):
        return type(value)(_plain(item) for item in value)
    if hasattr(value, "numpy"):
        return (value.detach() if getattr(value, "requires_grad", False) else value).numpy()
    return value


def _numeric(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_numeric, value))
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype.kind in "biuf"
    return isinstance(value, int | float)


def _as_array(value: Any) -> np.ndarray | None:
    try:
        array = np.asarray(value) if _numeric(value) else None
    except ValueError:  # ragged
        return None
    return array if _numeric(array) else None  # a huge integer makes an array of objects


def _difference(actual: Any, expected: Any, rtol: float, atol: float) -> str | None:
    """Return None if the values agree, and otherwise a remark on where they differ, or ""."""
    if type(actual) is type(expected) and isinstance(actual, int | float) and actual == expected:
        return None
    got, wanted = _as_array(actual), _as_array(expected)
    if got is not None and wanted is not None:
        is_flat = isinstance(expected, list | tuple) and got.ndim == wanted.ndim == 1
        if is_flat and got.size != wanted.size:  # It may be a shape, so do not speak of its shape.
            return f"the length is {got.size}, and should be {wanted.size}"
        return _array_difference(got, wanted, rtol, atol)
    if isinstance(actual, list | tuple) and isinstance(expected, list | tuple):
        if len(actual) != len(expected):
            return f"the length is {len(actual)}, and should be {len(expected)}"
        keys: Any = range(len(expected))
    elif isinstance(actual, dict) and isinstance(expected, dict):
        if actual.keys() != expected.keys():
            return "the keys differ"
        keys = expected
    elif isinstance(actual, np.ndarray) or isinstance(expected, np.ndarray):
        return None if np.array_equal(actual, expected) else ""
    else:
        return None if actual is expected or actual == expected and not _equals_all(actual) else ""
    for key in keys:
        if _difference(_plain(actual[key]), _plain(expected[key]), rtol, atol) is not None:
            return f"first difference at [{key!r}]"
    return None


def _equals_all(value: Any) -> bool:
    """A value that claims to equal anything at all is no answer."""
    with contextlib.suppress(Exception):
        return bool(value == object())
    return False


def _array_difference(got: np.ndarray, wanted: np.ndarray, rtol: float, atol: float) -> str | None:
    if got.shape != wanted.shape:
        return f"the shape is {got.shape}, and should be {wanted.shape}"
    if "f" in (got.dtype.kind, wanted.dtype.kind):
        with np.errstate(all="ignore"):
            same = np.isclose(got.astype(float), wanted.astype(float), rtol, atol, equal_nan=True)
    else:
        same = got == wanted
    if same.all():
        return None
    if got.size == 1:
        return ""
    at = tuple(int(i) for i in np.argwhere(~same)[0])
    return f"first difference at {list(at)}: {got[at]} should be {wanted[at]}"


def _show(value: Any) -> str:
    if isinstance(value, list) and any(isinstance(item, np.generic) for item in value):
        value = value if (array := _as_array(value)) is None else array
    if isinstance(value, np.ndarray | np.generic):
        return np.array2string(np.asarray(value), 80, separator=", ", threshold=40, edgeitems=2)
    return repr(value)
