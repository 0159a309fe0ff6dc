"""The most that this machine can do on all its threads, measured with none of a student's code."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np

from module3_fast.given.compiling import compiled
from module3_fast.given.vector import ROWS, WIDTH, fma, load, store

TURNS = 2_000_000
FLOATS = 1 << 26  # Far more than a cache holds.


class Roof(NamedTuple):
    gflops: float
    gb_per_second: float


def _multiply(rows: Any) -> None:
    """Six sums that do not wait for each other, and never leave their registers."""
    for thread in numba.prange(len(rows)):
        row = rows[thread]
        a, b, c, x = load(row, 0), load(row, 1), load(row, 2), load(row, 3)
        d, e, f = load(row, 4), load(row, 5), load(row, 6)
        for _ in range(TURNS):
            a, b, c = fma(x, x, a), fma(x, x, b), fma(x, x, c)
            d, e, f = fma(x, x, d), fma(x, x, e), fma(x, x, f)
        store(row, 0, fma(fma(a, b, c), d, fma(e, f, x)))


def _double(numbers: Any) -> None:
    for n in numba.prange(len(numbers)):
        numbers[n] += numbers[n]


def _best(kernel: Callable[..., None], array: np.ndarray) -> float:
    times = []
    for _ in range(4):
        began = time.perf_counter()
        kernel(array)
        times.append(time.perf_counter() - began)
    return min(times)


def roof() -> Roof:
    threads = numba.config.NUMBA_NUM_THREADS
    rows, numbers = np.zeros((threads, 64 * WIDTH), np.float32), np.ones(FLOATS, np.float32)
    flops = 2 * ROWS * WIDTH * TURNS * threads / _best(compiled(_multiply, parallel=True), rows)
    moved = 2 * numbers.nbytes / _best(compiled(_double, parallel=True), numbers)
    return Roof(flops / 1e9, moved / 1e9)
