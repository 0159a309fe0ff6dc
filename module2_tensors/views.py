"""Transposing, slicing and reshaping need not move a single number: they only change the layout.

Each function returns a new layout over the same memory. `Tensor` has already checked the
arguments and made them non-negative. Use no NumPy, and do not visit the elements.
"""

from module2_tensors.layout import Layout, Shape, contiguous


def replaced(items: tuple[int, ...], axis: int, *new: int) -> tuple[int, ...]:
    """Return the items with the one at `axis` replaced by the new ones, of which there may be none.

    >>> replaced((5, 6, 7), 1, 0), replaced((5, 6, 7), 1)
    ((5, 0, 7), (5, 7))
    """
    return (*items[:axis], *new, *items[axis + 1 :])


def select(layout: Layout, axis: int, index: int) -> Layout:
    """Fix the index along one axis, which disappears, as in `x[:, 2]`. This is done for you.

    >>> select(contiguous((2, 3)), 1, 2)
    Layout(shape=(2,), strides=(3,), offset=2)
    """
    offset = layout.offset + index * layout.strides[axis]
    return Layout(replaced(layout.shape, axis), replaced(layout.strides, axis), offset)


def permute(layout: Layout, order: tuple[int, ...]) -> Layout:
    """Reorder the axes: axis n of the result is axis `order[n]` of the original.

    >>> permute(contiguous((2, 3, 4)), (1, 2, 0))
    Layout(shape=(3, 4, 2), strides=(4, 1, 12), offset=0)
    """
    raise NotImplementedError("permute")


def slice_axis(layout: Layout, axis: int, start: int, stop: int, step: int = 1) -> Layout:
    """Keep the indices `range(start, stop, step)` of one axis. There may be none; `step` is > 0.

    >>> slice_axis(contiguous((2, 6)), 1, 1, 6, 2)
    Layout(shape=(2, 3), strides=(6, 2), offset=1)
    """
    raise NotImplementedError("slice_axis")


def unfold(layout: Layout, axis: int, size: int, step: int) -> Layout:
    """Slide a window of `size` elements along an axis, `step` at a time, while it fits whole.

    That axis now counts the windows, and a new last axis runs inside one. Windows may overlap.
    At least one fits. Convolution and pooling will be built on this.

    >>> unfold(contiguous((7,)), 0, 3, 2)  # [0 1 2], [2 3 4], [4 5 6]
    Layout(shape=(3, 3), strides=(2, 1), offset=0)
    """
    raise NotImplementedError("unfold")


def reshape(layout: Layout, shape: Shape) -> Layout | None:
    """Give the same elements, in the same row-by-row order, a new shape of the same total size.

    Return None if, and only if, no strides can do that, so that `Tensor` has to copy. An axis can
    always be split in two. Two neighbouring axes can be joined only if one step along the first
    equals a whole pass along the second. Axes of size 1 never get in the way, and may be given
    any stride. A layout with no elements can take any such shape.

    >>> reshape(Layout((2, 6), (20, 2), 1), (2, 2, 3))
    Layout(shape=(2, 2, 3), strides=(20, 6, 2), offset=1)
    >>> reshape(Layout((2, 6), (20, 2), 1), (12,)) is None
    True
    """
    raise NotImplementedError("reshape")
