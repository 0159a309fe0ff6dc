"""What a rank has done, and how long that would take on a simple machine. No clock is read."""

import math
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Machine(NamedTuple):
    """A rank has one link each way. The defaults make a small tensor's arithmetic easy to see."""

    latency: float = 1e-6  # Seconds, for each message.
    bytes_per_second: float = 1e9
    operations_per_second: float = 1e8  # Each is a multiply-add, or one element of anything else.


@dataclass
class Clock:
    """A link carries one message at a time, and a rank waits until its own has come."""

    now: float = 0
    sending_until: float = 0
    receiving_until: float = 0

    def send(self, duration: float) -> float:
        """Return when the message sets out."""
        start = max(self.now, self.sending_until)
        self.sending_until = start + duration
        return start

    def receive(self, start: float, duration: float) -> None:
        self.receiving_until = max(start, self.receiving_until) + duration
        self.now = max(self.now, self.receiving_until)


class Span(NamedTuple):
    start: float
    end: float


@dataclass
class Costs:
    """Of one rank. `peak_bytes` is the most that the tensors made in the run took at once."""

    messages: int = 0  # That it sent.
    bytes_sent: int = 0
    bytes_received: int = 0
    partners: set[int] = field(default_factory=set)
    operations: int = 0
    bytes_held: int = 0
    peak_bytes: int = 0
    waits: list[Span] = field(default_factory=list)
    in_seconds: Clock = field(default_factory=Clock)
    in_rounds: Clock = field(default_factory=Clock)  # Where a message takes 1, and arithmetic 0.

    @property
    def rounds(self) -> int:
        return int(max(self.in_rounds.now, self.in_rounds.sending_until))

    @property
    def seconds(self) -> float:
        return self.in_seconds.now

    @property
    def idle_seconds(self) -> float:
        return sum(end - start for start, end in self.waits)

    def hold(self, count: int) -> None:
        self.bytes_held += count
        self.peak_bytes = max(self.peak_bytes, self.bytes_held)


class Metered:
    """Stands before a back end, and charges its work and memory to whichever rank is running."""

    def __init__(self, backend: Any, machine: Machine, running: Callable[[], Costs]) -> None:
        self.backend, self.machine, self.running = backend, machine, running

    def __getattr__(self, name: str) -> Any:
        return getattr(self.backend, name)

    def _held(self, buffer: Any) -> Any:
        costs = self.running()
        costs.hold(buffer.nbytes)
        weakref.finalize(buffer, costs.hold, -buffer.nbytes)
        return buffer

    def _work(self, operations: int) -> None:
        costs = self.running()
        costs.operations += operations
        costs.in_seconds.now += operations / self.machine.operations_per_second

    def allocate(self, size: int, dtype: Any) -> Any:
        return self._held(self.backend.allocate(size, dtype))

    def upload(self, array: Any) -> Any:
        return self._held(self.backend.upload(array))

    def map(self, operator: Any, out: Any, inputs: Any, add: bool = False) -> None:
        self._work(out.layout.size)
        self.backend.map(operator, out, inputs, add)

    def reduce(self, operator: Any, start: float, out: Any, source: Any) -> None:
        self._work(source.layout.size)
        self.backend.reduce(operator, start, out, source)

    def matmul(self, out: Any, left: Any, right: Any, batch: int) -> None:
        sizes = out.layout.size * left.layout.size * right.layout.size
        self._work(math.isqrt(sizes // math.prod(out.shape[:batch])))  # Each size came twice.
        self.backend.matmul(out, left, right, batch)

    def gather(self, out: Any, source: Any, index: Any, axis: int) -> None:
        self._work(index.layout.size)
        self.backend.gather(out, source, index, axis)

    def scatter_add(self, out: Any, source: Any, index: Any, axis: int) -> None:
        self._work(index.layout.size)
        self.backend.scatter_add(out, source, index, axis)
