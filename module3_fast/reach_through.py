"""Folding a view that your `fold` alone would refuse, by changing the loops until nothing carries.

A reader that takes a transposed copy flat runs from one row into the next, and no single stride can
follow it there. Two can: split its one loop into a loop over rows and a loop along a row. Every
other layout of the reader must then be split in the same way, since they share their loops.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from module2_tensors.layout import Layout
from module2_tensors.views import replaced
from module3_fast.fold_views import fold
from module3_fast.given.loops import in_memory_order


class Folded(NamedTuple):
    """Layouts of one shape, which may have more axes than the reader began with."""

    reader: list[Layout]  # Each of the reader's own.
    sources: list[Layout]  # How it would read each source of the map, if it went there directly.

    @property
    def shape(self) -> tuple[int, ...]:
        return self.reader[0].shape


def split_axis(layouts: Sequence[Layout], axis: int, inner: int) -> list[Layout]:
    """Return the layouts with an axis split in two, of which the second has size `inner`.

    They share one shape, and `inner` divides that axis. Each must go through the same positions as
    before, in the same order.

    >>> split_axis([Layout((6,), (10,), 5)], 0, 3)
    [Layout(shape=(2, 3), strides=(30, 10), offset=5)]
    """
    raise NotImplementedError("split_axis")


def split_at(boundary: int, layouts: Sequence[Layout], n: int) -> list[Layout]:
    """Return the layouts, split so that `layouts[n]` has an axis whose stride is `boundary`.

    Split each axis that reaches that stride after a whole number of its steps, and does so a whole
    number of times. Leave the others alone, and make no axis of size 1.

    >>> split_at(4, [Layout((6, 3), (2, 1))], 0)
    [Layout(shape=(3, 2, 3), strides=(4, 2, 1), offset=0)]
    """
    raise NotImplementedError("split_at")


@lru_cache(maxsize=16384)
def reach_through(
    reader: tuple[Layout, ...], n: int, write: Layout, sources: tuple[Layout, ...]
) -> Folded | None:
    """Fold `reader[n]` through a map that reads `sources` and fills a buffer at `write`.

    Return None only if that fails even with the map's axes merged, as `in_memory_order` does it,
    and the reader's split at each stride that `write` then has. Make no other split: a reader with
    fewer loops is faster.

    >>> flat, copy, transposed = Layout((6,), (1,)), Layout((2, 3), (3, 1)), Layout((2, 3), (1, 2))
    >>> reach_through((flat,), 0, copy, (transposed,)).sources
    [Layout(shape=(2, 3), strides=(1, 2), offset=0)]
    """
    raise NotImplementedError("reach_through")
