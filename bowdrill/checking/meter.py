"""Measures a worker against its limits, in a way that a busy machine does not change."""

import contextlib
import sys
import time

import psutil

from bowdrill.errors import ToolFault

POLL_SECONDS = 0.25
MEMORY_MB = 3072


class Breach(Exception):
    """The code must be stopped. The arguments are the cause, in a word, and the problem."""


class Meter:
    """Counts the time that a process spends running or asleep, but not waiting for a busy CPU."""

    memory_mb = MEMORY_MB

    def __init__(self, pid: int) -> None:
        self.pid, self.seconds, self.memory = pid, 0.0, 0
        self.clock, self.cpu = time.monotonic(), 0.0
        self.start = 0.0  # what `seconds` was when the present test began
        self.waited = 0.0  # by the clock, since then
        self.read()
        self.seconds = 0.0

    def restart(self) -> None:
        self.start, self.waited = self.seconds, 0.0

    def due(self) -> bool:
        return time.monotonic() - self.clock >= POLL_SECONDS

    def family(self) -> list[psutil.Process]:
        return family(self.pid)

    def read(self) -> None:
        elapsed = time.monotonic() - self.clock
        with contextlib.suppress(psutil.Error):
            processes = self.family()
            cpu = sum(sum(process.cpu_times()[:4]) for process in processes)
            self.memory = sum(process.memory_info().rss for process in processes)
            asleep = all(map(_is_asleep, processes)) if sys.platform == "linux" else cpu <= self.cpu
            self.seconds += min(elapsed, max(cpu - self.cpu, POLL_SECONDS * asleep))
            self.cpu = cpu
        self.clock += elapsed
        self.waited += min(elapsed, 4 * POLL_SECONDS)  # any more, and we were suspended too

    def check(self, limit: float) -> None:
        """Raise Breach if a limit is passed."""
        if self.seconds - self.start > limit:
            raise Breach("time", f"stopped after {limit:g} s. Is there a loop that never ends?")
        if self.memory > self.memory_mb * 2**20:
            size = (
                f"{self.memory_mb} MB" if self.memory_mb % 1024 else f"{self.memory_mb >> 10} GiB"
            )
            raise Breach("memory", f"stopped at {size} of memory. Does something grow without end?")
        if self.waited > 120 + 50 * limit:
            raise ToolFault("the machine is too busy to run the tests, or its disk has stalled")


def family(pid: int) -> list[psutil.Process]:
    """On Windows, a virtual environment's python.exe only launches the real one."""
    process = psutil.Process(pid)
    return [process, *process.children(recursive=True)]


def _is_asleep(process: psutil.Process) -> bool:
    """Linux calls a thread "running" while it waits its turn, too."""
    states = (psutil.Process(thread.id).status() for thread in process.threads())
    return not any(state in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP) for state in states)
