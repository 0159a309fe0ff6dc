"""What the suites of the CUDA tasks share: operators for kernels, and checked runs."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from hypothesis import strategies as st
from numba import cuda

from bowdrill.kernelcheck import Checker, Counts
from bowdrill.testing.views import NUMBERS, Sample, numbers, samples, stored


@cuda.jit(device=True)
def plus(a: float, b: float) -> float:
    return a + b


@cuda.jit(device=True)
def larger(a: float, b: float) -> float:
    return a if a > b else b


def expect_run(
    run: Callable[..., None], out: Sample, inputs: Sequence[Sample], expected: Any, why: str = ""
) -> Counts:
    """Check `run(launch, out, *inputs)` for faults and for its results, and return its counts."""
    __tracebackhide__ = True
    checker, target, sources = Checker(), out.view(), [sample.view() for sample in inputs]
    run(checker.launch, target, *sources)
    checker.require_written(target.buffer, out.positions.ravel().tolist())
    out.expect_holds(target.buffer, expected, why)
    for sample, source in zip(inputs, sources, strict=True):
        sample.expect_unchanged(source.buffer)
    return checker.counts


def at_most(count: int, limit: float, what: str, advice: str) -> None:
    __tracebackhide__ = True
    if count > limit:
        raise AssertionError(f"{what}: {count:,}, where {int(limit):,} is enough. {advice}")


def at_most_on_a_warp(checker: Any, cost: str, limit: float, advice: str) -> None:
    """Like `at_most`, for one of the hardware's costs. It names the line with the most."""
    __tracebackhide__ = True
    if checker.lines:
        line, worst = max(checker.lines.items(), key=lambda item: getattr(item[1], cost))
        advice += f"\n{getattr(worst, cost):,} are at {line}\n    {line.text}"
    at_most(getattr(checker.costs, cost), limit, cost, advice)


def small_numbers(shape: tuple[int, ...], dtype: str = "float64", seed: int = 1) -> np.ndarray:
    """Return whole numbers so small that long sums of their products are exact, in any order."""
    return np.random.default_rng(seed).integers(-9, 10, shape).astype(dtype)


def factors(
    batch: int, rows: int, inner: int, columns: int, dtype: str = "float32"
) -> tuple[Sample, Sample, Sample]:
    """Return out, left and right for a matmul, each in an awkward layout of its own."""
    shapes = (batch, rows, columns), (batch, rows, inner), (batch, inner, columns)
    orders = (1, 0, 2), (0, 2, 1), (2, 0, 1)
    out, left, right = (
        Sample(small_numbers(shape, dtype, n), stored(shape, order, 1 + n % 2, 1, n + 1))
        for n, (shape, order) in enumerate(zip(shapes, orders, strict=True))
    )
    return out, left, right


@st.composite
def products(draw: st.DrawFn, largest: int = 4) -> tuple[Sample, Sample, Sample]:
    """Draw out, left and right for a matmul. Operands may be broadcast."""
    batch, dtype = draw(st.integers(1, 2)), draw(st.sampled_from(NUMBERS))
    rows, inner, columns = (draw(st.integers(1, largest)) for _ in range(3))
    out = draw(samples((batch, rows, columns), dtype, overlap=False))
    left = draw(samples((batch, rows, inner), dtype))
    return out, left, draw(samples((batch, inner, columns), dtype))


def expect_product(multiply: Callable[..., None], operands: Sequence[Sample]) -> Counts:
    __tracebackhide__ = True
    out, left, right = operands
    return expect_run(multiply, out, [left, right], left.array @ right.array)


def smallest_product() -> tuple[Sample, Sample, Sample]:
    """Return a matmul that can be checked by eye, and has three different sizes."""
    left, right = numbers((1, 2, 3), "float32"), numbers((1, 3, 4), "float32")
    return Sample(np.zeros((1, 2, 4), "float32")), Sample(left), Sample(right)


def huge_integers() -> tuple[Sample, Sample, Sample]:
    """Return a matmul whose result is exact in int64, but not in float64."""
    out, left = numbers((1, 1, 1), "int64"), np.array([[[2**60, 1]]])
    return Sample(out), Sample(left), Sample(np.ones((1, 2, 1), "int64"))


def with_an_infinity(size: int) -> tuple[Sample, Sample, Sample]:
    """Return a matmul in which a stale or stray element, even times zero, makes a NaN."""
    left, right = np.ones((1, 2, size + 1)), np.ones((1, size + 1, 2))
    left[0, 0, size - 1] = right[0, size - 1, 0] = np.inf
    return Sample(np.zeros((1, 2, 2))), Sample(left), Sample(right)
