"""Arrays laid out in awkward ways: permuted, sliced, offset, broadcast, empty and 0-D.

A `Sample` is a recipe that no test can change. It hands out fresh memory, in which its elements
are surrounded by guard values, so that a stray read or write shows. Everything here is worked out
with NumPy, never with the functions that students write.
"""

import math
import re
from collections.abc import Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
from hypothesis import strategies as st

from bowdrill.testing import expect
from module2_tensors.given.view import View
from module2_tensors.layout import Layout, Shape

T = TypeVar("T")
Choice: TypeAlias = T | st.SearchStrategy[T]

FLOATS = ("float64", "float32")
NUMBERS = ("float64", "int64", "float32")
DTYPES = (*NUMBERS, "bool")
EXTREMES = (1.0, -2.5, 0.0, math.inf, -math.inf, math.nan)
GUARD = -777
MARGIN = 3  # How many guards follow the last element.


def positions(layout: Layout) -> np.ndarray:
    """Return an array of the layout's shape, which holds the position of each element."""
    shape, strides, offset = layout
    steps = (i * stride for i, stride in zip(np.indices(shape, sparse=True), strides, strict=True))
    return np.asarray(sum(steps, np.full(shape, offset, np.int64)))


def stored(
    shape: Shape, order: Sequence[int] | None = None, step: int = 1, gap: int = 0, offset: int = 0
) -> Layout:
    """Return a layout whose axes lie in memory in `order`, slowest first, and never overlap.

    Neighbours along the fastest axis are `step` apart, and `gap` places follow each whole pass.
    """
    strides, stride = [0] * len(shape), step
    for axis in reversed(range(len(shape)) if order is None else order):
        strides[axis], stride = stride, stride * max(shape[axis], 1) + gap
    return Layout(tuple(shape), tuple(strides), offset)


def as_array(view: View) -> np.ndarray:
    """Return the NumPy array that shares a view's memory."""
    buffer, (shape, strides, offset) = view
    steps = [stride * buffer.itemsize for stride in strides]
    return np.lib.stride_tricks.as_strided(buffer[offset:], shape, steps)


class Sample:
    """Some values, in a layout. `array` is their NumPy twin, and `memory` is the flat whole."""

    def __init__(self, values: Any, layout: Layout | None = None) -> None:
        values = np.asarray(values)
        self.layout = stored(values.shape) if layout is None else layout
        self.shape, self.dtype = self.layout.shape, values.dtype.name
        self.positions = positions(self.layout)
        size = int(self.positions.max(initial=self.layout.offset)) + 1 + MARGIN
        guards = np.arange(size) % 2 if self.dtype == "bool" else np.full(size, GUARD)
        self.memory = guards.astype(self.dtype)
        self.memory[self.positions] = values  # Where indices share a position, the last one stays.
        self.array = np.array(self.memory[self.positions])
        self.memory.flags.writeable = self.array.flags.writeable = False

    def view(self) -> View:
        """Return a view of a fresh copy of the memory."""
        return View(self.memory.copy(), self.layout)

    def plus(self, values: Any) -> np.ndarray:
        """Return what the elements become when `values` are added in, overlap and all."""
        memory = self.memory.copy()
        np.add.at(memory, self.positions, np.asarray(values).astype(self.dtype))
        return np.asarray(memory[self.positions])

    def expect_holds(self, memory: Any, expected: Any, why: str = "", **tolerance: float) -> None:
        """Fail unless the elements in this copy of the memory are as expected, the guards whole."""
        __tracebackhide__ = True
        memory = np.asarray(memory)
        expect(memory[self.positions], expected, why, **tolerance)
        untouched = self.memory.copy()
        untouched[self.positions] = memory[self.positions]
        expect(memory, untouched, "memory outside the view was written", rtol=0, atol=0)

    def expect_unchanged(self, memory: Any) -> None:
        __tracebackhide__ = True
        expect(np.asarray(memory), self.memory, "an input's memory was changed", rtol=0, atol=0)

    def __repr__(self) -> str:
        shape, strides, offset = self.layout
        values = f"{self.array.tolist()} " if 0 < self.array.size <= 20 else ""
        values = re.sub(r"\.0\b", "", values)
        if values and self.layout == stored(shape):
            return f"<{values}{self.dtype}>"
        return f"<{values}{self.dtype} shape {shape} strides {strides} offset {offset}>"


