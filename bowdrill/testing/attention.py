"""One head of attention, worked out whole with NumPy, for the suites of the tiled kernels."""

import functools
import tracemalloc
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bowdrill.testing.views import GUARD
from bowdrill.testing.watching import Watch, with_stand_ins
from module3_fast.given.compiling import compiled
from module3_fast.given.panels import LOWEST, STEP, Matrix, exponentiate, table
from module3_fast.given.vector import WIDTH
from module3_fast.register_tile import multiply_tile

Kernel = Callable[..., None]
compiled_once = functools.cache(compiled)

MASKS: dict[str, Callable[[Any, Any], Any]] = {
    "none": lambda q, k: 0 * (q + k),
    "causal": lambda q, k: np.where(k > q, -np.inf, 0),
    "rising": lambda q, k: 3.0 * k + 0 * q,  # Each block has a higher score than any before.
    "only-the-last-key": lambda q, k: np.where(k < k.max(), -np.inf, 0 * q),
    "every-other-query-blind": lambda q, k: np.where(q % 2, -np.inf, 0 * k),
}
# Queries, keys, the width of a key and of a value, and the mask. The smallest come first.
CASES = [
    (1, 1, 1, 1, "none"),
    (1, 2, 1, 2, "none"),
    (2, 3, 2, 1, "causal"),
    (3, 2, 7, 8, "every-other-query-blind"),
    (WIDTH + 1, 2, 1, 2, "none"),
    (2, STEP + 1, 2, 1, "rising"),
    (2, STEP + 1, 1, 1, "only-the-last-key"),
    (STEP + 3, STEP + 5, 2, 3, "causal"),
]


class Head:
    """Random inputs, and all that follows from them."""

    def __init__(self, queries: int, keys: int, size: int, wide: int, mask: str) -> None:
        shapes = (queries, size), (keys, size), (keys, wide), (queries, wide)
        random = np.random.default_rng(queries)
        query, key, value, self.grad = (random.integers(-2, 3, shape) / 2 for shape in shapes)
        penalties = MASKS[mask](*np.ogrid[:queries, :keys])
        self.inputs = query, key, value, penalties

        scores = query @ key.T + penalties
        highest = scores.max(1, keepdims=True, initial=LOWEST)
        total = np.exp(scores - highest).sum(1, keepdims=True)
        share = np.divide(1, total, out=np.zeros_like(total), where=total > 0)
        weights = np.exp(scores - highest) * share
        self.out = weights @ value
        self.notes = np.hstack([highest, share, (self.grad * self.out).sum(1, keepdims=True)])
        slopes = weights * (self.grad @ value.T - self.notes[:, 2:])
        self.gradients = slopes @ key, slopes.T @ query, weights.T @ self.grad


def spread_out(array: np.ndarray) -> Matrix:
    """Return a copy with a guard after each row, so that only its tables can find its elements."""
    height, width = array.shape
    numbers = np.full((height, width + 1), GUARD, "float32")
    numbers[:, :width] = array
    return Matrix(numbers.reshape(-1), table(height, width + 1), table(width, 1), height, width)


def _operands(outputs: Sequence[np.ndarray], inputs: Sequence[np.ndarray]) -> list[Matrix]:
    return [spread_out(x) for x in [*(np.full(x.shape, np.nan) for x in outputs), *inputs]]


def _quick_exponentiate(numbers: np.ndarray) -> None:
    np.exp(numbers, out=numbers)


def plain(kernel: Kernel) -> Kernel:
    return with_stand_ins(kernel, {exponentiate: _quick_exponentiate})


def results(kernel: Kernel, outputs: Sequence[np.ndarray], *inputs: np.ndarray) -> list[np.ndarray]:
    """Return what a kernel writes to matrices of the shapes of `outputs`, which begin as NaN."""
    __tracebackhide__ = True
    matrices = _operands(outputs, inputs)
    kernel(*matrices)
    for matrix, given in zip(matrices[len(outputs) :], inputs):
        assert np.array_equal(matrix.numbers, spread_out(given).numbers), "an input was changed"
    written = [x.numbers.reshape(x.height, -1) for x in matrices[: len(outputs)]]
    assert all((x[:, -1] == GUARD).all() for x in written), "it wrote outside a matrix"
    return [x[:, :-1] for x in written]


def reads_and_steps(
    kernel: Kernel, outputs: Sequence[np.ndarray], *inputs: np.ndarray
) -> tuple[list[np.ndarray], int]:
    """Return how often each element of each input is read, and the steps that tiles take."""
    watch, steps, matrices = Watch(), [], _operands(outputs, inputs)

    def counted(tile: Any, step: int, left: Any, rows: Any, inner: Any, panel: Any) -> None:
        steps.append(len(inner))
        multiply_tile(tile, step, left, rows, inner, panel)

    stand_ins = {multiply_tile: counted, exponentiate: _quick_exponentiate}
    with_stand_ins(kernel, stand_ins)(
        *(x._replace(numbers=watch.array(x.numbers)) for x in matrices)
    )
    counts = []
    for x in matrices[len(outputs) :]:
        places = [(one.address - x.numbers.ctypes.data) // 4 for one in watch.of(x.numbers, False)]
        found = np.bincount(np.array(places, int), minlength=len(x.numbers))
        counts.append(found.reshape(x.height, -1)[:, :-1])
    return counts, sum(steps)


def scratch_bytes(kernel: Kernel, outputs: Sequence[np.ndarray], *inputs: np.ndarray) -> int:
    """Return the most memory that a compiled kernel takes at once.

    What the process's other threads take meanwhile is traced too. That can only add to a
    peak, so the least of several is the kernel's own.
    """
    matrices, peaks = _operands(outputs, inputs), []
    compiled_once(kernel)(*matrices)
    for _ in range(5):
        tracemalloc.start()
        try:
            compiled_once(kernel)(*matrices)
            peaks.append(tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()
    return min(peaks)
