"""Matrices and panels, for the attention kernels. All of this runs as plain Python, or compiled.

A `Matrix` is someone else's float32 numbers, read where they lie. A *panel* is scratch space: a
flat array with `WIDTH` columns, so that row i is the vector at `i * WIDTH`.
"""

from typing import Any, NamedTuple

import numpy as np

from module3_fast.given.cpu.vector_math import exp
from module3_fast.given.vector import ROWS, WIDTH, aligned, splat
from module3_fast.register_tile import pack_panel

STEP = 8 * ROWS  # The rows of a panel of scores: whole tiles, in a small part of the first cache.
LOWEST = np.finfo(np.float32).min


class Matrix(NamedTuple):
    """Element (i, j) is `numbers[rows[i] + columns[j]]`.

    Both tables go on for `WIDTH` or more past the end, so a tile or a vector may hang over an edge.
    What it finds there is some other element, and must not get into any result.
    """

    numbers: np.ndarray
    rows: np.ndarray
    columns: np.ndarray
    height: int
    width: int


def table(size: int, stride: int) -> np.ndarray:
    """Return each index's distance from the one that is first in memory."""
    found, lowest = np.empty(size + WIDTH, np.int64), min(0, (size - 1) * stride)
    for n in range(len(found)):
        found[n] = min(n, size - 1) * stride - lowest
    return found


def as_matrix(array: np.ndarray) -> Matrix:
    """Return the matrix that shares the memory of a contiguous 2-D array."""
    height, width = array.shape
    return Matrix(array.reshape(-1), table(height, width), table(width, 1), height, width)


def transposed(matrix: Matrix) -> Matrix:
    return Matrix(matrix.numbers, matrix.columns, matrix.rows, matrix.width, matrix.height)


def band(matrix: Matrix, first: int, most: int) -> Matrix:
    """Return `matrix[first : first + most]`. The last band may have fewer rows."""
    height = min(most, matrix.height - first)
    return Matrix(matrix.numbers, matrix.rows[first:], matrix.columns, height, matrix.width)


def splat_at(matrix: Matrix, i: int, j: int) -> Any:
    """Return the vector that has element (i, j) in every lane."""
    return splat(matrix.numbers, matrix.rows[i] + matrix.columns[j])


def new_panel(height: int) -> np.ndarray:
    """Return a panel of zeros, with its height rounded up to whole tiles."""
    panel = aligned((height + -height % ROWS) * WIDTH, np.float32)
    panel.fill(0)
    return panel


def pack(panel: np.ndarray, matrix: Matrix) -> None:
    """Copy a matrix of at most `WIDTH` columns to the first rows of a panel."""
    pack_panel(panel, matrix.numbers, matrix.rows[: matrix.height], matrix.columns)


def unpack(matrix: Matrix, panel: np.ndarray) -> None:
    """Undo `pack`."""
    for j in range(matrix.width):
        column = matrix.numbers[matrix.columns[j] :]
        for i in range(matrix.height):
            column[np.uint64(matrix.rows[i])] = panel[np.uint64(i * WIDTH + j)]


def hides_all(panel: np.ndarray, height: int) -> bool:
    """Return whether so many rows of a panel hold nothing but -inf."""
    shown = np.int32(0)
    for n in range(height * WIDTH):
        shown = np.int32(shown | (panel[n] != np.float32(-np.inf)))
    return not shown


def exponentiate(numbers: np.ndarray) -> None:
    """Replace each float32 of a flat array by its `exp`. Compiled, this works on whole vectors."""
    for n in range(len(numbers)):
        numbers[n] = exp(numbers[n])
