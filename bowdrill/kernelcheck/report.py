"""What the checker finds: faults, and counts."""

import linecache
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

Point = tuple[int, int, int]


class Line(NamedTuple):
    file: str
    number: int

    @property
    def text(self) -> str:
        return linecache.getline(self.file, self.number).strip()

    def __str__(self) -> str:
        return f"{Path(self.file).name}:{self.number}"


class Thread(NamedTuple):
    block: Point
    place: Point

    def __str__(self) -> str:
        return f"thread {_short(self.place)} of block {_short(self.block)}"


def _short(point: Point) -> str:
    x, y, z = point
    return str(point) if z else str((x, y)) if y else str(x)


class Event(NamedTuple):
    """Something that a thread did. `verb` completes the sentence, as in "writes"."""

    turn: int
    thread: Thread
    verb: str
    line: Line

    def __str__(self) -> str:
        return f"{self.thread} {self.verb} at {self.line}\n    {self.line.text}".rstrip()


class KernelFault(AssertionError):
    """A mistake in a kernel.

    `kind` is "race", "barrier", "warp", "uninitialised", "index", "unwritten", "launch" or
    "compile".
    """

    def __init__(
        self, kind: str, problem: str, *events: Event, address: str = "", advice: str = ""
    ) -> None:
        self.kind, self.address = kind, address
        self.threads = [event.thread for event in events]
        self.lines = [event.line for event in events]
        super().__init__("\n".join(filter(None, [problem, *map(str, events), advice])))


@dataclass
class Counts:
    """The work of some launches. Reads, writes and atomics are of single global elements."""

    launches: int = 0
    threads: int = 0
    reads: int = 0
    writes: int = 0
    atomics: int = 0
    shared_reads: int = 0
    shared_writes: int = 0
    barriers: int = 0  # Each counts once for each block.
    # The accesses and shuffles that must follow one another, however many cores there are:
    # those of the busiest thread between each two barriers, in the slowest block of each launch.
    depth: int = 0
