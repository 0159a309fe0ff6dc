"""Keep a long sum from drifting, by a rewrite that the renderers need know nothing of.

    before:  total = sum(x[i] ...)
    after:   wide = sum(float64(x[i]) ...)     total = float32(wide)

Every addition is rounded to the total's precision. Once a float32 total has reached 2**24, adding 1
changes nothing at all. `dtype.accumulator` is the wider dtype to add in, and `cast(formula, dtype)`
converts a formula's result.
"""

from dataclasses import replace

from module0_operators.given.expression import cast, constant
from module2_tensors.given.long_sums import is_too_long
from module3_fast.given.graph import Node, Read, input_number, sum_of_two
from module3_fast.given.orders import cut_down_to, dense_along, order_of


def would_drift(node: Node) -> bool:
    """Return whether a node is a "reduce" that adds, and `is_too_long(terms, dtype)`.

    What counts is how many terms meet along its axes of stride 0, and not how many it has in all.
    A reduction adds if its `combine` is `sum_of_two(node.dtype)`: a maximum never rounds.
    """
    # SOLUTION
    if node.kind != "reduce" or node.combine is not sum_of_two(node.dtype):
        return False
    results = cut_down_to(node.write, order_of(node.write)).size
    return is_too_long(node.write.size // results, node.dtype)


def wide_totals(node: Node) -> Node:
    """Return a "reduce" that adds up the same terms from 0, in the accumulator's dtype.

    A sum's `start`, if it has one, is always 0. Each term is worked out as before, and only then
    widened. The new buffer holds just the totals, with their axes in the order that the node's
    write has them.
    """
    # SOLUTION
    wide, kept = node.dtype.accumulator, order_of(node.write)
    write = dense_along(node.write, kept)
    size = cut_down_to(write, kept).size
    term = cast(node.formula or input_number(0, node.dtype), wide)
    combine, start = sum_of_two(wide), constant(0, wide)
    return Node("reduce", wide, size, write, term, node.reads, None, combine, start)


def rounded_back(node: Node, totals: Node) -> Node:
    """Return a node that holds what this one should, given a buffer like its `wide_totals`.

    It goes through each total once. The trap is a node with no `start`, which was adding to its
    `previous`, perhaps through windows that overlap.
    """
    # SOLUTION
    kept = order_of(node.write)
    read = Read(totals, cut_down_to(dense_along(node.write, kept), kept))
    rounded = cast(input_number(0, totals.dtype), node.dtype)
    node = replace(node, write=cut_down_to(node.write, kept), formula=rounded, reads=(read,))
    if node.start is None:
        return node
    return replace(node, kind="map", combine=None, start=None)
