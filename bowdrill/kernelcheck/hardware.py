"""What a kernel would cost a real GPU, whose threads run in warps of 32, counted line by line.

A warp issues one instruction for all its lanes. The checker runs the lanes one after another, so it
lines them up afterwards: between two barriers, the nth time that each lane reaches one place in the
code is taken to be the same instruction.
"""

import math
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass, fields
from types import FrameType
from typing import Any

from bowdrill.kernelcheck.report import Line

WARP = 32
SECTOR, BANKS, WORD = 32, 32, 4  # Global memory moves in sectors of bytes; a bank is a word wide.


@dataclass
class Costs:
    requests: int = 0  # Instructions of a warp on global memory.
    transactions: int = 0  # Sectors of global memory that were moved.
    fewest_transactions: int = 0  # If each instruction's bytes had been side by side.
    conflicts: int = 0  # Turns of shared memory that were wasted, since lanes shared a bank.
    divergences: int = 0  # Times that a warp ran a line with only some of its lanes.
    shuffles: int = 0
    stalls: int = 0  # Stores to shared memory that had to wait for the global read just before.

    def __add__(self, other: "Costs") -> "Costs":
        return Costs(*map(sum, zip(astuple(self), astuple(other))))


@dataclass
class Request:
    """One instruction of one warp, on one array."""

    line: Line
    is_shared: bool
    itemsize: int
    places: set[int]
    is_stalled: bool = False


def _turns(words: set[int]) -> int:
    """A bank gives one word at a time, though to any number of lanes."""
    return max(Counter(word % BANKS for word in words).values())


def _charge(costs: Costs, request: Request) -> None:
    """Every array is taken to begin a sector, as an allocation does, and at bank 0."""
    size = request.itemsize
    if request.is_shared:
        words = {(at * size + byte) // WORD for at in request.places for byte in (0, size - 1)}
        costs.conflicts += _turns(words) - math.ceil(len(words) / BANKS)
        costs.stalls += request.is_stalled
    else:
        costs.requests += 1
        costs.transactions += len({at * size // SECTOR for at in request.places})
        costs.fewest_transactions += math.ceil(len(request.places) * size / SECTOR)


class Meter:
    """Adds one launch's costs to `lines`. A call into another file is charged to its caller."""

    def __init__(self, lines: dict[Line, Costs], file: str, threads: int) -> None:
        self.lines, self.file, self.threads = lines, file, threads
        self.thread = 0  # The number, in its block, of the one that is running.
        self._loading: set[int] = set()  # Threads with no use of shared memory since a global read.
        self._visits: Counter[tuple[object, ...]] = Counter()
        self._requests: dict[tuple[object, ...], Request] = {}
        self._runs: dict[tuple[int, Line, object], Counter[int]] = defaultdict(Counter)

    def _costs(self, line: Line) -> Costs:
        return self.lines.setdefault(line, Costs())

    def _where(self, frames: list[FrameType]) -> Line:
        own = next((one for one in frames if one.f_code.co_filename == self.file), frames[0])
        return Line(own.f_code.co_filename, own.f_lineno)

    def access(self, memory: Any, places: range, is_read: bool) -> None:
        frames = kernel_frames()
        place = memory, path(frames)
        self._visits[self.thread, place] += 1
        key = self.thread // WARP, place, self._visits[self.thread, place]
        if key not in self._requests:
            line, itemsize = self._where(frames), memory.data.itemsize
            self._requests[key] = Request(line, memory.is_shared, itemsize, set())
        self._requests[key].places.update(places)
        if memory.is_shared:
            self._requests[key].is_stalled |= self.thread in self._loading and not is_read
            self._loading.discard(self.thread)
        elif is_read:
            self._loading.add(self.thread)

    def shuffle(self) -> None:
        self._costs(self._where(kernel_frames())).shuffles += 1

    def end_round(self) -> None:
        for request in self._requests.values():
            _charge(self._costs(request.line), request)
        for (warp, line, _), runs in self._runs.items():
            counts = [runs[n] for n in range(warp * WARP, min((warp + 1) * WARP, self.threads))]
            if max(counts) > min(counts):
                self._costs(line).divergences += max(counts) - min(counts)
        for record in self._visits, self._requests, self._runs:
            record.clear()

    @contextmanager
    def following_lines(self) -> Iterator[None]:
        """Count each thread's runs of each line in the kernel's own file."""

        def on_call(frame: FrameType, *_: Any) -> Callable[..., Any] | None:
            if frame.f_code.co_filename != self.file or not _is_in_a_kernel(frame):
                return None
            callers = path(kernel_frames()[1:])

            def on_line(frame: FrameType, event: str, _: Any) -> Callable[..., Any]:
                if event == "line":
                    line = Line(self.file, frame.f_lineno)
                    self._runs[self.thread // WARP, line, callers][self.thread] += 1
                return on_line

            return on_line

        before = sys.gettrace()
        sys.settrace(on_call)
        try:
            yield
        finally:
            sys.settrace(before)


def _outwards(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


def _is_ours(frame: FrameType) -> bool:
    return frame.f_globals.get("__package__") == __package__


def _is_in_a_kernel(frame: FrameType) -> bool:
    """A thread's stack has the checker at its bottom."""
    return _is_ours(list(_outwards(frame))[-1])


def kernel_frames() -> list[FrameType]:
    """Return the running thread's frames that are not the checker's, the innermost first."""
    return [frame for frame in _outwards(sys._getframe(1)) if not _is_ours(frame)]


def path(frames: list[FrameType]) -> tuple[tuple[int, int], ...]:
    return tuple((id(frame.f_code), frame.f_lasti) for frame in frames)


def table(lines: dict[Line, Costs]) -> str:
    headings = [field.name.partition("_")[0] for field in fields(Costs)]
    rows = ["  ".join(headings)]
    for line, costs in sorted(lines.items()):
        numbers = map("{:{},}".format, astuple(costs), map(len, headings))
        rows.append("  ".join([*numbers, str(line), line.text]))
    return "\n".join(rows)
