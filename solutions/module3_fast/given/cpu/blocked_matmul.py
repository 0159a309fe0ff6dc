"""Cut a product into blocks for the packed matmul, and share those among the threads.

`cut` decides on the blocks, and `driver` works through them. Eager code and the compiler both use
these, and differ only in what they do with a finished block. A product with few rows goes through
the same driver, but by another `way`: one of those in `thin_products.py`.
"""

import math
from collections.abc import Callable
from functools import cache, lru_cache
from importlib import import_module
from itertools import pairwise
from typing import Any, NamedTuple

import numba
import numpy as np

from module2_tensors.given.long_sums import LONGEST_SUM
from module2_tensors.given.view import View
from module2_tensors.layout import Layout
from module3_fast.given.compiling import compiled
from module3_fast.given.loops import Product, as_product, positions, restricted
from module3_fast.given.vector import ROWS, WIDTH, aligned, load, store
from module3_fast.given.written import is_written
from module3_fast.packed_matmul import DEPTH, multiply_block

PARALLEL_FROM = 1 << 17  # Multiply-adds.
BLOCK_COLUMNS, BLOCK_SIZE = 128, 1 << 17  # The panels of a block fit a second-level cache.
FEW_ROWS, THIN_COLUMNS = 8, 1024  # The results of such a block fit a first-level cache.


class Block(NamedTuple):
    matrix: int  # Which of the batch.
    top: int
    bottom: int
    first: int  # Column.
    last: int
    depth: int
    packs_left: bool
    left_at: int  # Where this matrix starts in each factor.
    right_at: int


FIELDS = len(Block._fields)


class Tables(NamedTuple):
    """The position of each index, so that a group of any axes can be read as if it were one."""

    rows: np.ndarray
    left_inner: np.ndarray
    right_inner: np.ndarray
    columns: np.ndarray
    packed_rows: np.ndarray  # These two are for the left factor's copy, if there is one.
    packed_inner: np.ndarray


class Cut(NamedTuple):
    blocks: np.ndarray  # A row for each `Block`.
    tables: Tables
    threads: int
    way: str


