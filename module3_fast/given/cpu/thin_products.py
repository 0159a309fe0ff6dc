"""Your kernels for few rows, each made to take the arguments of `multiply_block`."""

from typing import Any

from module3_fast.few_rows import dot_products, weighted_rows


def dots(
    block: Any, _: Any, left: Any, rows: Any, across: Any, right: Any, down: Any, columns: Any
) -> None:
    dot_products(block, left[across[0] :], rows, right[down[0] :], columns, len(down))


def weighted(
    block: Any, _: Any, left: Any, rows: Any, across: Any, right: Any, down: Any, columns: Any
) -> None:
    weighted_rows(block, left, rows, across, right[columns[0] :], down, len(columns))
