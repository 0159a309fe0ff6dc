"""In what order should a nest's loops go, and which of them can threads share?

Any order gives the same results, but the innermost loop should step through neighbouring memory,
and the runtime gives each thread a stretch of the outermost. If two threads then store to one
place, the answer is wrong, and only now and then.

`arrange_loops(layouts)` merges and sorts the axes for memory's sake, and knows nothing of threads.
`permuted(layouts, order)` reorders them, and `nest.with_layouts` puts new layouts into a nest.
"""

from module2_tensors.given.geometry import span
from module2_tensors.layout import Layout
from module2_tensors.views import select
from module3_fast.given.cpu_text import UNROLLED
from module3_fast.given.loops import arrange_loops, permuted
from module3_fast.given.nest import Nest


def can_share(nest: Nest, axis: int) -> bool:
    """Return whether threads may share an axis: no two indices along it may store to one place.

    Only the last store can meet itself, and only if the nest has a `combine`. From a `start`, any
    axis but the `folded` ones can be shared. With a `lookup`, none can. Otherwise it adds into
    windows, and is safe if one step along the axis clears all that the other axes reach:
    `span(layout)` is the distance from a layout's first position to just past its last.
    """
    # SOLUTION
    if not nest.combine:
        return True
    if nest.lookup:
        return False
    if nest.start:
        return axis not in nest.folded
    out = nest.layouts[nest.stores[-1][0]]
    return out.strides[axis] >= span(select(out, axis, 0))


def with_unit_axis(nest: Nest) -> Nest:
    """Return the nest inside one more loop, of size 1, which is not among its `folded` axes."""
    # SOLUTION
    layouts = []
    for n, layout in enumerate(nest.layouts):
        stride = 1 if n == nest.stores[-1][0] else 0
        layouts.append(Layout((1, *layout.shape), (stride, *layout.strides)))
    return nest.with_layouts(layouts)


def arranged(nest: Nest) -> Nest:
    """Return the same work, in the order of `arrange_loops` but for two changes.

    If no folded axis is longer than `UNROLLED`, they all go last, where they will be written out.

    Then axis 0 is the first axis that threads can share, or a unit axis if there is none. But the
    innermost of several loops is better left to vectors, so only a sum into windows gives it up.

    >>> from module3_fast.given.graph import input_number, sum_of_two
    >>> from module3_fast.given.nest import DType, Operand
    >>> x, total = (Operand(0, DType.float32, Layout((9,), (stride,))) for stride in (1, 0))
    >>> first = input_number(0, DType.float32)
    >>> arranged(Nest((x, total), ((1, first),), sum_of_two(DType.float32), first)).shape
    (1, 9)
    """
    # SOLUTION
    nest = nest.with_layouts(arrange_loops(nest.layouts))
    order, folded = list(range(len(nest.shape))), nest.folded
    if all(nest.shape[axis] <= UNROLLED for axis in folded):
        order = [axis for axis in order if axis not in folded] + folded

    adds_windows = nest.combine and not nest.start
    candidates = order if adds_windows or len(order) == 1 else order[:-1]
    for axis in candidates:
        if can_share(nest, axis):
            order.remove(axis)
            return nest.with_layouts(permuted(nest.layouts, [axis, *order]))
    return with_unit_axis(nest.with_layouts(permuted(nest.layouts, order)))