def _cycles(product: Product) -> dict[str, float]:
    """Estimate the time for one matrix, by each way that can do it."""
    axes, (_, rows, inner, columns) = product.axes(), product.sizes()

    def copying(layout: Layout) -> float:
        (merged,) = restricted([layout], axes.columns)
        for run, stride in zip(merged.shape[-1:], merged.strides[-1:]):
            if stride == 1 and (run % WIDTH == 0 or run == columns):
                return 0.2  # A vector at a time.
        return 1.2

    def is_one_run(layout: Layout, group: list[int]) -> bool:
        return restricted([layout], group)[0].strides == (1,)

    tiles = math.ceil(rows / ROWS) * math.ceil(columns / WIDTH) * inner * ROWS
    packing = columns * inner * copying(product.right)
    storing = columns * rows * 2 * copying(product.out)
    ways = {"packed": tiles + packing + storing}
    if rows <= FEW_ROWS and is_written("few_rows"):
        if is_one_run(product.left, axes.inner) and is_one_run(product.right, axes.inner):
            ways["dots"] = rows * columns * (1.3 * (inner // WIDTH) + inner % WIDTH + 4) + storing
        if is_one_run(product.right, axes.columns):
            ways["weighted"] = (
                rows * inner * (2.5 * (columns // WIDTH) + columns % WIDTH + 4) + storing
            )
    return ways


def is_quicker_flipped(product: Product) -> bool:
    return min(_cycles(product.flipped()).values()) < min(_cycles(product).values())


def _worth_packing(product: Product) -> bool:
    """Return whether to copy the left factor too: its steps are so long that they share cache sets.

    The copy must serve many columns to pay, and its size grows with the inner axis.
    """
    sizes = product.sizes()
    if not 64 < sizes.inner <= LONGEST_SUM or sizes.columns < 128:
        return False
    return product.left.strides[product.axes().inner[-1]] >= 256


def _spans(size: int, step: int, count: int) -> list[tuple[int, int]]:
    """Cut a length into nearly equal multiples of `step`. None is longer than the first."""
    return list(pairwise(step * math.ceil(size // step * n / count) for n in range(count + 1)))


def _grid(matrices: int, height: int, width: int, threads: int) -> tuple[int, int]:
    """Return how many blocks go down and across a matrix: few that fit, and even for threads."""
    across = math.ceil(width / BLOCK_COLUMNS)
    down = math.ceil(height * min(width, BLOCK_COLUMNS) / BLOCK_SIZE)
    while (count := matrices * down * across) % threads and count < 8 * threads:
        can_go_across, can_go_down = across * WIDTH < width, down * ROWS < height
        if can_go_across and (width / across >= height / down or not can_go_down):
            across += 1
        elif can_go_down:
            down += 1
        else:
            break
    return down, across


def _thin_spans(matrices: int, width: int, threads: int) -> list[tuple[int, int]]:
    """Cut only across, and evenly for threads, so that each weight is read by just one."""
    needed = threads // math.gcd(matrices, threads)
    vectors = math.ceil(width / WIDTH)
    count = min(vectors, math.ceil(width / THIN_COLUMNS / needed) * needed)
    return [(first, min(last, width)) for first, last in _spans(vectors * WIDTH, WIDTH, count)]


def cut(product: Product) -> Cut:
    axes, left, right, ways = product.axes(), product.left, product.right, _cycles(product)
    way = min(ways, key=ways.__getitem__)
    tall, wide = (ROWS, WIDTH) if way == "packed" else (1, 1)
    rows, columns = positions(left, axes.rows, tall), positions(right, axes.columns, wide)
    left_starts = positions(left, axes.batch) + left.offset
    right_starts = positions(right, axes.batch) + right.offset
    height, width, depth = len(rows), len(columns), product.sizes().inner

    work = product.out.size if way == "packed" else product.out.size // height * FEW_ROWS
    threads = numba.config.NUMBA_NUM_THREADS if work >= PARALLEL_FROM else 1
    packs_left = way == "packed" and _worth_packing(product)
    if way == "packed":
        down, across = _grid(len(left_starts), height, width, threads)
        bands, stripes = _spans(height, ROWS, down), _spans(width, WIDTH, across)
    else:
        bands, stripes = [(0, height)], _thin_spans(len(left_starts), width, threads)
    blocks = [
        Block(matrix, top, bottom, first, last, depth, packs_left, left_at, right_at)
        for matrix, (left_at, right_at) in enumerate(zip(left_starts, right_starts))
        for top, bottom in bands
        for first, last in stripes
    ]

    tile, row = np.divmod(np.arange(height if packs_left else 0), ROWS)
    tables = Tables(
        rows=rows,
        left_inner=positions(left, axes.inner),
        right_inner=positions(right, axes.inner),
        columns=columns,
        packed_rows=tile * (depth * ROWS + WIDTH) + row,
        packed_inner=np.arange(depth if packs_left else 0) * ROWS,
    )
    return Cut(np.array(blocks), tables, min(threads, len(blocks)), way)


def _pack_rows(strips: Any, left: Any, rows: Any, inner: Any) -> None:
    """Copy each tile's rows so that the numbers of one step lie side by side.

    If they are neighbours already, a vector moves them. It brings too many, but the next step
    overwrites those. A few steps are taken at a time, so that `left` is read nearly in order.
    """
    length, furthest = len(inner) * ROWS + WIDTH, 0
    for row in rows:
        furthest = max(furthest, row)
    for first in range(0, len(inner), 16):
        for i in range(0, len(rows), ROWS):
            strip, fits_a_vector = strips[i // ROWS * length :], rows[i] + WIDTH <= furthest
            for n in range(ROWS):
                fits_a_vector &= rows[i + n] == rows[i] + n
            for k in range(first, min(first + 16, len(inner))):
                if fits_a_vector:
                    store(strip, k * ROWS, load(left, rows[i] + inner[k]))
                else:
                    for n in range(ROWS):
                        strip[np.uint64(k * ROWS + n)] = left[np.uint64(rows[i + n] + inner[k])]


def _carry(results: Any, totals: Any, size: int, is_first: bool) -> None:
    """Add the product of one stretch of the inner axis to the totals, and round those back."""
    for n in range(size):
        totals[n] = results[n] + (0.0 if is_first else totals[n])
        results[n] = totals[n]


def _block(row: Any) -> Block:
    return Block(row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7], row[8])


def driver(finish: Callable[..., None], way: str) -> Callable[..., None]:
    """Return one thread's loop. It calls `finish(results, block's row, target)` on each block."""
    multiply, packed_depth = multiply_block, DEPTH
    if way != "packed":
        multiply, packed_depth = getattr(import_module(".thin_products", __package__), way), 0

    def run(blocks: Any, start: int, stop: int, tables: Any, target: Any, a: Any, b: Any) -> None:
        largest = _block(blocks[0])
        height, width = largest.bottom - largest.top, largest.last - largest.first
        depth = largest.depth
        results = aligned(height * width, a.dtype)
        panels = aligned(packed_depth * width, a.dtype)
        strips = aligned(height * (depth + WIDTH) if largest.packs_left else 0, a.dtype)
        totals = np.empty(height * width if depth > LONGEST_SUM else 0, np.float64)
        for n in range(start, stop):
            block = _block(blocks[n])
            left, right = a[block.left_at :], b[block.right_at :]
            rows, inner = tables.rows[block.top : block.bottom], tables.left_inner
            columns = tables.columns[block.first : block.last]
            if block.packs_left:
                if n == start or block.first == 0:  # Otherwise the last block had the same rows.
                    _pack_rows(strips, left, rows, inner[:depth])
                left, rows, inner = strips, tables.packed_rows[: len(rows)], tables.packed_inner
            for k in range(0, depth, LONGEST_SUM):
                end = min(k + LONGEST_SUM, depth)
                across, down = inner[k:end], tables.right_inner[k:end]
                multiply(results, panels, left, rows, across, right, down, columns)
                if depth > LONGEST_SUM:
                    _carry(results, totals, len(rows) * len(columns), k == 0)
            finish(results, blocks[n], target)

    return run


def _store(results: Any, block: Any, target: Any) -> None:
    """Finish a block as eager code does, by copying it to the result."""
    (matrix, top, bottom, first, last), (buffer, matrices, rows, columns) = block[:5], target
    place, rows, columns = buffer[matrices[matrix] :], rows[top:bottom], columns[first:last]
    neighbours = True
    for j in range(len(columns)):
        neighbours &= columns[j] == columns[0] + j
    if neighbours:
        for i in range(len(rows)):
            row, values = place[rows[i] + columns[0] :], results[i * (last - first) :]
            for j in range(len(columns)):
                row[j] = values[j]
    else:  # Most likely it is the rows that are neighbours.
        for j in range(len(columns)):
            column, values = place[columns[j] :], results[j:]
            for i in range(len(rows)):
                column[np.uint64(rows[i])] = values[np.uint64(i * (last - first))]


@cache
def _kernel(way: str) -> Any:
    run = driver(_store, way)

    def kernel(out: Any, a: Any, b: Any, blocks: Any, tables: Any, at: Any, threads: int) -> None:
        for turn in numba.prange(threads):
            work = len(blocks) * np.int64(turn)
            start, stop = work // threads, (work + len(blocks)) // threads
            # Numba cannot take a named or a nested tuple into a parallel loop.
            named = Tables(tables[0], tables[1], tables[2], tables[3], tables[4], tables[5])
            run(blocks, start, stop, named, (out, at[0], at[1], at[2]), a, b)

    return compiled(kernel, parallel=True)


@lru_cache(maxsize=512)
def _plan(out: Layout, left: Layout, right: Layout, batch: int) -> tuple[Any, bool, Any]:
    """Return the kernel, whether to exchange the factors, and the rest of its arguments."""
    product = as_product(out, left, right, batch)
    is_flipped = is_quicker_flipped(product)
    if is_flipped:
        product = product.flipped()
    matrices, rows, _, columns = (positions(product.out, axes) for axes in product.axes())
    blocks, tables, threads, way = cut(product)
    places = matrices + out.offset, rows, columns
    return _kernel(way), is_flipped, (blocks, tuple(tables), places, threads)


def blocked_matmul(out: View, left: View, right: View, batch: int) -> None:
    """Do the seam's matmul on floats, reading all three operands where they lie."""
    kernel, is_flipped, arguments = _plan(out.layout, left.layout, right.layout, batch)
    a, b = (right, left) if is_flipped else (left, right)
    kernel(out.buffer, a.buffer, b.buffer, *arguments)
