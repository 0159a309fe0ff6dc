"""Operands for the five primitives, and what NumPy says that each should make of them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from hypothesis import strategies as st

from bowdrill.testing.views import Choice, Sample, drawn, layouts, samples, shapes
from module2_tensors.layout import Shape


def expect_writes(
    kernel: Callable[..., object],
    out: Sample,
    inputs: Sequence[Sample],
    expected: Any,
    why: str = "`out` holds the wrong values",
    **tolerance: float,
) -> None:
    """Fail unless `kernel(out, *inputs)`, given views, leaves this in `out` and changes no more."""
    __tracebackhide__ = True
    target, views = out.view(), [sample.view() for sample in inputs]
    kernel(target, *views)
    out.expect_holds(target.buffer, expected, why, **tolerance)
    for sample, view in zip(inputs, views, strict=True):
        sample.expect_unchanged(view.buffer)


class Map(NamedTuple):
    out: Sample
    inputs: list[Sample]

    @property
    def arrays(self) -> list[np.ndarray]:
        return [sample.array for sample in self.inputs]


class Reduction(NamedTuple):
    out: Sample
    source: Sample

    def folded(self, function: np.ufunc, start: float) -> np.ndarray:
        sizes = enumerate(zip(self.out.shape, self.source.shape, strict=True))
        axes = tuple(axis for axis, (kept, size) in sizes if kept != size)
        with np.errstate(all="ignore"):
            return function.reduce(self.source.array, axes, keepdims=True, initial=start)


class Product(NamedTuple):
    out: Sample
    left: Sample
    right: Sample


class Lookup(NamedTuple):
    """`choices` holds indices into `table`, and `picked` has an element for each of them."""

    table: Sample
    picked: Sample
    choices: Sample
    axis: int

    def gathered(self) -> np.ndarray:
        return np.take_along_axis(self.table.array, self.choices.array, self.axis)

    def scattered(self) -> np.ndarray:
        where = list(np.indices(self.choices.shape))
        where[self.axis] = self.choices.array
        table = self.table.array.copy()
        np.add.at(table, tuple(where), self.picked.array)
        return table


@st.composite
def maps(
    draw: st.DrawFn,
    shape: Choice[Shape],
    inputs: Choice[int],
    dtype: Choice[str] = "float64",
    overlap: bool = False,
) -> Map:
    """Draw the views of a map. With `overlap`, even `out` may overlap itself."""
    sizes, kind = drawn(draw, shape), drawn(draw, dtype)
    operands = [draw(samples(sizes, kind)) for _ in range(drawn(draw, inputs))]
    return Map(draw(samples(sizes, kind, overlap)), operands)


@st.composite
def reductions(
    draw: st.DrawFn,
    shape: Choice[Shape],
    dtype: Choice[str] = "float64",
    among: Sequence[float] | None = None,
) -> Reduction:
    source = draw(samples(shape, dtype, among=among))
    kept = tuple(draw(st.sampled_from([1, size])) for size in source.shape)
    return Reduction(draw(samples(kept, source.dtype, overlap=False)), source)


@st.composite
def products(draw: st.DrawFn, sizes: Choice[Shape], dtype: Choice[str] = "float64") -> Product:
    """Draw the three-axis views of a matmul. `sizes` gives batch, rows, inner and columns."""
    (batch, rows, inner, columns), kind = drawn(draw, sizes), drawn(draw, dtype)
    return Product(
        draw(samples((batch, rows, columns), kind, overlap=False)),
        draw(samples((batch, rows, inner), kind)),
        draw(samples((batch, inner, columns), kind)),
    )


@st.composite
def lookups(
    draw: st.DrawFn, scatter: bool, dtype: Choice[str] = "float64", min_size: int = 0
) -> Lookup:
    """Draw the views of a gather, which writes `picked`, or of a scatter, which writes `table`."""
    shape, kind = draw(shapes(1, 3, min_size)), drawn(draw, dtype)
    axis, size = draw(st.integers(0, len(shape) - 1)), draw(st.integers(1, 5))
    table = draw(samples((*shape[:axis], size, *shape[axis + 1 :]), kind, overlap=not scatter))
    chosen = np.random.default_rng(draw(st.integers(0, 999))).integers(0, size, shape)
    choices = Sample(chosen, draw(layouts(shape)))
    return Lookup(table, draw(samples(shape, kind, overlap=scatter)), choices, axis)
