"""What a kernel costs, and whether fusing a node into it would repeat any work.

A compiler cannot time every way to fuse a step. It counts, from layouts and formulas alone, and
must never visit the elements. Read `Kernel` in `given/fused.py` first.
"""

import math

from module0_operators.given.expression import FUNCTIONS, steps
from module2_tensors.given.geometry import overlaps_itself
from module3_fast.given.fused import Kernel
from module3_fast.given.graph import Node, Read, fills

DEAR = {*FUNCTIONS, "divide"}  # Each of these takes many times as long as an addition.
MOST_CHEAP_STEPS = 3


def bytes_moved(kernel: Kernel) -> int:
    """Return the bytes that a kernel takes from memory and puts there, given a perfect cache.

    Each different one of its `loads` counts, and so does each store. An axis with stride 0 meets
    nothing new, and no layout can meet more elements than its node has.

    >>> from module3_fast.given.fused import kernel_for
    >>> from module3_fast.given.graph import Layout, input_number
    >>> row = Read(Node("input", "float32", 3), Layout((2, 3), (0, 1)))
    >>> copy = Node("map", "float32", 6, Layout((2, 3), (3, 1)), input_number(0, "float32"), (row,))
    >>> bytes_moved(kernel_for(copy))
    36
    """
    # SOLUTION
    written = [Read(store.node, store.layout) for store in kernel.stores]
    total = 0
    for node, layout in [*set(kernel.loads), *written]:
        distinct = math.prod(size for size, stride in zip(layout.shape, layout.strides) if stride)
        total += min(node.size, distinct) * node.itemsize
    return total


def reads_once(kernel: Kernel, node: Node, all_of_it: bool = True) -> bool:
    """Return whether none of a kernel's `reads` of a node meets an element twice.

    With `all_of_it`, each must also miss none. You have `overlaps_itself(layout)` and
    `fills(layout, size)`. Reads of other nodes do not matter.
    """
    # SOLUTION
    layouts = [layout for source, layout in kernel.reads if source is node]
    if all_of_it:
        return all(fills(layout, node.size) for layout in layouts)
    return not any(overlaps_itself(layout) for layout in layouts)


def is_cheap(node: Node) -> bool:
    """Return whether computing a node again costs no more than loading it.

    That holds only if it `is_elementwise`, in at most `MOST_CHEAP_STEPS` operations, none of which
    is `DEAR`. Of the `steps([formula])`, inputs and constants are no operations. And it may have
    only one read, besides any that overlap themselves, which are small enough to be free.
    """
    # SOLUTION
    if node.formula is None or not node.is_elementwise:
        return False
    work = [step.op for step in steps([node.formula]) if step.args]
    full_sized = [read for read in node.reads if not overlaps_itself(read.layout)]
    return len(work) <= MOST_CHEAP_STEPS and DEAR.isdisjoint(work) and len(full_sized) <= 1
