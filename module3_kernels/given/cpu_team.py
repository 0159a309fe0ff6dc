"""Replay a table of kernels with no Python between them, and with the threads woken only once.

Each kernel is cut into parts. A thread does its own part, and then any that nobody has claimed, so
the step finishes even if some threads are never given a core.
"""

import ctypes
import sys
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import prange, types

from module3_kernels.given.compiling import compiled
from module3_kernels.given.pointers import call, increment, peek

PARAMETERS = types.CPointer(types.int64), types.int64, types.int64  # arguments, start, stop
LINE = 64  # Each counter has a cache line to itself.
PATIENCE = 2000  # Turns of waiting, about a microsecond, before looking for other things to do.


class Launch(NamedTuple):
    function: int
    arguments: np.ndarray
    addresses: np.ndarray  # Which of the arguments point into buffers.
    extent: int
    parts: int


def _try_part(launch: Any, counters: int, part: int) -> None:
    function, arguments, extent, parts = launch[0], launch[1], launch[2], launch[3]
    claim = counters + LINE * (part + 1)
    if part < parts and peek(claim) == 0 and increment(claim) == 0:
        call(function, arguments, extent * part // parts, extent * (part + 1) // parts)
        increment(counters)


def _work(table: Any, counters: int, threads: int, thread: Any, give_way: int) -> None:
    for launch in table:
        _try_part(launch, counters, thread)
        waited = 0
        while peek(counters) < launch[3]:
            waited += 1
            if waited == PATIENCE:
                for part in range(launch[3]):
                    _try_part(launch, counters, part)
            elif waited % (16 * PATIENCE) == 0:
                call(give_way, 0, 0, 0)
        counters += LINE * (threads + 1)


def _replay(table: Any, counters: int, threads: int, give_way: int) -> None:
    for thread in prange(threads):
        _work(table, counters, threads, np.int64(thread), give_way)


@cache
def _compiled_replay() -> tuple[Any, int | None]:
    """Return the replay loop, and the address of the system's way to let another thread run."""
    if sys.platform == "win32":
        give_way = ctypes.windll.kernel32.SwitchToThread
    else:
        give_way = ctypes.CDLL(None).sched_yield
    return compiled(_replay, parallel=True), ctypes.cast(give_way, ctypes.c_void_p).value


class Team:
    """Call it to run the launches in order."""

    def __init__(self, launches: Sequence[Launch]) -> None:
        self.words = np.concatenate([one.arguments for one in launches], dtype=np.int64)
        placed = list(zip(launches, np.cumsum([0, *(len(one.arguments) for one in launches)])))
        self.addresses = np.concatenate([one.addresses + start for one, start in placed])
        base = self.words.ctypes.data
        rows = [(one.function, base + 8 * start, one.extent, one.parts) for one, start in placed]
        self.table, self.threads = np.array(rows, np.int64), max(one.parts for one in launches)
        self.counters = np.zeros(LINE * (self.threads + 1) * len(launches), np.uint8)
        self.first_counter = self.counters.ctypes.data

    def __call__(self) -> None:
        replay, give_way = _compiled_replay()
        self.counters.fill(0)
        replay(self.table, self.first_counter, self.threads, give_way)

    def redirection(self, address: int, size: int) -> Callable[[int], None]:
        """Return a function that points the kernels at other memory, in place of these bytes."""
        offsets = self.words[self.addresses] - address
        inside = (offsets >= 0) & (offsets < size)
        at, offsets = self.addresses[inside], offsets[inside]
        return lambda other: self.words.put(at, offsets + other)
