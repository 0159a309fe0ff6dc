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
from module3_kernels.given import cpu_text
from module3_kernels.given.blocked_matmul import aligned, compute_block
from module3_kernels.given.compiling import compiled_callback
from module3_kernels.given.cpu_team import PARAMETERS, Launch
from module3_kernels.given.kernel import restricted
from module3_kernels.given.nest import Nest
from module3_kernels.given.pointers import call, pointer_maker
from module3_kernels.given.tables import Product, positions
from module3_kernels.given.vector import WIDTH
from module3_kernels.packed_matmul import DEPTH

PARALLEL_FROM = 1 << 17  # Multiply-adds.
HEADER = 8  # The words before the list of tables.


def _product(nest: Nest) -> Product:
    return Product(nest.layouts[0], *(factor.layout for factor in nest.factors))


def finishing_nest(nest: Nest) -> Nest:
    """Return the nest over one matrix's rows and columns. Operand 0 is the block."""
    _, rows, _, columns = _product(nest).axes()
    down, across = (restricted(tuple(nest.layouts), axes) for axes in (rows, columns))
    shape = down[0].size, across[0].size
    layouts = [
        Layout(shape, (sum(a.strides), sum(b.strides))) for a, b in zip(down, across, strict=True)
    ]
    return replace(nest, factors=()).with_layouts([Layout(shape, (WIDTH, 1)), *layouts[1:]])


@cache
def _driver(dtype: str) -> Any:
    numbers = pointer_maker(dtype, None)

    def table(arguments: Any, n: int) -> Any:
        start, stop = arguments[HEADER + n], arguments[HEADER + n + 1]
        return carray(arguments, stop)[start:]

    def driver(arguments: Any, start: int, stop: int) -> None:
        finish, height, width, all_rows, all_columns, operands = carray(arguments, 6)
        left, right = carray(numbers(arguments[6]), 1 << 60), carray(numbers(arguments[7]), 1 << 60)
        tables = (
            table(arguments, 0), table(arguments, 1), table(arguments, 2),
            table(arguments, 3), table(arguments, 4), table(arguments, 5),
        )  # fmt: skip
        places, steps, own = table(arguments, 6), table(arguments, 7), table(arguments, 8).copy()
        block, panels = aligned(height * width, left), aligned(DEPTH * width, left)
        for number in range(start, stop):
            matrix, i, j, stride = compute_block(
                number, block, panels, left, right, tables, height, width
            )
            for n in range(1, operands):
                own[n] = places[matrix * operands + n] + i * steps[2 * n] + j * steps[2 * n + 1]
            own[0] = block.ctypes.data
            own[operands + 1], own[operands + 2] = min(width, all_columns - j), stride
            call(finish, np.int64(own.ctypes.data), 0, min(height, all_rows - i))

    return compiled_callback(driver, *PARAMETERS)


def matmul_launch(nest: Nest, compile: Callable[[Nest], int], threads: int) -> Launch:
    product, finish = _product(nest), finishing_nest(nest)
    threads = threads if product.out.size >= PARALLEL_FROM else 1
    height, width, count = product.blocks(threads)
    batch = product.axes()[0]
    places = [one.address + positions(one.layout, batch) * one.itemsize for one in nest.operands]
    steps = [stride * one.itemsize for one in finish.operands for stride in one.layout.strides]
    tables: list[Any] = [
        *product.tables(),
        np.stack(places, 1).ravel(),
        steps,
        cpu_text.arguments(finish),
    ]
    header = [compile(finish), height, width, *finish.shape, len(finish.operands)]
    header += [factor.address for factor in nest.factors]
    starts = np.cumsum([HEADER + len(tables) + 1, *map(len, tables)])
    arguments = np.concatenate([header, starts, *tables], dtype=np.int64)
    driver, addresses = _driver(nest.factors[0].dtype), np.r_[6, 7, starts[6] : starts[7]]
    return Launch(driver.address, arguments, addresses, count, min(threads, count))
