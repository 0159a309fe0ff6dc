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


def team(launches: Sequence[Launch]) -> Callable[[], None]:
    """Return a function that runs the launches in order."""
    rows = [(one.function, one.arguments.ctypes.data, one.extent, one.parts) for one in launches]
    table, threads = np.array(rows, np.int64).reshape(-1, 4), max([1, *(r[3] for r in rows)])
    counters = np.zeros(LINE * (threads + 1) * len(launches), np.uint8)
    (replay, give_way), address = _compiled_replay(), counters.ctypes.data

    def run(keep_alive: object = launches) -> None:
        counters.fill(0)
        replay(table, address, threads, give_way)

    return run
