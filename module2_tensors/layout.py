"""A tensor looks like a grid, but memory is one flat row. A layout maps the first to the second.

The element at index (i, j) lives at position `offset + i * strides[0] + j * strides[1]`. A stride
says how far to move in memory for one step along an axis. Use plain Python, with no NumPy.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

Shape = tuple[int, ...]


class Layout(NamedTuple):
    """Where a tensor's elements are. A single number has the shape (). No stride is negative."""

    shape: Shape
    strides: tuple[int, ...]
    offset: int = 0

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)


def contiguous(shape: Shape) -> Layout:
    """Return the layout that stores a shape from position 0, row by row, with no gaps.

    The last axis has stride 1, and each other axis steps over everything that follows it.

    >>> contiguous((2, 3, 4))
    Layout(shape=(2, 3, 4), strides=(12, 4, 1), offset=0)
    """
    raise NotImplementedError("contiguous")


def indices(shape: Shape) -> Iterator[tuple[int, ...]]:
    """Yield every index of a shape, row by row: the last axis changes fastest.

    The shape () has one index, which is (). A shape with a 0 in it has none.

    >>> list(indices((2, 2)))
    [(0, 0), (0, 1), (1, 0), (1, 1)]
    """
    raise NotImplementedError("indices")


def position(layout: Layout, index: tuple[int, ...]) -> int:
    """Return where in memory the element at an index is. You may take the index to be valid.

    >>> position(Layout((2, 3), (1, 2), offset=10), (1, 2))
    15
    """
    raise NotImplementedError("position")


def is_contiguous(layout: Layout) -> bool:
    """Return whether going through the elements row by row always moves on by 1 in memory.

    The offset does not matter. Nor does the stride of an axis of size 1, since no step is ever
    taken along it. A layout with no elements is contiguous. Do not visit the elements to find out.

    >>> is_contiguous(Layout((2, 1, 3), (3, 99, 1), 5)), is_contiguous(Layout((3, 2), (1, 3)))
    (True, False)
    """
    raise NotImplementedError("is_contiguous")
