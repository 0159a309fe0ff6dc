"""Each kernel that ran: what it was, whose line asked for it, and how long it took."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple


class Line(NamedTuple):
    file: str
    number: int
    is_backward: bool = False


class Work(NamedTuple):
    """One run of a kernel. A fused one has the line of each operation in it, the dearest first."""

    name: str
    lines: tuple[Line, ...]
    flops: int
    bytes: int


@dataclass
class Total:
    calls: float = 0
    seconds: float = 0
    flops: float = 0
    bytes: float = 0


class Ledger:
    def __init__(self) -> None:
        self.times: dict[Work, list[float]] = defaultdict(list)

    def add(self, work: Work, seconds: float) -> None:
        self.times[work].append(seconds)

    def totals(self, keys: Callable[[Work], Iterable[object]]) -> dict[object, Total]:
        """Add up the work by some keys, the slowest first. Several keys share a kernel equally.

        A kernel's first run is slow to start, so each run counts as its kernel's median one.
        """
        found: dict[object, Total] = defaultdict(Total)
        for work, times in self.times.items():
            shared_by = list(keys(work))
            for key in shared_by:
                total, runs = found[key], len(times) / len(shared_by)
                total.calls += len(times)
                total.seconds += runs * statistics.median_low(times)
                total.flops += runs * work.flops
                total.bytes += runs * work.bytes
        return dict(sorted(found.items(), key=lambda item: -item[1].seconds))
