"""Checks on how module 2's plain Python does its work, as well as on what comes out."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from bowdrill.testing import expect
from bowdrill.testing.views import positions
from module2_tensors.given.view import View
from module2_tensors.layout import Layout


class PlainBuffer:
    """A buffer that offers only `buffer[position]`, and only at the positions of one view."""

    def __init__(self, view: View) -> None:
        self._memory = memoryview(view.buffer)
        self._allowed = set(positions(view.layout).ravel().tolist())

    def _checked(self, position: int) -> int:
        __tracebackhide__ = True
        assert isinstance(position, int), f"index a buffer with one int, not with {position!r}"
        assert position in self._allowed, f"position {position} is outside the view"
        return position

    def __getitem__(self, position: int) -> Any:
        return self._memory[self._checked(position)]

    def __setitem__(self, position: int, value: Any) -> None:
        whole = self._memory.format in "lq"
        assert not (whole and isinstance(value, float)), f"integers must stay integers: {value!r}"
        self._memory[self._checked(position)] = value

    def __len__(self) -> int:
        return len(self._memory)

    def __array__(self, *args: Any, **keywords: Any) -> None:
        raise AssertionError("the rules of this task say: use no NumPy")


def on_plain_buffers(function: Callable[..., object]) -> Callable[..., object]:
    """Return the function, with a `PlainBuffer` in place of the array in each of its views."""
    return lambda *views: function(*(View(PlainBuffer(view), view.layout) for view in views))


def expect_layout(layout: Any, expected: np.ndarray, why: str) -> None:
    """Fail unless this is a sound Layout, whose elements lie at the expected positions."""
    __tracebackhide__ = True
    assert isinstance(layout, Layout), f"the result must be a Layout, not {layout!r}"
    shape, strides, offset = layout
    assert type(shape) is type(strides) is tuple, f"shape and strides must be tuples: {layout}"
    assert len(shape) == len(strides), f"each axis needs one size and one stride: {layout}"
    for number in *shape, *strides, offset:
        assert isinstance(number, int) and number >= 0, f"{number!r} cannot be part of {layout}"
    expect(shape, expected.shape, "the shape is wrong")
    expect(positions(layout), expected, f"{why}; these are the positions in {layout}")


@contextmanager
def no_visit_to_elements(lines: int = 5000) -> Iterator[None]:
    """Fail if the block runs more lines of Python than work on axes alone could need."""

    def count(*_: Any) -> Any:
        nonlocal lines
        lines -= 1
        assert lines > 0, "the rules of this task say: do not visit the elements"
        return count

    before = sys.gettrace()
    sys.settrace(count)
    try:
        yield
    finally:
        sys.settrace(before)
