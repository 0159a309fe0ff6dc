"""What the compiler needs from a machine."""

import ctypes
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from module0_operators.given.dtypes import DType
from module2_tensors.given.view import Buffer
from module3_fast.given.loops import Product
from module3_fast.given.nest import Nest
from module3_fast.given.slots import Slot, Window, locate

FIRST_REVIEW = 8  # After so many runs, `Staging` looks for slots that have stopped moving.


class Costs(NamedTuple):
    """All that the rewrites know of a machine."""

    parts: int  # How many pieces of work it takes to keep it busy.
    slice_size: int  # How many results of a product to make at a time, if they are used at once.
    uses_worth_a_transpose: float  # How many products must share a factor, to pay for a copy.
    is_quicker_flipped: Callable[[Product], bool]  # Whether to exchange a product's factors.
    widens_long_sums: bool = True  # If not, its own reductions keep a long sum from drifting.
    reorders_padding: bool = False  # Whether a transposing copy is dear enough for that to pay.
    narrow_factors: frozenset[DType] = frozenset()  # The halves that it can multiply as they are.


class Relocatable(Protocol):
    def bind(self, addresses: Sequence[int]) -> Callable[[], None]:
        """Return the function that runs some compiled steps, with their slots at these places."""


class Runtime:
    """A machine. The defaults suit one whose memory is the host's."""

    costs: Costs
    source: Callable[[Nest], str]  # Returns the code that a nest becomes.
    prepare: Callable[[list[Nest]], Any]  # Compiles nests, and returns a function that runs them.

    @property
    def with_tf32(self) -> "Runtime":
        """The same machine, if it may round float32 factors to 10 bits of fraction."""
        return self

    def can_prepare(self, step: object) -> bool:
        """Return whether `prepare` takes this step. It takes every nest."""
        return isinstance(step, Nest)

    def address(self, buffer: Any) -> int:
        return int(buffer.__array_interface__["data"][0])

    def buffer_at(self, address: int, size: int, dtype: DType) -> Buffer:
        """Return a buffer over memory that something else owns."""
        memory = (ctypes.c_char * (size * dtype.itemsize)).from_address(address)
        return np.frombuffer(memoryview(memory), dtype.storage)

    def addresses(self, windows: Iterable[Window]) -> list[int]:
        return [self.address(buffer) + start * buffer.dtype.itemsize for buffer, start in windows]

    def relocatable(
        self, nests: Sequence[Nest], slots: Sequence[Slot], allocate: Callable[[int], Buffer]
    ) -> Relocatable:
        """Like `prepare`, for nests on slots."""
        return Staging(self, nests, slots, allocate)

    def copy(self, target: int, origin: int, size: int) -> None:
        """Copy so many bytes from one address on the device to another."""
        ctypes.memmove(target, origin, size)

    def send(self, target: int, array: np.ndarray) -> None:
        """Copy an array from the host. The caller may change it as soon as this returns."""
        ctypes.memmove(target, array.tobytes(), array.nbytes)

    def wait(self) -> None:
        """Return when all that was started has finished."""


class Staging:
    """Runs nests on any slots, on a machine where preparing them fixes their addresses.

    A slot that stays put, such as a weight, is used where it lies. One that has been seen to move,
    such as a batch, gets a stage of its own, and is copied to it or from it.
    """

    def __init__(
        self, runtime: Runtime, nests: Sequence[Nest], slots: Sequence[Slot],
        allocate: Callable[[int], Buffer],
    ) -> None:  # fmt: skip
        self.runtime, self.nests, self.slots, self.allocate = runtime, nests, slots, allocate
        touched = [one.address for nest in nests for one in nest.operands + nest.factors]
        stored = [nest.operands[n].address for nest in nests for n, _ in nest.stores]
        self.used = {locate(address)[0] for address in touched if address}
        self.written = {locate(address)[0] for address in stored}
        self.stages: dict[int, Buffer] = {}
        self.bases: dict[int, int] = {}  # The addresses that were prepared.
        self.last: Sequence[int] = ()
        self.moved_lately: set[int] = set()
        self.runs, self.next_review = 0, FIRST_REVIEW

    def _prepare(self, addresses: Sequence[int], staged: set[int]) -> None:
        stages = {slot: self.allocate(self.slots[slot].bytes) for slot in staged}
        bases = {slot: addresses[slot] for slot in self.used}
        bases |= {slot: self.runtime.address(stage) for slot, stage in stages.items()}

        def real(address: int) -> int:
            slot, offset = locate(address)
            return bases[slot] + offset if address else 0

        self.run = self.runtime.prepare([nest.moved(real) for nest in self.nests])
        self.stages, self.bases = stages, bases

    def bind(self, addresses: Sequence[int]) -> Callable[[], None]:
        moved = {slot for slot in self.used if self.last and addresses[slot] != self.last[slot]}
        self.moved_lately |= moved
        self.runs += 1
        if not self.bases or not moved <= self.stages.keys():
            self._prepare(addresses, moved | self.stages.keys())
        elif self.runs >= self.next_review:
            if self.moved_lately != self.stages.keys():
                self._prepare(addresses, self.moved_lately)
            self.moved_lately, self.next_review = set(), 2 * self.runs
        self.last = list(addresses)
        return self._run_staged

    def _run_staged(self) -> None:
        for slot in self.stages:
            if self.slots[slot].is_input or slot not in self.written:
                self.runtime.copy(self.bases[slot], self.last[slot], self.slots[slot].bytes)
        self.run()
        for slot in self.written.intersection(self.stages):
            self.runtime.copy(self.last[slot], self.bases[slot], self.slots[slot].bytes)
