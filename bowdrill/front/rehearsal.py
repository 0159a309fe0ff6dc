"""Go through a step as `jit` would, but run no kernel, and find which route its calls will take."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from bowdrill.front.undoing import undone
from module2_tensors.given.backend import Backend
from module2_tensors.given.view import Buffer
from module3_fast.given.capture import examine, grads_found, python_side, start_of
from module3_fast.given.compiler.program import Programs
from module3_fast.given.replay.assumptions import Snapshot
from module3_fast.given.replay.call import Call, History
from module3_fast.given.replay.observer import Observer, Reason, Unsafe, users_place
from module3_fast.given.replay.recorder import Recorder, is_quick
from module3_fast.given.replay.results import Recipe
from module3_fast.given.slots import Trace

MOST_RUNS = 3  # The first may only set things up.


class Rehearsal(NamedTuple):
    route: str
    reason: Reason | None
    work: tuple[Trace, Backend] | None
    snapshot: Snapshot | None = None


class _Stop(BaseException):
    """The step wants a value, which no kernel has worked out. The step must not catch this."""


class _Pretender(Recorder):
    """Where a recorder would run its work and go on eagerly, this one only takes a note."""

    def go_eager(self, reason: Reason | None) -> None:
        self.interruption = self.interruption or reason
        if self.refusal and reason is self.refusal:
            raise _Stop

    def verify(self, real: Backend, buffer: Buffer, check: Callable[[np.ndarray], None]) -> None:
        lazy = self.lazy_for(real)
        verdict = lazy.graph.contents.get(buffer)
        if real.device == "cpu" and verdict and not is_quick(verdict):
            self.go_eager(Reason("checks values that it has computed", users_place()))
        lazy.verify(buffer, check)


def _run_once(step: Callable[..., Any], call: Call) -> tuple[Rehearsal, _Pretender]:
    recorder, observer, before = _Pretender(Programs()), Observer(), python_side(call.given)
    result, work = None, None
    try:
        with recorder.recording_a_step(), observer.watching(recorder.recording), suppress(_Stop):
            result = step(*call.args, **call.keywords)  # While it is held, it counts as an output.
        if (found := recorder.trace()) and recorder.lazy:
            work = found[0], recorder.lazy.real
        reach = examine(step, call, observer, recorder, before)
        Recipe(
            result, call.given + list(grads_found(recorder.recording).values()), reach.objects, {}
        )
        return Rehearsal("replay", None, work, reach.snapshot), recorder
    except Unsafe as unsafe:
        text, place = unsafe.args[0]
        return _without_replay(Reason(text, place or start_of(observer)), recorder, work), recorder
    finally:
        recorder.close()
        recorder.recording.undo()


def _without_replay(reason: Reason, recorder: Recorder, work: Any) -> Rehearsal:
    if recorder.interruption:
        return Rehearsal("eager", recorder.interruption, work)
    return Rehearsal("record", reason, work)


def rehearse(step: Callable[..., Any], args: Any, keywords: Any) -> Rehearsal:
    """The step's Python runs until it is seen to change nothing. Then its changes are put back."""
    with undone(step, args, keywords):
        first, recorder = _run_once(step, Call(args, keywords))
        latest, changed = first, None
        for _ in range(MOST_RUNS - 1):
            if (snapshot := latest.snapshot) is None:
                return latest._replace(work=first.work)
            latest, recorder = _run_once(step, Call(args, keywords))
            if latest.snapshot and not (changed := snapshot.first_change()):
                break
    if latest.snapshot is None:
        return latest._replace(work=first.work)
    if changed:
        reason = Reason(f"changes {changed.name}", changed.place)
        return _without_replay(reason, recorder, first.work)
    history = getattr(step, "history", None)  # Calls so far may have shown what one cannot.
    if isinstance(history, History) and (seen := history.why_never_replayed()):
        return _without_replay(seen, recorder, first.work)
    return first
