"""One run of a step, and whether it may be done again with none of its Python.

It may, if that Python would do just the same and leave no mark. So a capture is *watched*, and
afterwards takes a snapshot of all the state that the lines which ran could reach. If the next run
starts from that snapshot and ends at an equal one, then the step changed nothing, and whenever the
snapshot holds it will do the same again. If anything is in doubt, the Python runs at every call:
that is slower, and never different.
"""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Any

from module2_tensors.given.history import grad_mode, has_live_history
from module2_tensors.given.replay import Recording
from module2_tensors.given.tensor import Tensor
from module3_fast.given.replay.assumptions import Snapshot, is_same
from module3_fast.given.replay.call import Call, kind_of
from module3_fast.given.replay.observer import Observer, Place, Reason, Unsafe
from module3_fast.given.replay.reach import Reach
from module3_fast.given.replay.recorder import Recorder, Rejected
from module3_fast.given.replay.replaying import Replayer

__all__ = ["Call", "Capture"]

LONGEST_STREAK = 5  # Of watched captures that follow each other, and still are not replayed.


def _kind_of_grad(owner: Callable[[], Tensor | None]) -> object:
    x = owner()
    return x is not None and x.grad is not None and kind_of(x.grad)


def python_side(tensors: list[Any]) -> list[object]:
    """Return what Python code could change in some tensors, as opposed to their values."""
    fields = [(x.storage, x.layout, x.edge, len(vars(x))) for x in tensors if isinstance(x, Tensor)]
    return [*fields, *map(id, tensors)]


def grads_found(recording: Recording) -> dict[int, Tensor]:
    """Return each `grad` that was there before the step and that it read, by its owner's id."""
    found = {}
    for key, use in recording.grads.items():
        if use.is_read and use.owner() is not None and use.before is not None:
            fields = tuple(vars(use.before).values()), tuple(use.fields.values())
            if not is_same(*fields) or has_live_history(use.before):
                raise Unsafe("rebinds the `data` of a gradient, or gives it a history")
            found[key] = use.before
    return found


def examine(
    step: Callable[..., Any], call: Call, observer: Observer, recorder: Recorder, before: object
) -> Reach:
    """Return all that a watched run could reach, or raise `Unsafe` if it must not be replayed."""
    if recorder.refusal:
        raise Unsafe(*recorder.refusal)
    after = Call(call.args, call.keywords)
    if grad_mode.enabled != call.key[0]:
        raise Unsafe("leaves gradients switched on or off")
    if after.key[1] != call.key[1]:
        raise Unsafe("leaves autocast or TF32 switched on or off")
    if after.key != call.key or python_side(after.given) != before:
        raise Unsafe("changes an argument, other than in the values of a tensor")
    if any(isinstance(x, Tensor) and has_live_history(x) for x in call.given):
        raise Unsafe("is given a tensor with a history, whose gradient may be wanted")
    return Reach(observer, recorder.recording, [step, *call.others, *call.classes])


def start_of(observer: Observer) -> Place | None:
    """Return the first line of a step that ran, to blame for what no one line did."""
    codes = observer.watched.values()
    return next((Place(code.co_filename, code.co_firstlineno) for code in codes), None)


