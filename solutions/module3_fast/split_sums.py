"""Share one long sum among threads, with no locks: each adds up a part, and then one adds those.

    before:  total = sum(x[i] for i in range(40000))                    one thread
    after:   part[p] = sum(x[p * 2500 + i] for i in range(2500))        sixteen
             total = sum(part[p] for p in range(16))

Threads share only the axes that a result keeps. So a loss has work for just one, and so has the
gradient of a small filter, which is a matmul with few results and a very long inner axis. `jit`
uses this file as soon as it is written.
"""

import math
from dataclasses import replace

from module0_operators.given.expression import constant
from module3_fast.given.graph import Node, sum_of_two
from module3_fast.given.orders import Order, order_of, with_layouts
from module3_fast.reach_through import split_axis
from module3_fast.storage_order import stored_in_order

SHORTEST_PART = {"reduce": 32, "matmul": 256}  # Terms.
LEAST_WORK = 1 << 14  # Terms in all, for all the results. Fewer are not worth a second kernel.


def choose_split(node: Node, most: int) -> tuple[int, int] | None:
    """Return the axis to split and the number of parts, or None if the sum is better left whole.

    Of the axes that are folded, split the one that read 0 steps along most slowly, so that each
    part is a stretch of memory. Take as many equal parts as can be, but no more than `most`, and
    none with fewer terms for one result than `SHORTEST_PART[node.kind]`. One part is no split.
    Leave alone a sum that is not four shortest parts long, or has under `LEAST_WORK`.
    """
    # SOLUTION
    write, shortest = node.write, SHORTEST_PART[node.kind]
    folded = [axis for axis in order_of(node.reads[0].layout) if write.strides[axis] == 0]
    length = math.prod(write.shape[axis] for axis in folded)
    if length < 4 * shortest or write.size < LEAST_WORK:
        return None
    axis = folded[0]
    for parts in range(min(most, length // shortest), 1, -1):
        if write.shape[axis] % parts == 0:
            return axis, parts
    return None


def in_two_stages(node: Node, axis: int, parts: int, kept: Order) -> Node:
    """Return a "reduce" that holds what the node does, and only combines some partial results.

    The node is a matmul, or a reduction from a `start` that is neutral to its `combine`, and
    `parts` divides that folded axis. The partial results come from one node of the same kind. It
    stores all those of a part together, with the node's `kept` axes in this order. The trap is that
    a split renumbers the later axes.
    """
    # SOLUTION
    inner = node.write.shape[axis] // parts
    node = with_layouts(node, *split_axis(node.layouts, axis, inner))
    renumbered = [other + 1 if other > axis else other for other in kept]
    # This stores each part apart, and copies them all to one place. So let that copy fold instead.
    copy = stored_in_order(node, [axis, *renumbered])
    combine = node.combine or sum_of_two(node.dtype)
    start = node.start or constant(0, node.dtype)
    return replace(copy, kind="reduce", combine=combine, start=start)
