"""The order in which threads run.

Blocks run one after another. A block runs in rounds, from one barrier to the next, and in a round
each of its threads has one turn. Turns are numbered through the whole launch. A thread that comes
to a shuffle stands aside until the rest of its warp has come too, and then goes on with its turn.
"""

import itertools
import math
import sys
from collections import deque
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any, NamedTuple

from greenlet import getcurrent, greenlet

from bowdrill.kernelcheck.hardware import WARP, Meter, kernel_frames, path
from bowdrill.kernelcheck.report import Counts, Event, KernelFault, Line, Point, Thread

Site = tuple[CodeType, int]  # One call in the source, even if its line has several.


class Waiting(NamedTuple):
    """A thread at a barrier. A barrier in a device function differs for each call of it."""

    fibre: greenlet
    calls: object
    event: Event


class Shuffling(NamedTuple):
    """A lane that has offered its value, and wants that of the lane `source`."""

    fibre: greenlet
    event: Event
    accesses: int
    value: Any
    source: int


def points(extent: Point) -> list[Point]:
    return [(x, y, z) for z, y, x in itertools.product(*map(range, reversed(extent)))]


def kernel_frame() -> FrameType:
    """Return the innermost frame that is running the kernel's code rather than the checker's."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    return frame


class Schedule:
    def __init__(
        self, grid: Point, block: Point, counts: Counts, definition: Line, meter: Meter | None
    ) -> None:
        self.grid, self.block, self.counts, self.definition = grid, block, counts, definition
        self.meter = meter
        self.thread, self.number = Thread((0, 0, 0), (0, 0, 0)), 0  # Its number in its block.
        self.turn = self._turns = self.block_began = self.round_began = 0
        self.accesses = 0  # In this turn.
        self.shared: dict[Site, Any] = {}
        self._busiest = 0
        self._waiting: list[Waiting] = []
        self._left: list[Thread] = []
        self._shuffles: dict[tuple[Any, ...], dict[int, Shuffling]] = {}  # Each by lane.
        self._served: deque[tuple[Shuffling, Any]] = deque()

    def event(self, verb: str) -> Event:
        frame = kernel_frame()
        return Event(self.turn, self.thread, verb, Line(frame.f_code.co_filename, frame.f_lineno))

    def barrier(self) -> None:
        """End the running thread's turn. It goes on in the next round."""
        self._waiting.append(Waiting(getcurrent(), path(kernel_frames()), self.event("waits")))
        self._home.switch()

    def shuffle(self, mask: int, value: Any, source: int) -> Any:
        """Return the value that another lane offers, once all those in the mask have come."""
        (warp, lane), event = divmod(self.number, WARP), self.event("shuffles")
        present = min(WARP, math.prod(self.block) - warp * WARP)
        named = tuple(n for n in range(present) if mask >> n & 1)
        if lane not in named:
            raise KernelFault("warp", f"lane {lane} leaves its own lane out of the mask", event)
        if source not in named:
            raise KernelFault(
                "warp", f"lane {lane} reads lane {source}, which takes no part", event
            )
        key = named, warp, *path(kernel_frames())
        lanes = self._shuffles.setdefault(key, {})
        lanes[lane] = Shuffling(getcurrent(), event, self.accesses, value, source)
        if len(lanes) == len(named):
            del self._shuffles[key]
            latest = max(one.accesses for one in lanes.values()) + 1
            for _, one in sorted(lanes.items()):
                self._served.append((one._replace(accesses=latest), lanes[one.source].value))
            if self.meter:
                self.meter.shuffle()
        return self._home.switch()

    def _go_on_from_shuffles(self) -> None:
        while self._served:
            one, value = self._served.popleft()
            self._take_up(one.event.thread, one.event.turn, one.accesses)
            one.fibre.switch(value)

    def _require_no_shuffles(self) -> None:
        for key, lanes in self._shuffles.items():
            first, absent = next(iter(lanes.values())), min(set(key[0]) - lanes.keys())
            problem = f"lane {absent} never comes to a shuffle whose mask names it"
            advice = "Every lane in the mask must make the same call, so keep it out of an `if`."
            first.fibre.throw(KernelFault("warp", problem, first.event, advice=advice))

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
        self.block_began = self.round_began = self._turns + 1
        unstarted = deque(threads)
        while unstarted:
            greenlet(self._start).switch(body, unstarted)
            self._go_on_from_shuffles()
        depth = self._end_round()
        while self._waiting:
            self.counts.barriers += 1
            released, self._waiting = self._waiting, []
            for waiting in released:
                self._begin_turn(waiting.event.thread)
                waiting.fibre.switch()
                self._go_on_from_shuffles()
            depth += self._end_round()
        return depth

    def _start(self, body: Callable[[], None], unstarted: deque[Thread]) -> None:
        """Run threads until one waits, so that a kernel with no barrier needs just one fibre."""
        while unstarted and not self._served:
            self._begin_turn(thread := unstarted.popleft())
            body()
            self._left.append(thread)

    def _begin_turn(self, thread: Thread) -> None:
        self._turns += 1
        self._take_up(thread, self._turns, 0)

    def _take_up(self, thread: Thread, turn: int, accesses: int) -> None:
        self._busiest = max(self._busiest, self.accesses)
        (x, y, z), (width, height, _) = thread.place, self.block
        self.thread, self.number = thread, x + width * (y + height * z)
        self.turn, self.accesses = turn, accesses
        if self.meter:
            self.meter.thread = self.number

    def _end_round(self) -> int:
        """Check that all threads, or none, are at one barrier. Return the longest turn."""
        self._require_no_shuffles()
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
        if self.meter:
            self.meter.end_round()
        longest = max(self._busiest, self.accesses)
        self.round_began, self._busiest, self.accesses = self._turns + 1, 0, 0
        return longest

    def abandon(self) -> None:
        """Free the threads that a fault has left waiting."""
        self._waiting, self._shuffles, self._served = [], {}, deque()