class Capture:
    """Runs a step once, by recording its work and then running that. `result` is what it returned.

    `trace` is equal for two captures only if each was seen to be safe to skip, they ended in the
    same Python state, and they did the same operations on the same tensors and numbers.
    """

    def __init__(self, step: Callable[..., Any], call: Call) -> None:
        self.step, self.key, self.history = step, call.key, call.history
        self.trace: object = object()  # Equal to no other, until more is known.
        self.programs: list[Any] = []
        self.snapshot: Snapshot | None = None
        self.replayer: Replayer | None = None
        self.is_settled = False  # Whether this run is known to have changed no Python state.

        earlier = self.history.known(call.key)  # The one that this run may show to be steady.
        self.streak = earlier.streak + 1 if earlier else 1
        self.history.count_capture(call.key)
        if self.history.is_worth_watching(call.key) or self._may_prove_steady(earlier):
            self._run(call, earlier, Observer())  # Watched, so that a later call may be a replay.
        elif self.history.programs.can_afford_another:
            self._run(call, None, None)  # Only recorded.
        else:
            self.result = step(*call.args, **call.keywords)  # Eager.

    def _may_prove_steady(self, earlier: "Capture | None") -> bool:
        """A first capture deserves a second. After that, only one that changed nothing does."""
        if earlier is None or self.streak > LONGEST_STREAK:
            return False
        return earlier.streak == 1 or earlier.is_settled

    def _run(self, call: Call, earlier: "Capture | None", observer: Observer | None) -> None:
        """Run the step's Python, which only records its work. Then run that work."""
        arrays = earlier.arrays if earlier and earlier.is_settled else None
        recorder = Recorder(self.history.programs, arrays)
        before = python_side(call.given) if observer else None
        try:
            try:
                watching = observer.watching(recorder.recording) if observer else nullcontext()
                with recorder.recording_a_step(), watching:
                    self.result = self.step(*call.args, **call.keywords)
            finally:  # Even if the step fails, what it had done by then must take effect.
                ran = recorder.run_work()
        except Rejected:
            recorder.recording.undo()
            self.result = self.step(*call.args, **call.keywords)
            return
        if observer:
            try:
                reach = examine(self.step, call, observer, recorder, before)
                self._keep(call, earlier, recorder, ran, reach)
            except Unsafe as unsafe:
                text, place = unsafe.args[0]
                self.history.reason = Reason(text, place or start_of(observer))

    def _keep(
        self, call: Call, earlier: "Capture | None", recorder: Recorder, ran: Any, reach: Reach
    ) -> None:
        """Keep what a replay needs, and what it must check."""
        found = self._assume_grads(recorder.recording)
        if not recorder.interruption:
            self.replayer = Replayer(recorder, ran, reach, call.given + found, self.result)
            self.programs = [self.replayer.program] if self.replayer.program else []
            self.trace = self.replayer.trace, reach.snapshot
        self.snapshot, self.arrays = reach.snapshot, reach.arrays
        self.history.reason = recorder.interruption or self._what_differs()
        self.history.watched.add(self)
        if earlier and earlier.snapshot:
            self.is_settled = earlier.snapshot == self.snapshot
            if changed := earlier.snapshot.first_change():
                self.history.reason = Reason(f"changes {changed.name}", changed.place)

    def _what_differs(self) -> Reason:
        """Return why none of the earlier captures would do."""
        alike = [one for one in self.history.watched if one.key == self.key]
        if not alike:
            return Reason("is called with ever new shapes, numbers or objects")
        for one in alike:
            if changed := one.snapshot.first_change():
                return Reason(f"uses {changed.name}, which changes between calls", changed.place)
        return Reason("is given a tensor that it also uses as state, or finds its state replaced")

    def _assume_grads(self, recording: Recording) -> list[Tensor]:
        """A `grad` that the step found and read is like an argument. Return those tensors."""
        found = grads_found(recording)
        self.assumptions = recording.assumptions
        self.grad_owners: list[Callable[[], Any]] = []
        for key, use in recording.grads.items():
            if use.is_read and use.owner() is not None:
                kind = key in found and kind_of(found[key])
                self.assumptions.append((partial(_kind_of_grad, use.owner), kind))
                self.grad_owners += [use.owner] if key in found else []
        return list(found.values())

    def assumptions_hold(self) -> bool:
        """Return whether the Python state that the step depends on is as this capture left it.

        A capture with no snapshot stands for every state that no other capture knows.
        """
        if self.snapshot is None:
            return self.history.known(self.key) is None
        return self.snapshot.holds() and all(read() == then for read, then in self.assumptions)

    def what_changed(self) -> str:
        """Name the first assumption that no longer holds, if one does not."""
        if self.snapshot is None or self.assumptions_hold():
            return ""
        changed = self.snapshot.first_change()
        return changed.name if changed else "an optimiser's setting or a `grad`"

    def inputs_exist(self) -> bool:
        """Return whether the program, and every tensor that it uses, is still there."""
        return self.replayer is not None and self.replayer.inputs_exist()

    def discard_program(self) -> None:
        """Free the memory of a capture that will be compared with, but never replayed."""
        self.programs, self.replayer = [], None

    def replay(self, call: Call) -> Any:
        """Do the step again, on the tensors of another call with the same key."""
        if self.replayer is None:
            raise RuntimeError("replay: this capture is not steady, or its program was discarded")
        given = call.given + [owner().grad for owner in self.grad_owners]
        if not self.replayer.fits(given):  # As when an argument is one of the weights.
            self.discard_program()
            return self.step(*call.args, **call.keywords)
        self.streak = 1
        self.history.count_replay(self.key)
        try:
            return self.replayer.run(given)
        except Rejected:
            pass
        return self.step(*call.args, **call.keywords)
