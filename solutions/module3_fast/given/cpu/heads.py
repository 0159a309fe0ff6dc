"""Shares the heads of an attention among the threads, and gives each to your tiled kernels.

`FORWARD` and `BACKWARD` are opaque kernels, on arrays of (..., rows, columns) with any strides.
Their one setting is `is_causal`. If there are too few heads to go round, each is cut into parts.

All of that is worked out once, in Python, as a table with a line for each call of a kernel.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import carray

from module2_tensors.given.opaque import Opaque
from module2_tensors.layout import Layout, Shape
from module3_fast.attention_gradients import key_and_value_gradients, query_gradient
from module3_fast.given.compiling import callback
from module3_fast.given.cpu.pointers import ALL, launch_all, pointer_maker
from module3_fast.given.loops import positions
from module3_fast.given.panels import Matrix, table
from module3_fast.given.vector import WIDTH
from module3_fast.tiled_attention import attend

THREADS = numba.config.NUMBA_NUM_THREADS
CALLS = 4 * THREADS  # At the least. Under a causal mask, a head's parts are not equally hard.
MOST_MATRICES, FIELDS = 8, len(Matrix._fields)

_floats, _words = pointer_maker("float32", 0), pointer_maker("int64", 0)


def _matrix(arguments: Any, call: int, n: int) -> Matrix:
    """The arguments are the address of the table of calls, and then that of each array."""
    at = carray(_words(arguments[0]), ALL)[(call * MOST_MATRICES + n) * FIELDS :]
    numbers = carray(_floats(arguments[1 + n]), ALL)[at[0] :]
    return Matrix(numbers, carray(_words(at[1]), ALL), carray(_words(at[2]), ALL), at[3], at[4])


def _attend(a: Any, start: int, stop: int) -> None:
    for n in range(start, stop):
        attend(
            _matrix(a, n, 0), _matrix(a, n, 1), _matrix(a, n, 2), _matrix(a, n, 3),
            _matrix(a, n, 4), _matrix(a, n, 5),
        )  # fmt: skip


def _for_queries(a: Any, start: int, stop: int) -> None:
    for n in range(start, stop):
        query_gradient(
            _matrix(a, n, 0), _matrix(a, n, 1), _matrix(a, n, 2), _matrix(a, n, 3),
            _matrix(a, n, 4), _matrix(a, n, 5), _matrix(a, n, 6),
        )  # fmt: skip


def _for_keys(a: Any, start: int, stop: int) -> None:
    for n in range(start, stop):
        key_and_value_gradients(
            _matrix(a, n, 0), _matrix(a, n, 1), _matrix(a, n, 2), _matrix(a, n, 3),
            _matrix(a, n, 4), _matrix(a, n, 5), _matrix(a, n, 6), _matrix(a, n, 7),
        )  # fmt: skip


class Pass(NamedTuple):
    kernel: Callable[..., None]
    cuts: str  # For each matrix, whether a part has some of its rows, of its columns, or all of it.


ATTEND, FOR_QUERIES = Pass(_attend, "rrr..r"), Pass(_for_queries, "rrrr..r")
FOR_KEYS = Pass(_for_keys, "rr...rrc")
_compiled = cache(callback)


@lru_cache(maxsize=256)
def _calls(cuts: str, *described: tuple[Shape, Shape]) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return the table of calls, and the tables of positions that it points to."""
    layouts = [Layout(shape, tuple(step // 4 for step in steps)) for shape, steps in described]
    *batch, length, _ = layouts[0].shape
    heads = math.prod(batch)
    most = math.ceil(length / math.ceil(CALLS / heads) / WIDTH) * WIDTH
    firsts = range(0, length, most)
    calls, tables = np.zeros((len(firsts), heads, MOST_MATRICES, FIELDS), np.int64), []
    for n, (cut, layout) in enumerate(zip(cuts, layouts, strict=True)):
        calls[:, :, n, 0] = positions(layout, range(len(batch)))
        for axis, letter in enumerate("rc"):
            size, stride = layout.shape[axis - 2], layout.strides[axis - 2]
            tables.append(table(size, stride))
            for part, first in enumerate(firsts):
                mine = tables[-1][first:] if cut == letter else tables[-1]
                calls[part, :, n, 1 + axis] = mine.ctypes.data
                calls[part, :, n, 3 + axis] = min(most, size - first) if cut == letter else size
    lines = calls.reshape(-1, MOST_MATRICES, FIELDS)
    return np.concatenate([lines[turn::THREADS] for turn in range(THREADS)]), tables


def _run(one: Pass, *arrays: np.ndarray) -> None:
    calls, _tables = _calls(one.cuts, *((x.shape, x.strides) for x in arrays))
    arguments = np.array([calls.ctypes.data, *map(_lowest_address, arrays)], np.int64)
    code, threads = _compiled(one.kernel).address, min(THREADS, len(calls))
    launch_all(np.array([[code, arguments.ctypes.data, len(calls), threads]], np.int64))


def _lowest_address(x: np.ndarray) -> int:
    backwards = sum(min(0, (size - 1) * step) for size, step in zip(x.shape, x.strides))
    return x.ctypes.data + backwards


@lru_cache(maxsize=16)
def _plain_masks(shape: Shape, is_causal: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return a mask in which each row is the one above, moved along: so it is a single line.

    It comes twice, with neighbours down its columns and then along its rows, so that each pass can
    load whole vectors of it.
    """
    *_, queries, keys = shape
    line = np.zeros(queries + keys - 1, np.float32)
    line[queries:] = -np.inf if is_causal else 0
    windows = partial(np.lib.stride_tricks.sliding_window_view, window_shape=keys)
    down, along = windows(line[::-1].copy())[:, ::-1], windows(line)[::-1]
    return np.broadcast_to(down, shape), np.broadcast_to(along, shape)


def _masks(query: np.ndarray, key: np.ndarray, *rest: Any) -> tuple[np.ndarray, np.ndarray]:
    *mask, is_causal = rest
    if mask:
        return mask[0], mask[0]
    return _plain_masks((*query.shape[:-1], key.shape[-2]), is_causal)


def _forward(out: Any, notes: Any, query: Any, key: Any, value: Any, *rest: Any) -> None:
    """The rest is a mask, if there is one, and then the setting."""
    _run(ATTEND, out, notes, query, key, value, _masks(query, key, *rest)[0])


def _backward(
    query_out: Any, key_out: Any, value_out: Any, grad: Any, notes: Any, query: Any, key: Any,
    value: Any, *rest: Any,
) -> None:  # fmt: skip
    down, along = _masks(query, key, *rest)
    _run(FOR_QUERIES, query_out, grad, notes, query, key, value, down)
    _run(FOR_KEYS, key_out, value_out, grad, notes, query, key, value, along)


def _flops(at: int, by_keys: int, by_values: int, shapes: Sequence[Shape], is_causal: bool) -> int:
    """Count so many products as wide as a key, and so many as wide as a value."""
    query, (*_, keys, size), value = shapes[at : at + 3]
    scores = math.prod(query[:-1]) * keys // (2 if is_causal else 1)
    return 2 * scores * (by_keys * size + by_values * value[-1])


FORWARD = Opaque("attention", flops=partial(_flops, 2, 1, 1), cpu=_forward)
BACKWARD = Opaque("attention's gradients", flops=partial(_flops, 5, 4, 3), cpu=_backward)
