"""The order in which threads run.

Blocks run one after another. A block runs in rounds, from one barrier to the next, and in a round
each of its threads has one turn. Turns are numbered through the whole launch.
"""

import itertools
import sys
from collections.abc import Callable, Iterator
from types import CodeType, FrameType
from typing import Any, NamedTuple

from greenlet import getcurrent, greenlet

from bowdrill.kernelcheck.report import Counts, Event, KernelFault, Line, Point, Thread

Site = tuple[CodeType, int]  # One call in the source, even if its line has several.


class Waiting(NamedTuple):
    """A thread at a barrier. A barrier in a device function differs for each call of it."""

    fibre: greenlet
    calls: list[Site]
    event: Event


def points(extent: Point) -> list[Point]:
    return [(x, y, z) for z, y, x in itertools.product(*map(range, reversed(extent)))]


def kernel_frame() -> FrameType:
    """Return the innermost frame that is running the kernel's code rather than the checker's."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    return frame


class Schedule:
    def __init__(self, grid: Point, block: Point, counts: Counts, definition: Line) -> None:
        self.grid, self.block, self.counts, self.definition = grid, block, counts, definition
        self.thread = Thread((0, 0, 0), (0, 0, 0))
        self.turn = self.block_began = self.round_began = 0
        self.accesses = 0  # In this turn.
        self.shared: dict[Site, Any] = {}
        self._busiest = 0
        self._waiting: list[Waiting] = []
        self._left: list[Thread] = []

    def event(self, verb: str) -> Event:
        frame = kernel_frame()
        return Event(self.turn, self.thread, verb, Line(frame.f_code.co_filename, frame.f_lineno))

    def barrier(self) -> None:
        """End the running thread's turn. It goes on in the next round."""
        calls, frame = [], kernel_frame()
        while frame.f_back:
            calls.append((frame.f_code, frame.f_lasti))
            frame = frame.f_back
        self._waiting.append(Waiting(getcurrent(), calls, self.event("waits")))
        self._home.switch()

    def run(self, body: Callable[[], None]) -> None:
        self._home = getcurrent()
        indices = points(self.block)
        depths = [
            self._run_block(body, [Thread(block, index) for index in indices])
            for block in points(self.grid)
        ]
        self.counts.launches += 1
        self.counts.threads += len(depths) * len(indices)
        self.counts.depth += max(depths)

    def _run_block(self, body: Callable[[], None], threads: list[Thread]) -> int:
        self.shared, self._left = {}, []
        self.block_began = self.round_began = self.turn + 1
        unstarted = iter(threads)
        while len(self._waiting) + len(self._left) < len(threads):
            greenlet(self._start).switch(body, unstarted)
        depth = self._end_round()
        while self._waiting:
            released, self._waiting = self._waiting, []
            for waiting in released:
                self._begin_turn(waiting.event.thread)
                waiting.fibre.switch()
            depth += self._end_round()
        return depth

    def _start(self, body: Callable[[], None], unstarted: Iterator[Thread]) -> None:
        """Run threads until one waits, so that a kernel with no barrier needs just one fibre."""
        for thread in unstarted:
            self._begin_turn(thread)
            body()
            self._left.append(thread)

    def _begin_turn(self, thread: Thread) -> None:
        self._busiest = max(self._busiest, self.accesses)
        self.thread, self.turn, self.accesses = thread, self.turn + 1, 0

    def _end_round(self) -> int:
        """Check that all threads, or none, are at one barrier. Return the longest turn."""
        if self._waiting:
            first = self._waiting[0]
            others = [other.event for other in self._waiting if other.calls != first.calls]
            others += [
                Event(self.turn, thread, "has returned from the kernel", self.definition)
                for thread in self._left
            ]
            if others:
                problem = f"{len(others)} of a block's threads skip a barrier that others wait at"
                advice = "Every thread of a block must reach the same cuda.syncthreads() call."
                # Raised in the waiting thread, so that the traceback shows the kernel's line.
                first.fibre.throw(
                    KernelFault("barrier", problem, first.event, others[0], advice=advice)
                )
        longest = max(self._busiest, self.accesses)
        self.round_began, self._busiest, self.accesses = self.turn + 1, 0, 0
        return longest

    def abandon(self) -> None:
        """Free the threads that a fault has left waiting."""
        self._waiting = []
