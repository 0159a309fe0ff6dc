"""A matmul nest on the CPU: the packed kernel makes each block, and generated code finishes it.

That code is an ordinary nest over the block's rows and columns. It is called through its address,
so the matmul itself is compiled only once.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numba import carray

from module2_tensors.layout import Layout
from module3_fast.given import compiling, index_text, loops
from module3_fast.given.cpu import blocked_matmul
from module3_fast.given.cpu.blocked_matmul import FIELDS, Cut, Tables
from module3_fast.given.cpu.pointers import ALL, call, pointer_maker
from module3_fast.given.loops import restricted
from module3_fast.given.nest import Nest

# A block's row goes on with its height without padding, and then the finishing nest's arguments.
HEIGHT, ARGUMENTS = FIELDS, FIELDS + 1


def finishing_nest(nest: Nest) -> Nest:
    """Return the nest over one matrix's rows and columns. Operand 0 is the block."""
    axes = nest.product.axes()
    down, across = restricted(nest.layouts, axes.rows), restricted(nest.layouts, axes.columns)
    shape = down[0].size, across[0].size
    # The stride of the block's rows differs from block to block, and is filled in later.
    layouts = [Layout(shape, (ALL, 1))]
    for rows, columns in zip(down[1:], across[1:]):  # Each has one axis, or none.
        layouts.append(Layout(shape, (sum(rows.strides), sum(columns.strides))))
    return replace(nest, factors=()).with_layouts(layouts)


def cut_with_finishing(nest: Nest) -> Cut:
    """Cut a nest's product into blocks, each with the arguments that finish it."""
    cut, finish = blocked_matmul.cut(nest.product), finishing_nest(nest)
    matrix, top, bottom, first, last = cut.blocks.T[:5]
    (height, width), count = finish.shape, len(nest.operands)
    arguments = np.tile(index_text.arguments(finish), (len(cut.blocks), 1))
    for n in range(1, count):
        down, across = finish.layouts[n].strides
        start = loops.positions(nest.layouts[n], nest.product.axes().batch)[matrix]
        arguments[:, n] += (start + top * down + first * across) * nest.operands[n].itemsize
    # After the addresses come the nest's two sizes, and then the block's own strides.
    width_word, row_stride_word = count + 1, count + 2
    arguments[:, width_word] = last.clip(max=width) - first
    arguments[:, row_stride_word] = last - first
    heights = bottom.clip(max=height) - top
    return cut._replace(blocks=np.column_stack([cut.blocks, heights, arguments]))


def addresses_in(blocks: np.ndarray, nest: Nest) -> np.ndarray:
    """Return a view of the words that point into the operands that are in memory."""
    return blocks[:, ARGUMENTS + 1 : ARGUMENTS + len(nest.operands)]


def _finish(results: Any, block: Any, function: int) -> None:
    arguments = block[ARGUMENTS:]
    arguments[0] = results.ctypes.data
    call(function, np.int64(arguments.ctypes.data), 0, block[HEIGHT])


def entry_arguments(
    nest: Nest, cut: Cut, finish: int, address_of: Callable[[np.ndarray], int]
) -> list[int]:
    """Return the words that `entry_point` takes. `finish` is the finishing nest's code."""
    left, right = nest.factors
    arrays = [address_of(array) for array in (cut.blocks, *cut.tables)]
    return [left.address, right.address, finish, cut.blocks.shape[1], *arrays]


@cache
def entry_point(dtype: str, way: str) -> Any:
    """Return the matmul's driver, as a function that is called like any compiled nest."""
    numbers, words = pointer_maker(dtype, 0), pointer_maker("int64", 0)
    run = blocked_matmul.driver(_finish, way)

    def kernel(arguments: Any, start: int, stop: int) -> None:
        left, right, finish, row_length, blocks = carray(arguments, 5)
        tables = Tables(
            carray(words(arguments[5]), ALL),
            carray(words(arguments[6]), ALL),
            carray(words(arguments[7]), ALL),
            carray(words(arguments[8]), ALL),
            carray(words(arguments[9]), ALL),
            carray(words(arguments[10]), ALL),
        )
        rows = carray(words(blocks), (stop, row_length))
        factors = carray(numbers(left), ALL), carray(numbers(right), ALL)
        run(rows, start, stop, tables, finish, *factors)

    return compiling.callback(kernel)
