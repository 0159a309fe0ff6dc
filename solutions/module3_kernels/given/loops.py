"""The order in which a kernel should go through its axes."""

from collections.abc import Sequence

from module2_tensors.given.geometry import moving_axes, span
from module2_tensors.layout import Layout
from module2_tensors.views import permute
from module3_kernels.merge_axes import merge_axes

SHORT = 8  # A loop shorter than this is mostly overhead.


def in_memory_order(layouts: Sequence[Layout]) -> list[Layout]:
    """Return the layouts with their axes ordered as in the first one's memory, and merged."""
    order = sorted(range(len(layouts[0].shape)), key=lambda axis: -layouts[0].strides[axis])
    return merge_axes([permute(layout, tuple(order)) for layout in layouts])


def arrange_loops(layouts: Sequence[Layout]) -> list[Layout]:
    """Return the layouts with their axes merged, and ordered as the widest has them in memory."""
    leader = max(layouts, key=lambda one: (len([s for s, _ in moving_axes(one) if s]), span(one)))
    order = sorted(
        range(len(leader.shape)), key=lambda axis: -leader.strides[axis] or -span(leader)
    )
    layouts = merge_axes([permute(layout, tuple(order)) for layout in layouts])
    shape = layouts[0].shape
    if not shape:
        return [Layout((1,), (0,), layout.offset) for layout in layouts]
    order = list(range(len(shape)))
    if shape[-1] < SHORT:
        long = [axis for axis in order if shape[axis] >= SHORT]
        order.append(order.pop(long[-1] if long else -1))
    return [permute(layout, tuple(order)) for layout in layouts]