def numbers(shape: Shape, dtype: str = "float64", seed: int = 0) -> np.ndarray:
    """Return values that differ from each other and from 0. Seed 0 counts 1, 2, 3...

    Floats are otherwise multiples of 1/4, so that short sums and products of them are exact.
    """
    size, random = math.prod(shape), np.random.default_rng(seed)
    values = np.arange(1, size + 1)
    if dtype == "bool":
        values = random.integers(0, 2, size)
    elif seed:
        values = (random.permutation(values) + seed % 3) * random.choice([-1, 1], size)
        values = values / 4 if dtype in FLOATS else values
    return values.astype(dtype).reshape(shape)


def shapes(
    min_axes: int = 0, max_axes: int = 3, min_size: int = 0, max_size: int = 4
) -> st.SearchStrategy[Shape]:
    """Draw a shape. Few axes, and sizes of 0 and 1, are rarer: they leave less to get wrong."""
    counts = [n for n in range(min_axes, max_axes + 1) for _ in range(1 + 2 * min(n, 2))]
    sizes = [n for n in range(max(min_size, 1), max_size + 1) for _ in range(2 + 2 * min(n, 2))]
    size = st.sampled_from(sizes + [0] * (min_size == 0))
    return st.sampled_from(counts).flatmap(lambda count: st.tuples(*[size] * count))


@st.composite
def stretchable_to(draw: st.DrawFn, shape: Shape) -> Shape:
    """Draw a shape that broadcasts to this one."""
    dropped = draw(st.sampled_from([0, *range(len(shape) + 1)]))
    return tuple(draw(st.sampled_from([size, size, 1])) for size in shape[dropped:])


def drawn(draw: st.DrawFn, choice: Choice[T]) -> T:
    return draw(choice) if isinstance(choice, st.SearchStrategy) else choice


_SHAPES = shapes()
_STYLES = [(step, gap, offset) for step in (1, 1, 2) for gap in (0, 0, 1) for offset in (0, 3)]


@st.composite
def layouts(draw: st.DrawFn, shape: Choice[Shape] = _SHAPES, overlap: bool = True) -> Layout:
    """Draw a layout. With `overlap`, it may be broadcast, or be made of windows that overlap."""
    sizes = drawn(draw, shape)
    order = draw(st.permutations(range(len(sizes)))) if len(sizes) > 1 else None
    _, strides, offset = stored(sizes, order, *draw(st.sampled_from(_STYLES)))
    changed = list(strides)
    for axis, size in enumerate(sizes):
        if overlap or size == 1:  # No step is taken along an axis of size 1: any stride will do.
            usual = [strides[axis]] * 4
            changed[axis] = draw(st.sampled_from([*usual, 0, 1 if size > 1 else 7]))
    return Layout(sizes, tuple(changed), offset)


@st.composite
def samples(
    draw: st.DrawFn,
    shape: Choice[Shape] = _SHAPES,
    dtype: Choice[str] = "float64",
    overlap: bool = True,
    among: Sequence[float] | None = None,
) -> Sample:
    """Draw a sample. Its values are `numbers`, or else are picked from `among`, with ties."""
    layout, kind = draw(layouts(shape, overlap)), drawn(draw, dtype)
    seed = draw(st.integers(0, 999))
    if among is None:
        return Sample(numbers(layout.shape, kind, seed), layout)
    picks = np.random.default_rng(seed).integers(0, len(among), layout.shape)
    return Sample(np.array(among, kind)[picks], layout)
