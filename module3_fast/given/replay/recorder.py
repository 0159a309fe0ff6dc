"""Put off a step's work, in a way that no code can notice.

While a step is recorded, the tensors that it has written hold nothing yet. So whoever wants one of
them for real first makes the recorded work run: the step itself, if it reads a value; another
thread; or the next line after a Ctrl-C. The rest of that step is then eager.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from module0_operators.given.dtypes import DType
from module0_operators.given.tracing import Operator
from module2_tensors.given import devices, replay
from module2_tensors.given.backend import Backend
from module2_tensors.given.lending import is_lent
from module2_tensors.given.opaque import Opaque, Settings
from module2_tensors.given.view import Buffer, View
from module3_fast.given.compiler.lazy_backend import LazyBackend
from module3_fast.given.compiler.program import Program, Programs
from module3_fast.given.graph import Node
from module3_fast.given.replay.observer import Reason, users_place
from module3_fast.given.slots import Trace, Window

Check = Callable[[np.ndarray], None]
SHORT = 32  # A verdict that takes more nodes than this is not worth working out twice.

_unfinished: list["Recorder"] = []  # Of all threads.
_joining = threading.Lock()


class _Thread(threading.local):
    recorder: "Recorder | None" = None


_this_thread = _Thread()


def is_quick(verdict: Node) -> bool:
    nodes = [verdict]
    for node in nodes:
        nodes += [source for source in node.sources if source not in nodes]
        if node.kind in ("matmul", "opaque") or len(nodes) > SHORT:
            return False
    return True


def overlaps(buffer: Buffer, others: Sequence[np.ndarray]) -> bool:
    return any(other is not buffer and np.may_share_memory(buffer, other) for other in others)


def make_way(written: Sequence[Buffer], read: Sequence[Buffer]) -> None:
    """Run whatever others have recorded, that must come before this use of some buffers."""
    for recorder in _unfinished[:]:
        if recorder is not _this_thread.recorder and recorder.conflicts(written, read):
            recorder.go_eager(Reason("shares its tensors with another thread"))


def is_anything_unfinished() -> bool:
    return bool(_unfinished)


class Recorder:
    """The work of one call.

    `arrays` is given only for a step that is known to change no Python state, and is every NumPy
    array that it can see. Such a step can be taken back, so its indices are checked at the end;
    and it cannot look at a lent buffer, unless through one of those arrays.
    """

    def __init__(self, programs: Programs, arrays: list[np.ndarray] | None = None) -> None:
        self.programs, self.is_trusted, self.arrays = (
            programs,
            arrays is not None,
            [*(arrays or ())],
        )
        self.recording = replay.Recording(refuse=self.refuse)
        self.backends: dict[Backend, LazyBackend] = {}  # By the real back end.
        self.lazy: LazyBackend | None = None  # The one that has work.
        self.refusal: Reason | None = None  # Why there can never be a replay.
        self.interruption: Reason | None = None  # Why this call became eager.
        self.is_lazy, self.is_running, self.lock = True, True, threading.RLock()

    @contextmanager
    def recording_a_step(self) -> Iterator[None]:
        """Afterwards, the work is still to do: call `run_work` or `close`."""
        with _joining:
            _unfinished.append(self)
            devices.go_betweens[:] = [GoBetween]
        try:
            _this_thread.recorder, replay.recordings.current = self, self.recording
            yield
        finally:
            _this_thread.recorder = replay.recordings.current = None
            self.is_running = False
            self.recording.refuse = replay.Recording.refuse  # It must not keep this alive.

    def close(self) -> None:
        """Stop standing in the way. Any work that has not been run is dropped."""
        with _joining:
            if self in _unfinished:
                _unfinished.remove(self)
            if not _unfinished:
                devices.go_betweens.clear()

    def refuse(self, text: str) -> None:
        if not self.refusal:
            self.refusal = Reason(text, users_place())

    def conflicts(self, written: Sequence[Buffer], read: Sequence[Buffer]) -> bool:
        if not self.is_lazy or not self.lazy:
            return False
        contents = self.lazy.graph.contents
        return any(map(contents.has_met, written)) or any(map(contents.is_written, read))

    def lazy_for(self, real: Backend) -> LazyBackend:
        if real not in self.backends:
            self.backends[real] = LazyBackend(real)
        return self.backends[real]

    def backend_for(self, real: Backend, buffers: Sequence[Buffer]) -> Backend:
        """Return who is to do some work on these buffers: the lazy back end, if that is safe."""
        if self.is_lazy:
            self.lazy = self.lazy or self.lazy_for(real)
            if self.lazy.real is not real:
                self.refuse("computes on two devices")
                self.go_eager(self.refusal)
        for buffer in filter(is_lent, buffers if self.is_lazy else ()):
            if not self.is_trusted or overlaps(buffer, self.arrays):
                self.go_eager(Reason("uses a tensor whose memory NumPy shares", users_place()))
            elif not any(array is buffer for array in self.arrays):
                self.arrays.append(buffer)
        return self.lazy if self.lazy and self.is_lazy else real

    def verify(self, real: Backend, buffer: Buffer, check: Check) -> None:
        """On the CPU an error must come at once, as in eager code. A GPU's always comes later."""
        backend = self.backend_for(real, [buffer])
        if isinstance(backend, LazyBackend) and real.device == "cpu" and not self.is_trusted:
            verdict = backend.graph.contents.get(buffer)
            if verdict and is_quick(verdict):
                with replay.unwatched():
                    trace, windows = backend.trace([(buffer, verdict)])
                    program = self.programs.for_verdict(trace, real)
                    program.rest(program.runtime.addresses(windows))()
                real.verify(buffer, check)
            else:
                self.go_eager(Reason("checks values that it has computed", users_place()))
                backend = real
        backend.verify(buffer, check)

    def trace(self) -> tuple[Trace, list[Window]] | None:
        """Return the trace of all that has been recorded, if that is anything."""
        if not self.lazy or not (results := self.lazy.graph.contents.survivors()):
            return None
        is_prompt = self.lazy.real.device == "cpu"
        return self.lazy.trace(results, [b for b, _ in self.lazy.checks] if is_prompt else [])

    def run_work(self) -> tuple[Program, Trace, list[Window]] | None:
        """Run the recorded work, once, and return what ran. If this is cut short, it is still due.

        A trusted step whose verdicts are bad raises `Rejected`, and has changed no tensor.
        """
        with self.lock, replay.unwatched():
            try:
                found = self.trace() if self.is_lazy else None
                if found and self.lazy:
                    return self._run(self.lazy, *found), *found
                self.is_lazy = False
                return None
            finally:
                # A step that is still being watched may yet give grounds to `refuse`.
                if not self.is_lazy and not (self.is_running and self.recording.tracer):
                    self.close()

    def _run(self, lazy: LazyBackend, trace: Trace, windows: list[Window]) -> Program:
        program = self.programs.for_step(trace, lazy.real)
        addresses = program.runtime.addresses(windows)
        if trace.verdicts:
            program.trial(addresses)()
            if self.is_trusted and not self.interruption and not all_pass(lazy.checks):
                self.is_lazy = False
                raise Rejected
        self.recording.commit()
        run = program.rest(addresses)
        try:
            run()
        finally:
            self.is_lazy = False
        for buffer, check in lazy.checks:
            lazy.real.verify(buffer, check)
        return program

    def go_eager(self, reason: Reason | None) -> None:
        with self.lock:
            if self.is_lazy:
                self.interruption = reason
                self.run_work()
                self.lazy, self.backends = None, {}


