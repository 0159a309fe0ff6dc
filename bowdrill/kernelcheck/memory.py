"""Arrays that watch every access: global, shared and local."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from bowdrill.kernelcheck.report import Event, KernelFault
from bowdrill.kernelcheck.schedule import Schedule

INTEGERS = (int, np.integer)


class Memory:
    """The elements of one array. This class is for a thread's own, which has no races."""

    def __init__(self, name: str, data: np.ndarray, schedule: Schedule) -> None:
        self.name, self.shape, self.data = name, data.shape, data.reshape(-1)
        self.schedule = schedule
        self.writes: dict[int, Any] = {}

    def address(self, at: int) -> str:
        return f"{self.name}[{', '.join(map(str, np.unravel_index(at, self.shape)))}]"

    def read(self, at: int) -> Any:
        if at not in self.writes:
            raise self._uninitialised(at, "A local array begins with whatever was there before.")
        return self.data[at]

    def write(self, at: int, value: Any) -> None:
        self.writes[at] = None
        self.data[at] = value

    def update(self, at: int, change: Callable[[Any], Any]) -> Any:
        problem = f"{self.name} is a local array, and atomics need global or shared memory"
        raise KernelFault("compile", problem, self.schedule.event("uses one"))

    def _uninitialised(self, at: int, advice: str) -> KernelFault:
        address, event = self.address(at), self.schedule.event("reads it")
        problem = f"{address} is read, but has not been written"
        return KernelFault("uninitialised", problem, event, address=address, advice=advice)


class GlobalMemory(Memory):
    """Two accesses race if one writes, and they are not both atomic, and nothing orders them.

    Only a thread's own sequence or a barrier of one block orders them. For each element it is
    enough to keep the last write, and the earliest read and atomic that no barrier has settled.
    A thread may go on after a shuffle, and write what it was the first to read or to update. So
    those of one other thread are kept as well.
    """

    is_shared = False

    def __init__(self, name: str, data: np.ndarray, schedule: Schedule) -> None:
        super().__init__(name, data, schedule)
        self.reads: dict[int, Event] = {}
        self.updates: dict[int, Event] = {}
        self.seconds: dict[int, dict[int, Event]] = {id(self.reads): {}, id(self.updates): {}}

    def read(self, at: int) -> Any:
        self.schedule.counts.reads += 1
        self._access(at, "reads it", self.reads, self.writes, self.updates)
        return self.data[at]

    def write(self, at: int, value: Any) -> None:
        self.schedule.counts.writes += 1
        self._access(at, "writes it", self.writes, self.writes, self.reads, self.updates)
        self.data[at] = value

    def update(self, at: int, change: Callable[[Any], Any]) -> Any:
        self.schedule.counts.atomics += 1
        self._access(at, "updates it atomically", self.updates, self.writes, self.reads)
        before = self.data[at]
        self.data[at] = change(before)
        return before

    def _access(self, at: int, verb: str, log: dict[int, Event], *rivals: dict[int, Event]) -> None:
        now = self.schedule
        now.accesses += 1
        if now.meter:
            now.meter.access(self, range(at, at + 1), log is self.reads)
        self._note(at, verb, log, *rivals)

    def read_wide(self, places: range) -> tuple[Any, ...]:
        """Read some neighbours in one instruction."""
        self.schedule.counts.reads += len(places)
        self.schedule.accesses += 1
        if self.schedule.meter:
            self.schedule.meter.access(self, places, is_read=True)
        for at in places:
            self._note(at, "reads it", self.reads, self.writes, self.updates)
        return tuple(self.data[places])

    def _note(self, at: int, verb: str, log: dict[int, Event], *rivals: dict[int, Event]) -> None:
        now = self.schedule
        for rival in rivals:
            if at in rival:
                event = rival[at]
                if event.turn == now.turn:
                    event = self.seconds.get(id(rival), {}).get(at, event)
                if event.turn != now.turn and not now.block_began <= event.turn < now.round_began:
                    raise self._race(at, event, now.event(verb))
        if at in log and now.round_began <= log[at].turn != now.turn:
            log = self.seconds[id(log)]
        if at not in log or now.block_began <= log[at].turn < now.round_began:
            log[at] = now.event(verb)

    def _race(self, at: int, first: Event, second: Event) -> KernelFault:
        if first.thread.block == second.thread.block:
            advice = "No cuda.syncthreads() comes between the two, so either may happen first."
        else:
            advice = "Blocks run in any order, and no barrier spans them."
        address = self.address(at)
        problem = f"two threads race on {address}"
        return KernelFault("race", problem, first, second, address=address, advice=advice)


