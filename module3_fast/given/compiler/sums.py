"""When a long sum is to be split among threads."""

import math
from dataclasses import replace

from module2_tensors.views import slice_axis
from module3_fast.given.compiler.runtime import Costs
from module3_fast.given.graph import Node, Read, sum_of_two
from module3_fast.given.loops import Product
from module3_fast.given.orders import Order, cut_down_to, dense_along, order_of, with_layouts
from module3_fast.given.written import is_written
from module3_fast.split_sums import LEAST_WORK, SHORTEST_PART, choose_split, in_two_stages
from module3_fast.storage_order import stored_in_order

TILE = 32  # About how many of a product's rows, and of its columns, make one piece of work.
FAR_MORE = 8  # It takes so many times the parts to be worth some more kernels.


def _pieces_already(node: Node, kept: Order) -> int:
    """Return among how many threads a node can be shared as it stands."""
    if node.kind == "matmul":
        batch, rows, _, columns = Product(*node.layouts).sizes()
        results, lengthwise = batch * rows * columns, batch * max(rows, columns)
        return max(math.ceil(results / TILE**2), lengthwise // TILE)
    innermost = order_of(node.reads[0].layout)[-1:]  # Each thread wants all of that loop.
    return cut_down_to(node.write, [axis for axis in kept if axis not in innermost]).size


def _stretch(node: Node, axis: int, start: int, stop: int) -> Node:
    """Return the same sum over only a stretch of a folded axis, in a buffer of its own."""
    node = with_layouts(node, *(slice_axis(layout, axis, start, stop) for layout in node.layouts))
    return stored_in_order(node, order_of(node.write)).reads[0].node


def _with_a_remainder(node: Node, axis: int, parts: int, costs: Costs) -> Node:
    """Return a sum as two: one whose length these parts divide, and one of the few terms left."""
    length, kept = node.write.shape[axis], order_of(node.write)
    even = length - length % parts
    sums = _stretch(node, axis, 0, even), _stretch(node, axis, even, length)
    results = cut_down_to(dense_along(node.write, kept), kept)
    reads = tuple(Read(shared_out(one, costs) or one, results) for one in sums)
    write, combine = cut_down_to(node.write, kept), node.combine or sum_of_two(node.dtype)
    return Node("map", node.dtype, node.size, write, combine, reads, node.previous)


def _awkward_axis(node: Node, most: int) -> tuple[int, int] | None:
    """Return the axis that would be split, and into how many parts if its length had no say."""
    write = node.write
    folded = [axis for axis in order_of(node.reads[0].layout) if write.strides[axis] == 0]
    terms = math.prod(write.shape[axis] for axis in folded)
    if not folded or write.size < LEAST_WORK:
        return None
    return folded[0], min(most, terms // SHORTEST_PART[node.kind], write.shape[folded[0]])


def shared_out(node: Node, costs: Costs) -> Node | None:
    """Return a sum in stages, if it is long, and has too few results to keep a machine busy.

    Your `choose_split` takes equal parts of one axis. If that axis has no suitable factor, a few
    terms are set aside first. If it is short, the parts are split in their turn.
    """
    if not is_written("split_sums"):
        return None
    kept = order_of(node.write)
    if node.kind == "matmul":
        kept.sort()  # Its axes are grouped already, in the order in which it should store.
    most = costs.parts // _pieces_already(node, kept)
    split, awkward = choose_split(node, most), _awkward_axis(node, most)
    parts = split[1] if split else 1
    if awkward and awkward[1] >= FAR_MORE * parts and node.write.shape[awkward[0]] % awkward[1]:
        return _with_a_remainder(node, *awkward, costs)
    if split is None:
        return None
    total = in_two_stages(node, *split, kept)
    first_stage, layout = total.reads[0]
    if node.kind == "reduce" and most >= FAR_MORE**2 * parts:
        return replace(total, reads=(Read(shared_out(first_stage, costs) or first_stage, layout),))
    return total
