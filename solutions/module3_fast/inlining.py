"""Fusion itself: a kernel computes a node, where it used to load it.

    before:  t = x * y   (a kernel of its own)    out = relu(t) + y
    after:   out = relu(x * y) + y

A formula knows its operands only by their numbers, and input 0 of the node is seldom input 0 of the
kernel. `substitute(formula, inputs)` returns a formula with `inputs[n]` in place of each input n,
and `input_number(n, dtype)` makes an input. Read `Kernel` in `given/fused.py` first.
"""

from collections.abc import Sequence

from module0_operators.given.expression import substitute
from module2_tensors.layout import Layout
from module3_fast.given.fused import Kernel, Store, is_blockwise, is_small_enough
from module3_fast.given.graph import Node, Read, input_number
from module3_fast.reach_through import reach_through

NOT_AT_AN_INDEX = "gather", "scatter", "opaque"  # No layout says where these read or write.


def only_read(kernel: Kernel, node: Node) -> int | None:
    """Return the number of a kernel's first read of a node, if values could take that read's place.

    They cannot if the kernel reads the node in no way or in two different ways; if the node is the
    `previous` of the kernel's root; or if the root's kind is `NOT_AT_AN_INDEX`.
    """
    # SOLUTION
    if kernel.root.kind in NOT_AT_AN_INDEX or kernel.root.previous is node:
        return None
    reads = {read for read in kernel.reads if read.node is node}
    return kernel.reads.index(reads.pop()) if len(reads) == 1 else None


def with_layouts(kernel: Kernel, layouts: Sequence[Layout]) -> Kernel:
    """Return the kernel with new layouts, which come in the order of `kernel.layouts`."""
    # SOLUTION
    of_reads, of_stores = layouts[: len(kernel.reads)], layouts[len(kernel.reads) :]
    reads = [Read(read.node, layout) for read, layout in zip(kernel.reads, of_reads)]
    stores = [store._replace(layout=layout) for store, layout in zip(kernel.stores, of_stores)]
    return Kernel(tuple(reads), tuple(stores), kernel.matmul)


def inline(kernel: Kernel, node: Node, store: bool = False) -> Kernel | None:
    """Return a kernel that stores the same values as this one, but works the node out itself.

    It has no two equal reads, and those that it keeps come first, in their order. With `store` it
    also stores the node, before its other stores; the caller knows that it reads all of it once.

    Return None if there is no `only_read`; if the node is not element-wise; if `reach_through`
    fails; or unless the result `is_small_enough` and `is_blockwise`. A kernel with a `matmul` also
    refuses to `store`, to take in a factor of that matmul, and to change its shape.

    >>> from module3_fast.given.fused import kernel_for
    >>> row, same = Layout((4,), (1,)), input_number(0, "float32")
    >>> x = Node("input", "float32", 4)
    >>> y = Node("map", "float32", 4, row, same, (Read(x, row),))
    >>> z = Node("map", "float32", 4, row, same, (Read(y, row),))
    >>> inline(kernel_for(z), y).sources
    [<input 4>]
    """
    # SOLUTION
    n = only_read(kernel, node)
    if n is None or node.formula is None or not node.is_elementwise:
        return None
    if kernel.matmul and (store or node in kernel.matmul.sources):
        return None
    folded = reach_through(kernel.layouts, n, node.write, node.read_layouts)
    if folded is None or (kernel.matmul and folded.shape != kernel.shape):
        return None
    kernel = with_layouts(kernel, folded.reader)

    # The node's own reads take the place of the read of the node.
    kept = [read for read in kernel.reads if read.node is not node]
    taken_in = [Read(read.node, layout) for read, layout in zip(node.reads, folded.sources)]
    reads = tuple(dict.fromkeys(kept + taken_in))
    as_input = {read: input_number(i, read.node.dtype) for i, read in enumerate(reads)}

    # Its formula takes the place of that input, in every other formula.
    value = substitute(node.formula, [as_input[read] for read in taken_in])
    inputs = [value if read.node is node else as_input[read] for read in kernel.reads]
    stores = [old._replace(formula=substitute(old.formula, inputs)) for old in kernel.stores]
    if store:
        stores.insert(0, Store(node, kernel.reads[n].layout, value))

    grown = Kernel(reads, tuple(stores), kernel.matmul)
    return grown if is_small_enough(grown) and is_blockwise(grown) else None
