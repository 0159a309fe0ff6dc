"""Questions about layouts that tensors and back ends ask."""

from collections.abc import Sequence
from functools import lru_cache

from module2_tensors.layout import Layout, Shape, contiguous
from module2_tensors.views import permute


def moving_axes(layout: Layout) -> list[tuple[int, int]]:
    """Return the stride and size of each axis that is longer than 1, smallest stride first."""
    axes = zip(layout.strides, layout.shape, strict=True)
    return sorted((stride, size) for stride, size in axes if size > 1)


@lru_cache(maxsize=4096)
def span(layout: Layout) -> int:
    """Return how much memory lies from the first element to the last, both included."""
    reach = sum(stride * (size - 1) for stride, size in moving_axes(layout))
    return reach + 1 if layout.size else 0


@lru_cache(maxsize=4096)
def overlaps_itself(layout: Layout) -> bool:
    """Return whether two indices may share a position. False is certain; True errs on caution."""
    reach = 0
    for stride, size in moving_axes(layout):
        if stride <= reach:
            return layout.size > 0
        reach += stride * (size - 1)
    return False


@lru_cache(maxsize=4096)
def is_dense(layout: Layout) -> bool:
    """Return whether the layout covers a stretch of memory exactly once, in whatever order."""
    return span(layout) == layout.size and not overlaps_itself(layout)


def dense_in_order(shape: Shape, order: Sequence[int]) -> Layout:
    """Return the dense layout whose axes lie in memory in this order, the slowest first."""
    stored = contiguous(tuple(shape[axis] for axis in order))
    return permute(stored, tuple(order.index(axis) for axis in range(len(shape))))


@lru_cache(maxsize=4096)
def dense_like(layout: Layout) -> Layout:
    """Return a dense layout with the axes in the same order in memory, if they have an order."""
    if overlaps_itself(layout) or layout.size == 0:
        return contiguous(layout.shape)
    moving = [axis for axis, size in enumerate(layout.shape) if size > 1]
    by_stride = iter(sorted(moving, key=lambda axis: -layout.strides[axis]))
    order = [next(by_stride) if axis in moving else axis for axis in range(len(layout.shape))]
    return dense_in_order(layout.shape, order)


def same_steps(a: Layout, b: Layout) -> bool:
    """Return whether two layouts of one shape move through memory alike."""
    return all(size == 1 or x == y for size, x, y in zip(a.shape, a.strides, b.strides))
