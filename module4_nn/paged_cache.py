"""A cache that is lent out a page at a time, and attention that reads only what is in it.

Your `Cache` keeps room for the longest text that there could be, and every token goes through all
of that room. A server has many texts, and cannot know how long each will grow. So cut one store
into pages of PAGE places. A text has a *table*: the list of its pages, in order, wherever they lie.

The functions after `Pages` are kernels, compiled by Numba, for one head. They see a store as flat
float32s, in which page p begins at `p * PAGE * size`. A page of values has a row for each place. A
page of keys is transposed: its row d has number d of all its places, which is just one vector.
`size` is a whole number of pairs of vectors. Beyond a text's end, a page may hold anything.
"""

import math

import numpy as np

from module3_fast.given.narrow import LANES, fma, keep, lane_sum, spread, widen
from module3_fast.given.panels import exponentiate

PAGE = LANES


class Pages:
    """`free` lists those that no table has. Take from its end, and give back to its end."""

    def __init__(self, count: int) -> None:
        self.count, self.free = count, list(reversed(range(count)))

    def resize(self, table: list[int], length: int) -> bool:
        """Make a table just long enough for so many places, in place, and return True.

        If there are not pages enough, change nothing and return False.

        >>> pages, table = Pages(3), []
        >>> pages.resize(table, PAGE + 1), pages.resize(table, 9 * PAGE), table
        (True, False, [0, 1])
        """
        raise NotImplementedError("resize")


def slot_of(table: np.ndarray, place: int) -> int:
    """Return where a text's place is in the store, in which page p begins at slot `p * PAGE`.

    >>> int(slot_of(np.array([5, 2]), PAGE + 3)) == 2 * PAGE + 3
    True
    """
    raise NotImplementedError("slot_of")


def score(scores: np.ndarray, query: np.ndarray, keys: np.ndarray, table: np.ndarray) -> None:
    """Set `scores[place]` to the query dot that place's key, for whole pages, as many as fit.

    Do a page at a time, with no `lane_sum`. An `fma` waits for the last into its total: keep two.
    """
    raise NotImplementedError("score")


def attend(
    out: np.ndarray, query: np.ndarray, keys: np.ndarray, values: np.ndarray, table: np.ndarray,
    length: int,
) -> None:  # fmt: skip
    """Set `out` to a query's answer, from the first `length` places. The query is scaled already.

    Read each value once, and write `out` once. Scores may be huge. `exponentiate(array)` works in
    place. The trap is the last page: a NaN times a weight of 0 is still NaN.
    """
    raise NotImplementedError("attend")
