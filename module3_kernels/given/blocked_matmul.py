"""Spread the blocks of a packed matmul over threads, and store each where it belongs."""

from functools import cache, lru_cache
from typing import Any

import numba
import numpy as np
from numba import prange

from module2_tensors.given.view import View
from module2_tensors.layout import Layout
from module3_kernels.given.compiling import compiled
from module3_kernels.given.tables import as_product, positions
from module3_kernels.packed_matmul import DEPTH, multiply_block

PARALLEL_FROM = 1 << 20  # Multiply-adds.


def aligned(size: int, like: np.ndarray) -> np.ndarray:
    """Return scratch space that starts on a cache line, so that no vector straddles two."""
    space = np.empty(size + 16, like.dtype)
    return space[-np.int64(space.ctypes.data) % 64 // like.itemsize :]


def compute_block(
    number: int,
    block: Any,
    panels: Any,
    left: Any,
    right: Any,
    tables: Any,
    height: int,
    width: int,
) -> tuple[int, int, int, int]:
    """Compute a block. Return its matrix, first row, first column, and its rows' stride."""
    left_batch, rows, left_inner, right_batch, right_inner, columns = tables
    number, across = divmod(number, (len(columns) + width - 1) // width)
    matrix, down = divmod(number, (len(rows) + height - 1) // height)
    top, first = down * height, across * width
    rows, columns = rows[top : top + height], columns[first : first + width]
    left, right = left[left_batch[matrix] :], right[right_batch[matrix] :]
    multiply_block(block, panels, left, rows, left_inner, right, right_inner, columns)
    return matrix, top, first, len(columns)


def _store(out: Any, block: Any, stride: int, rows: Any, columns: Any) -> None:
    neighbours = True
    for j in range(len(columns)):
        neighbours &= columns[j] == columns[0] + j
    if neighbours:
        for i in range(len(rows)):
            row, results = out[rows[i] + columns[0] :], block[i * stride :]
            for j in range(len(columns)):
                row[j] = results[j]
    else:  # Most likely it is the rows that are neighbours.
        for j in range(len(columns)):
            column, results = out[columns[j] :], block[j:]
            for i in range(len(rows)):
                column[np.uint64(rows[i])] = results[np.uint64(i * stride)]


def _kernel(
    out: Any, left: Any, right: Any, tables: Any, out_tables: Any,
    height: int, width: int, count: int, threads: int,
) -> None:  # fmt: skip
    out_batch, rows, columns = out_tables
    for turn in prange(threads):
        thread = np.int64(turn)
        block, panels = aligned(height * width, out), aligned(DEPTH * width, out)
        for n in range(count * thread // threads, count * (thread + 1) // threads):
            matrix, i, j, stride = compute_block(
                n, block, panels, left, right, tables, height, width
            )
            place = out[out_batch[matrix] :]
            _store(place, block, stride, rows[i : i + height], columns[j : j + width])


@cache
def _compiled_kernel() -> Any:
    return compiled(_kernel, parallel=True)


@lru_cache(maxsize=512)
def _plan(out: Layout, left: Layout, right: Layout, batch: int, threads: int) -> tuple[bool, Any]:
    given = as_product(out, left, right, batch)
    product = min(given, given.flipped(), key=lambda way: way.cost())
    matrices, rows, _, columns = product.axes()
    out_tables = tuple(positions(product.out, axes) for axes in (matrices, rows, columns))
    out_tables[0][:] += out.offset
    threads = threads if product.out.size >= PARALLEL_FROM else 1
    return product is not given, (product.tables(), out_tables, *product.blocks(threads), threads)


def blocked_matmul(out: View, left: View, right: View, batch: int) -> None:
    """Do the seam's matmul on floats, reading all three operands where they lie."""
    threads = numba.config.NUMBA_NUM_THREADS
    is_flipped, arguments = _plan(out.layout, left.layout, right.layout, batch, threads)
    a, b = (right, left) if is_flipped else (left, right)
    _compiled_kernel()(out.buffer, a.buffer, b.buffer, *arguments)
