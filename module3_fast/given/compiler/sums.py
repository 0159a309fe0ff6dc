"""When a long sum is to be split among threads."""

import math

from module3_fast.given.compiler.runtime import Costs
from module3_fast.given.graph import Node
from module3_fast.given.loops import Product
from module3_fast.given.orders import Order, cut_down_to, order_of
from module3_fast.given.written import is_written
from module3_fast.split_sums import choose_split, in_two_stages

TILE = 32  # About how many of a product's rows, and of its columns, make one piece of work.


def _pieces_already(node: Node, kept: Order) -> int:
    """Return among how many threads a node can be shared as it stands."""
    if node.kind == "matmul":
        batch, rows, _, columns = Product(*node.layouts).sizes()
        results, lengthwise = batch * rows * columns, batch * max(rows, columns)
        return max(math.ceil(results / TILE**2), lengthwise // TILE)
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
