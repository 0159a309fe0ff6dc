"""When a long sum is to be split among threads, and when it needs wider totals."""

import math
from dataclasses import replace

from module0_operators.given.expression import cast, constant
from module2_tensors.given.long_sums import is_too_long
from module3_fast.given.compiler.runtime import Costs
from module3_fast.given.graph import Node, Read, copy_of, input_number, sum_of_two
from module3_fast.given.orders import Order, cut_down_to, dense_along, order_of
from module3_fast.given.written import is_written
from module3_fast.split_sums import choose_split, in_two_stages

TILE = 32 * 32  # About how many of a product's results make one piece of work.


def _pieces_already(node: Node, kept: Order) -> int:
    """Return among how many threads a node can be shared as it stands."""
    if node.kind == "matmul":
        return math.ceil(cut_down_to(node.write, kept).size / TILE)
    innermost = order_of(node.reads[0].layout)[-1:]  # Each thread wants all of that loop.
    return cut_down_to(node.write, [axis for axis in kept if axis not in innermost]).size


def shared_out(node: Node, costs: Costs) -> Node | None:
    """Return a sum in two stages, if it is long, and has too few results to keep a machine busy."""
    if not is_written("split_sums"):
        return None
    kept = order_of(node.write)
    if node.kind == "matmul":
        kept.sort()  # Its axes are grouped already, in the order in which it should store.
    split = choose_split(node, costs.parts // _pieces_already(node, kept))
    return in_two_stages(node, *split, kept) if split else None


def would_drift(node: Node) -> bool:
    if node.kind != "reduce" or node.combine is not sum_of_two(node.dtype):
        return False
    results = cut_down_to(node.write, order_of(node.write)).size
    return is_too_long(node.write.size // results, node.dtype)


def with_wide_totals(node: Node, costs: Costs) -> Node:
    """Let a sum keep its totals in its dtype's accumulator.

    before:  total = sum(x[i] ...)
    after:   wide = sum(float64(x[i]) ...)     total = float32(wide)
    """
    narrow, wide, kept = node.dtype, node.dtype.accumulator, order_of(node.write)
    write = dense_along(node.write, kept)
    results = cut_down_to(write, kept)
    term = cast(node.formula or input_number(0, narrow), wide)
    totals = Node("reduce", wide, results.size, write, term, node.reads)
    totals = replace(totals, combine=sum_of_two(wide), start=constant(0, wide))
    totals = shared_out(totals, costs) or totals

    out = copy_of(Read(totals, results), cut_down_to(node.write, kept), node.size, node.previous)
    out = replace(out, dtype=narrow, formula=cast(input_number(0, wide), narrow))
    if node.start is None:  # It was adding to what was there.
        return replace(out, kind="reduce", combine=node.combine)
    return out
