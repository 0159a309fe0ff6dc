"""When is a result dead, and who gets its memory next?

Eager code asks for memory at every operation, and Python frees it. A compiled step knows its whole
future, so it asks once, for one stretch of scratch memory, and decides beforehand what lies where.
Two results may share a place if the first is dead before the second is stored.
"""

import math
from collections.abc import Iterable, Sequence

from module3_fast.given.fused import Kernel
from module3_fast.given.graph import Node

CACHE_LINE = 64  # Bytes.


def last_uses(kernels: Sequence[Kernel], outputs: Iterable[Node]) -> dict[Node, float]:
    """Return, for each node that a kernel needs in memory, the number of the last that does.

    The kernels are in running order, and count from 0. Each output is needed until `math.inf`,
    whether or not any kernel uses it. No other node has an entry.
    """
    # SOLUTION
    last: dict[Node, float] = {}
    for number, kernel in enumerate(kernels):
        for source in kernel.sources:
            last[source] = number
    for output in outputs:
        last[output] = math.inf
    return last


class Arena:
    """Hands out parts of the memory from address `start` on, which is a multiple of `CACHE_LINE`.

    `size` is how many bytes it needs in all, counting from `start`. That never falls.

    >>> arena = Arena(0)
    >>> first, second = arena.take(100), arena.take(10)
    >>> arena.give_back(first)
    >>> first, second, arena.take(50), arena.size
    (0, 128, 0, 192)
    """

    def __init__(self, start: int) -> None:
        self.start, self.size = start, 0
        self.taken: dict[int, int] = {}  # For you to use: each part's address, with its size.

    def take(self, size: int) -> int:
        """Return the lowest address with room for so many bytes, and count that room as taken.

        A part is the fewest whole cache lines that hold *more* than `size`. So no two parts have
        one address, and large arrays do not all begin in the same set of the cache.
        """
        # SOLUTION
        size = (size // CACHE_LINE + 1) * CACHE_LINE
        address = self.start
        for other in sorted(self.taken):
            if address + size <= other:
                break
            address = other + self.taken[other]
        self.taken[address] = size
        self.size = max(self.size, address + size - self.start)
        return address

    def give_back(self, address: int) -> None:
        """Free the part that begins at an address. If none does, do nothing."""
        # SOLUTION
        self.taken.pop(address, None)