class SharedMemory(GlobalMemory):
    is_shared = True

    def read(self, at: int) -> Any:
        self.schedule.counts.shared_reads += 1
        self._require_written(at)
        self._access(at, "reads it", self.reads, self.writes, self.updates)
        return self.data[at]

    def write(self, at: int, value: Any) -> None:
        self.schedule.counts.shared_writes += 1
        self._access(at, "writes it", self.writes, self.writes, self.reads, self.updates)
        self.data[at] = value

    def update(self, at: int, change: Callable[[Any], Any]) -> Any:
        self.schedule.counts.shared_writes += 1
        self._require_written(at)
        self._access(at, "updates it atomically", self.updates, self.writes, self.reads)
        before = self.data[at]
        self.data[at] = change(before)
        return before

    def _require_written(self, at: int) -> None:
        if at not in self.writes:
            raise self._uninitialised(
                at,
                "Shared memory begins with whatever was there before. If another thread is to "
                "write this element, a cuda.syncthreads() must come between.",
            )


class Array:
    """What a kernel sees: some memory, or a row or slice of it."""

    def __init__(self, memory: Memory, addresses: np.ndarray | None = None) -> None:
        self._memory, self._addresses = memory, addresses
        self.shape = memory.shape if addresses is None else addresses.shape
        self.size, self.ndim, self.dtype = math.prod(self.shape), len(self.shape), memory.data.dtype

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Any:
        return (self[n] for n in range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        at = self._locate(index)
        return self._memory.read(at) if type(at) is int else Array(self._memory, at)

    def __setitem__(self, index: Any, value: Any) -> None:
        at = self._locate(index)
        for one in (at,) if type(at) is int else at.ravel().tolist():
            self._memory.write(one, value)

    def _load_four(self, index: int) -> tuple[Any, ...]:
        memory, first, last = self._memory, self._locate(index), self._locate(index + 3)
        if type(memory) is not GlobalMemory or self.dtype != np.float32 or last != first + 3:
            problem = "load_four takes a flat array of float32s in global memory"
            raise KernelFault("compile", problem, memory.schedule.event("calls it"))
        if first % 4:
            raise self._bad_index((index,), "cannot begin a wide load, as it is no multiple of 4")
        return memory.read_wide(range(first, last + 1))

    def _update(self, index: Any, change: Callable[[Any], Any]) -> Any:
        return self._memory.update(self._locate(index), change)

    def _locate(self, index: Any) -> Any:
        """Return the address of an element, or an array of the addresses in a part."""
        if self._addresses is None:  # The usual cases, quickly.
            if type(index) is int and self.ndim == 1 and 0 <= index < self.size:
                return index
            if type(index) is tuple and len(index) == self.ndim == 2:
                (row, column), (rows, columns) = index, self.shape
                if type(row) is type(column) is int and 0 <= row < rows and 0 <= column < columns:
                    return row * columns + column

        parts = index if type(index) is tuple else (index,)
        if len(parts) > self.ndim:
            raise self._bad_index(parts, "has too many indices")
        for part, size in zip(parts, self.shape):
            if not isinstance(part, (*INTEGERS, slice)):
                raise self._bad_index(parts, "has an index that is not an integer")
            if not isinstance(part, slice) and not 0 <= part < size:
                fault = "has a negative index" if part < 0 else "is out of range"
                raise self._bad_index(parts, fault)
        if self._addresses is None and self.ndim == 1 and isinstance(index, INTEGERS):
            return int(index)
        whole = self._addresses
        found = (np.arange(self.size).reshape(self.shape) if whole is None else whole)[index]
        return found if found.ndim else int(found)

    def _bad_index(self, parts: tuple[Any, ...], fault: str) -> KernelFault:
        address = f"{self._memory.name}[{', '.join(map(str, parts))}]"
        problem = f"{address} {fault}: the shape is {self.shape}"
        return KernelFault(
            "index", problem, self._memory.schedule.event("uses it"), address=address
        )
