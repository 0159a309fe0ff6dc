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
        # SOLUTION
        wanted = math.ceil(length / PAGE)
        if wanted > len(table) + len(self.free):
            return False
        while len(table) < wanted:
            table.append(self.free.pop())
        while len(table) > wanted:
            self.free.append(table.pop())
        return True


def slot_of(table: np.ndarray, place: int) -> int:
    """Return where a text's place is in the store, in which page p begins at slot `p * PAGE`.

    >>> int(slot_of(np.array([5, 2]), PAGE + 3)) == 2 * PAGE + 3
    True
    """
    # SOLUTION
    return table[place // PAGE] * PAGE + place % PAGE


def score(scores: np.ndarray, query: np.ndarray, keys: np.ndarray, table: np.ndarray) -> None:
    """Set `scores[place]` to the query dot that place's key, for whole pages, as many as fit.

    Do a page at a time, with no `lane_sum`. An `fma` waits for the last into its total: keep two.
    """
    # SOLUTION
    size = len(query)
    for n in range(len(scores) // PAGE):
        page = keys[table[n] * PAGE * size :]
        even = odd = spread(np.float32(0))
        for pair in range(size // 2):
            even = fma(spread(query[2 * pair]), widen(page, 2 * pair * PAGE), even)
            odd = fma(spread(query[2 * pair + 1]), widen(page, (2 * pair + 1) * PAGE), odd)
        keep(scores, n * PAGE, even + odd)


def attend(
    out: np.ndarray, query: np.ndarray, keys: np.ndarray, values: np.ndarray, table: np.ndarray,
    length: int,
) -> None:  # fmt: skip
    """Set `out` to a query's answer, from the first `length` places. The query is scaled already.

    Read each value once, and write `out` once. Scores may be huge. `exponentiate(array)` works in
    place. The trap is the last page: a NaN times a weight of 0 is still NaN.
    """
    # SOLUTION
    size, weights = len(query), np.empty(length + -length % PAGE, np.float32)
    score(weights, query, keys, table)
    highest, totals = weights[0], spread(np.float32(0))
    for place in range(length):
        highest = max(highest, weights[place])
    weights[length:] = -np.inf
    for place in range(0, len(weights), LANES):
        keep(weights, place, widen(weights, place) - spread(highest))
    exponentiate(weights)
    for place in range(0, len(weights), LANES):
        totals += widen(weights, place)
    share = spread(np.float32(1) / lane_sum(totals))

    for d in range(0, size, 2 * LANES):
        first = second = spread(np.float32(0))
        for start in range(0, length, PAGE):
            at, some = slot_of(table, start) * size + d, weights[start:length]
            for k in range(min(PAGE, len(some))):
                first = fma(spread(some[k]), widen(values, at + k * size), first)
                second = fma(spread(some[k]), widen(values, at + k * size + LANES), second)
        keep(out, d, first * share)
        keep(out, d + LANES, second * share)
