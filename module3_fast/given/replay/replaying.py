"""Do again all that a captured step did: its program, by your `replay`, and what it declared."""

import weakref
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from module0_operators.given.dtypes import DType, stored_as
from module2_tensors.given.lending import is_lent
from module2_tensors.given.tensor import Storage, Tensor
from module2_tensors.given.view import Buffer
from module3_fast.given.compiler.program import Program
from module3_fast.given.replay import recorder as recorders
from module3_fast.given.replay.reach import Reach
from module3_fast.given.replay.recorder import Recorder, Rejected
from module3_fast.given.replay.results import Recipe
from module3_fast.given.slots import Trace, Window
from module3_fast.replay import Argument, Fresh, sharing, sort_slots, windows_for

WORD = 8  # Bytes: the room that a live number has.


def _storages_in(value: object) -> Iterator[Storage]:
    if isinstance(value, Storage):
        yield value
    elif isinstance(value, Tensor):
        yield value.storage
    elif isinstance(value, list | tuple | set):
        for item in value:
            yield from _storages_in(item)


class Replayer:
    """Each slot of the program is one of five kinds.

    It is in a given tensor; it is fresh; it is a live number; it is a constant; or it is state,
    such as a weight. `given` is what came in: the call's tensors and containers, and then each
    `grad` that the step found and read.
    """

    def __init__(
        self, recorder: Recorder, ran: tuple[Program, Trace, list[Window]] | None, reach: Reach,
        given: Sequence[Any], result: object,
    ) -> None:  # fmt: skip
        recording = recorder.recording
        self.actions = recording.actions
        self.ledgers = [ledger for ledger, _ in recording.ledgers.values()]
        self.program: Program | None = None
        self.arguments: list[Argument] = []
        self.fresh: dict[int, Fresh] = {}
        self.bound: dict[int, Buffer] = {}  # By fresh slot: the buffer whose address it has.
        self.state: dict[int, weakref.ref[Buffer]] = {}  # By slot.
        self.constants: dict[int, Buffer] = {}  # By slot.
        fresh_slots = self._sort_slots(recorder, *ran, given) if ran else {}

        storages = {x.storage: n for n, x in enumerate(given) if isinstance(x, Tensor)}
        written = [one for one in recording.written if id(one.buffer) not in fresh_slots]
        self.written_given = sorted(storages[one] for one in written if one in storages)
        self.written_state = [weakref.ref(one) for one in written if one not in storages]
        declared = _storages_in([value for _, value in recording.assumptions])
        self.lasting = reach.objects | {id(storage): storage for storage in declared}
        self.state_ids = {id(reference()) for reference in self.state.values()}
        self.arrays, self.pattern = reach.arrays, self._pattern(given)

        uses = [(use, use.owner()) for use in recording.grads.values()]
        changed = [
            (use.owner, owner.grad)
            for use, owner in uses
            if owner is not None and (not use.is_read or owner.grad is not use.before)
        ]
        self.grad_owners = [owner for owner, _ in changed]
        outcome = result, [grad for _, grad in changed]
        self.recipe = Recipe(outcome, given, self.lasting, fresh_slots)

        numbers = [(slot, _contents(self.program, b)) for slot, b in self.constants.items()]
        self.trace = ran and ran[1], numbers, self.arguments, self.pattern, self.state_ids

    def _sort_slots(
        self, recorder: Recorder, program: Program, trace: Trace, windows: list[Window],
        given: Sequence[Any],
    ) -> dict[int, int]:  # fmt: skip
        """Decide the kind of each slot, and return the fresh ones by the ids of their buffers."""
        assert (lazy := recorder.lazy) is not None
        self.program, self.addresses = program, program.runtime.addresses(windows)
        from_before = set(map(id, lazy.graph.contents.inputs.values()))
        slots = sort_slots(windows, given, lambda buffer: id(buffer) in from_before)
        self.arguments, live, fresh = slots.arguments, {}, {}
        for slot, (buffer, _) in enumerate(windows):
            if id(buffer) in lazy.cells:
                live[slot] = lazy.cells[id(buffer)]
            elif id(buffer) in lazy.constants:
                self.constants[slot] = buffer
            elif slot in slots.state:
                self.state[slot] = slots.state[slot]
        for slot in slots.fresh:
            buffer = windows[slot].buffer
            fresh[id(buffer)] = slot
            self.fresh[slot] = Fresh(buffer.size, stored_as(buffer.dtype), program.real)

        # The live numbers travel together, so that a replay makes one transfer.
        self.cells, self.mailbox = (
            list(live.values()),
            program.real.allocate(len(live), DType.int64),
        )
        self.mailbox_address = program.runtime.address(self.mailbox) if live else 0
        for n, slot in enumerate(live):
            self.addresses[slot] = self.mailbox_address + WORD * n

        # A verdict is never handed out, so its memory stays.
        self.has_trial, self.checks = bool(trace.verdicts), []
        for buffer, check in lazy.checks:
            own = self.fresh.pop(fresh[id(buffer)]).storage().buffer
            self.addresses[fresh[id(buffer)]] = program.runtime.address(own)
            self.checks.append((own, check))
        return fresh

    def _pattern(self, given: Sequence[Any]) -> list[object]:
        """Return how the given things are related, to each other and to the step's own state.

        If a tensor is state too, or is written, then the program is right only for one that lies
        just where it does.
        """
        pattern: list[object] = [sharing(given)]
        for n, x in enumerate(given):
            pattern.append(id(x) in self.lasting and id(x))
            if isinstance(x, Tensor):
                storage, offset = x.storage, x.layout.offset
                if id(storage) in self.lasting or id(storage.buffer) in self.state_ids:
                    pattern += id(storage), offset
                if n in self.written_given:
                    pattern += storage.buffer.size, offset
        return pattern

    def inputs_exist(self) -> bool:
        references = *self.state.values(), *self.grad_owners
        return all(reference() is not None for reference in references)

    def fits(self, given: Sequence[Any]) -> bool:
        """Return whether the program is right for these, which are of the right shapes."""
        buffers = [x.storage.buffer for x in given if isinstance(x, Tensor)]
        if lent := list(filter(is_lent, buffers)):
            state = filter(is_lent, [reference() for reference in self.state.values()])
            others: list[Buffer] = [*self.arrays, *lent, *state]
            if any(recorders.overlaps(buffer, others) for buffer in lent):
                return False
        return self._pattern(given) == self.pattern

    def _make_way(self, given: Sequence[Any]) -> None:
        storages = [given[n].storage for n in self.written_given]
        storages += filter(None, [reference() for reference in self.written_state])
        written = [
            one.buffer for one in (*storages, *self.fresh.values()) if one.buffer is not None
        ]
        read = [x.storage.buffer for x in given if isinstance(x, Tensor)]
        recorders.make_way(written, read + [reference() for reference in self.state.values()])

    def _act(self, program: Program, given: Sequence[Any]) -> None:
        """Do the declared actions and the trial. If a verdict is bad, take the actions back."""
        before = list(map(dict.copy, self.ledgers)) if self.has_trial else []
        for action in self.actions:
            action()
        if message := b"".join([cell.tobytes().ljust(WORD) for cell in self.cells]):
            program.runtime.send(self.mailbox_address, np.frombuffer(message, np.uint8))
        for slot, (buffer, start) in windows_for(self.arguments, given).items():
            self.addresses[slot] = program.runtime.address(buffer) + start * buffer.dtype.itemsize
        if self.has_trial:
            program.trial(self.addresses)()
            if not recorders.all_pass(self.checks):
                for ledger, contents in zip(self.ledgers, before):
                    ledger.clear()
                    ledger.update(contents)
                raise Rejected

    def _fresh_storages(self, program: Program) -> dict[int, Storage]:
        storages = {}
        for slot, fresh in self.fresh.items():
            storage = storages[slot] = fresh.storage()
            if self.bound.get(slot) is not storage.buffer:
                self.bound.pop(slot, None)  # In case of Ctrl-C half way.
                self.addresses[slot] = program.runtime.address(storage.buffer)
                self.bound[slot] = storage.buffer
        return storages

    def run(self, given: Sequence[Any]) -> Any:
        """Return the step's result, or raise `Rejected`, having changed nothing."""
        if recorders.is_anything_unfinished():
            self._make_way(given)
        if self.program:
            self._act(self.program, given)
        else:
            for action in self.actions:
                action()

        owners: list[Any] = [reference() for reference in self.grad_owners]
        for owner in owners:
            owner.grad = None  # Unless the user has kept it, its memory is now free.
        storages = self._fresh_storages(self.program) if self.program else {}
        for n in self.written_given:
            given[n].storage.version += 1
        for reference in self.written_state:
            if storage := reference():
                storage.version += 1
        if self.program:
            self.program.rest(self.addresses)()

        result, grads = self.recipe.make(given, storages)
        for owner, grad in zip(owners, grads):
            owner.grad = grad
        if self.program and not self.has_trial:
            for buffer, check in self.checks:
                self.program.real.verify(buffer, check)
        return result


def _contents(program: Any, constant: Buffer) -> int:
    return hash(program.real.download(constant).tobytes())