class Rejected(Exception):
    """A step's verdicts were bad. Run eagerly, it will raise the true error at the right line."""


def all_pass(checks: Sequence[tuple[Buffer, Check]]) -> bool:
    try:
        for buffer, check in checks:
            check(buffer)
    except Exception:
        return False
    return True


class GoBetween(Backend):
    """Stands before a real back end, in every thread, while any recorded work is unfinished."""

    def __init__(self, real: Backend) -> None:
        self.real, self.device = real, real.device

    def _maker(self) -> Backend:
        """Return who is to make a buffer."""
        recorder = _this_thread.recorder
        return recorder.lazy_for(self.real) if recorder and recorder.is_lazy else self.real

    def _compute(
        self, primitive: str, written: Sequence[View], read: Sequence[View], *arguments: Any
    ) -> None:
        outs, ins = [view.buffer for view in written], [view.buffer for view in read]
        recorder = _this_thread.recorder
        if _unfinished != [recorder]:
            make_way(outs, ins)
        if recorder is None:
            getattr(self.real, primitive)(*arguments)
            return
        with recorder.lock:
            getattr(recorder.backend_for(self.real, outs + ins), primitive)(*arguments)

    def allocate(self, size: int, dtype: DType) -> Buffer:
        return self._maker().allocate(size, dtype)

    def scalar(self, value: float, dtype: DType) -> Buffer:
        return self._maker().scalar(value, dtype)

    def live_scalar(self, read: Callable[[], float], dtype: DType) -> Buffer:
        return self._maker().live_scalar(read, dtype)

    def counting(self, size: int) -> Buffer:
        return self._maker().counting(size)

    def upload(self, array: np.ndarray) -> Buffer:
        if (recorder := _this_thread.recorder) is None or not array.size:
            return self.real.upload(array)
        with recorder.lock:
            return recorder.backend_for(self.real, []).upload(array)

    def download(self, buffer: Buffer) -> np.ndarray:
        make_way([], [buffer])
        if recorder := _this_thread.recorder:
            recorder.refuse("reads a tensor's value")
            recorder.go_eager(recorder.refusal)
        return self.real.download(buffer)

    def verify(self, buffer: Buffer, check: Check) -> None:
        if (recorder := _this_thread.recorder) is None:
            self.real.verify(buffer, check)
            return
        with recorder.lock:
            recorder.verify(self.real, buffer, check)

    def map(self, operator: Operator, out: View, inputs: Sequence[View], add: bool = False) -> None:
        self._compute("map", [out], inputs, operator, out, inputs, add)

    def reduce(self, operator: Operator, start: float, out: View, source: View) -> None:
        self._compute("reduce", [out], [source], operator, start, out, source)

    def matmul(self, out: View, left: View, right: View, batch: int) -> None:
        self._compute("matmul", [out], [left, right], out, left, right, batch)

    def gather(self, out: View, source: View, index: View, axis: int) -> None:
        self._compute("gather", [out], [source, index], out, source, index, axis)

    def scatter_add(self, out: View, source: View, index: View, axis: int) -> None:
        self._compute("scatter_add", [out], [source, index], out, source, index, axis)

    def call(
        self, kernel: Opaque, writes: Sequence[View], reads: Sequence[View], settings: Settings
    ) -> None:
        with replay.unwatched():  # If it runs now, it is still no part of the step's Python.
            self._compute("call", writes, reads, kernel, writes, reads, settings)
