"""Each rank is a greenlet. The lowest that can go on does, until it must wait for a message."""

import gc
import traceback
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from greenlet import greenlet

from bowdrill.rankcheck.costs import Costs, Machine, Metered, Span
from module2_tensors.given import compute, devices, history, precision, randomness
from module4_nn.given.distributed import world
from module4_nn.given.distributed.group import Group, Wire

# What a process has one of, and so each rank needs its own.
PRIVATE = (
    *(history.grad_mode, compute.taping, precision.autocasting),
    *(randomness.default_generator, world.state),
)
MOST_SHOWN = 8


class RankFault(AssertionError):
    """The ranks' messages do not fit together."""


class Message(NamedTuple):
    values: np.ndarray
    label: str
    line: str
    second: float  # When it set out.
    round: float


class Arrow(NamedTuple):
    source: int
    target: int
    span: Span


@dataclass
class Outcome:
    """What each rank returned, what each cost, and every message."""

    results: list[Any]
    costs: list[Costs]
    arrows: list[Arrow]

    @property
    def rounds(self) -> int:
        return max(costs.rounds for costs in self.costs)

    @property
    def seconds(self) -> float:
        return max(costs.seconds for costs in self.costs)

    def __str__(self) -> str:
        rows = ["rank  messages  bytes sent  rounds  idle  peak bytes"]
        for rank, costs in enumerate(self.costs):
            idle = 1 - (costs.seconds - costs.idle_seconds) / (self.seconds or 1)
            counts = f"{costs.messages:10,}{costs.bytes_sent:12,}{costs.rounds:8,}"
            rows.append(f"{rank:4}{counts}{idle:6.0%}{costs.peak_bytes:12,}")
        return "\n".join(rows)


def _line() -> str:
    """Return the user's line that sends or receives, and the outermost file's that led to it."""
    lines: dict[str, str] = {}
    for frame, number in traceback.walk_stack(None):
        folder, _, name = frame.f_code.co_filename.replace("\\", "/").rpartition("/")
        module = frame.f_globals.get("__name__", "")
        is_plumbing = "/given" in folder or module.startswith(("bowdrill", "module1", "contextlib"))
        if not is_plumbing:
            lines.setdefault(name, f"{name}:{number}")
    found = list(lines.values())
    return ", called from ".join(found[:1] + found[1:][-1:])


class _Rank(Wire):
    def __init__(self, network: "_Network", rank: int, size: int) -> None:
        super().__init__(rank, size)
        self.network, self.costs, self.result = network, Costs(), None
        self.awaited: tuple[int, str, str] | None = None  # A rank, a label and a line.
        self.thread: Any = None
        self.private = [_copied(vars(thing)) for thing in PRIVATE]
        self.private[-1] = vars(world.World(self))

    def _duration(self, values: np.ndarray) -> float:
        return self.network.machine.latency + values.nbytes / self.network.machine.bytes_per_second

    def send(self, values: np.ndarray, to: int, label: str) -> None:
        costs = self.costs
        costs.messages, costs.bytes_sent = costs.messages + 1, costs.bytes_sent + values.nbytes
        costs.partners.add(to)
        starts = costs.in_seconds.send(self._duration(values)), costs.in_rounds.send(1)
        self.network.queues[self.rank, to].append(Message(values.copy(), label, _line(), *starts))

    def receive(self, into: np.ndarray, source: int, label: str) -> None:
        queue, costs = self.network.queues[source, self.rank], self.costs
        if not queue:
            self.awaited = source, label, _line()
            self.thread.parent.switch()
            self.awaited = None
        message = queue.popleft()
        if message.label != label:
            raise RankFault(
                f"a mismatched message:\nrank {source} sent {message.label} at {message.line}\n"
                f"rank {self.rank} expects {label} at {_line()}"
            )
        if into.size:
            into[...] = message.values
        before = costs.seconds
        costs.in_seconds.receive(message.second, self._duration(into))
        costs.in_rounds.receive(message.round, 1)
        costs.bytes_received += into.nbytes
        costs.partners.add(source)
        costs.waits += [Span(before, costs.seconds)] * (costs.seconds > before)
        flight = Span(message.second, costs.in_seconds.receiving_until)
        self.network.arrows.append(Arrow(source, self.rank, flight))

    def can_go_on(self) -> bool:
        has_mail = self.awaited is None or self.network.queues[self.awaited[0], self.rank]
        return not self.thread.dead and bool(has_mail)

    def take_turn(self, go: Callable[[], object]) -> None:
        outside = _exchange(self.private)
        self.network.running = self
        try:
            go()
        finally:
            self.private = _exchange(outside)


def _copied(state: dict[str, Any]) -> dict[str, Any]:
    return {name: list(x) if isinstance(x, list) else x for name, x in state.items()}


def _exchange(states: list[dict[str, Any]]) -> list[dict[str, Any]]:
    before = [dict(vars(thing)) for thing in PRIVATE]
    for thing, state in zip(PRIVATE, states):
        vars(thing).clear()
        vars(thing).update(state)
    return before


class _Network:
    def __init__(self, size: int, machine: Machine) -> None:
        self.machine, self.arrows = machine, list[Arrow]()
        self.queues = defaultdict[tuple[int, int], deque[Message]](deque)
        self.ranks = [_Rank(self, rank, size) for rank in range(size)]
        self.running = self.ranks[0]

    def run(self, program: Callable[[Group], Any]) -> None:
        for rank in self.ranks:
            rank.thread = greenlet(lambda own=rank: setattr(own, "result", program(Group(own))))
        try:
            while ready := next(filter(_Rank.can_go_on, self.ranks), None):
                ready.take_turn(ready.thread.switch)
            self._check()
        except Exception as error:
            if not isinstance(error, RankFault):
                error.add_note(f"on rank {self.running.rank} of {len(self.ranks)}")
            raise
        finally:
            for rank in self.ranks:
                with suppress(Exception):
                    rank.take_turn(rank.thread.throw)

    def _check(self) -> None:
        stuck, lost = [], []
        for rank in self.ranks:
            if rank.awaited:
                source, label, line = rank.awaited
                who = f"rank {source}" + ", which has ended," * self.ranks[source].thread.dead
                stuck.append(f"rank {rank.rank} waits for {who} to send {label}, at {line}")
        for (source, target), queue in sorted(self.queues.items()):
            if queue:
                what = f"the {queue[0].label} that rank {source} sent at {queue[0].line}"
                lost.append(f"rank {target} never receives {what}")
        if faults := stuck + lost:
            more = [f"and {len(faults) - MOST_SHOWN} more"] * (len(faults) > MOST_SHOWN)
            heading = "a deadlock:" if stuck else "a lost message:"
            raise RankFault("\n".join([heading, *faults[:MOST_SHOWN], *more]))


def run(program: Callable[[Group], Any], ranks: int, machine: Machine | None = None) -> Outcome:
    """Call `program(group)` once for each rank. Each begins with the caller's random numbers."""
    if ranks < 1:
        raise ValueError(f"there must be at least one rank, not {ranks}")
    network = _Network(ranks, machine or Machine())
    metered: Any = Metered(
        devices.real_backend("cpu"), network.machine, lambda: network.running.costs
    )
    was_collecting = gc.isenabled()
    gc.disable()  # When it runs hangs on all that came before, and it would change the peaks.
    try:
        with devices.use_backend(metered):
            network.run(program)
    finally:
        if was_collecting:
            gc.enable()
    everyone = network.ranks
    return Outcome([x.result for x in everyone], [x.costs for x in everyone], network.arrows)
