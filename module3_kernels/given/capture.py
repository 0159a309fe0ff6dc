"""One run of a step, recorded so that it can be run again with none of its Python."""

import weakref
from collections import Counter
from collections.abc import Callable, Hashable
from contextlib import ExitStack
from typing import Any

from module2_tensors.given import compute, replay
from module2_tensors.given.backend import identity
from module2_tensors.given.devices import backend_for, devices_in_use, use_backend
from module2_tensors.given.history import grad_mode
from module2_tensors.given.tensor import Tensor
from module2_tensors.layout import contiguous
from module3_kernels.given.assumptions import Gradients, named_state
from module3_kernels.given.lazy_backend import LazyBackend
from module3_kernels.given.runtime import Program, runtime_for


def each_tensor(change: Callable[[Tensor], Any], value: Any) -> Any:
    """Return a value with every tensor changed, inside tuples, lists and dictionaries too."""
    if isinstance(value, dict):
        return {key: each_tensor(change, item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        items = [each_tensor(change, item) for item in value]
        return getattr(value, "_make", type(value))(items)
    return change(value) if isinstance(value, Tensor) else value


def _blank(x: Tensor) -> Tensor:
    return compute.allocate(contiguous(x.layout.shape), x.dtype, x.storage.device)


def _transfer(target: Tensor, x: Tensor) -> Tensor:
    """Copy a tensor into a contiguous one of its shape."""
    if x.layout.strides != target.layout.strides:
        return compute.map(identity, x, out=target)
    runtime, item = runtime_for(x.storage.device), x.storage.buffer.dtype.itemsize
    origin = runtime.address(x.storage.buffer) + x.layout.offset * item
    runtime.copy(runtime.address(target.storage.buffer), origin, x.layout.size * item)
    return target


class Call:
    """A step's arguments. Calls with an equal `key` differ only in the values of their `tensors`.

    Those are copied in for each replay. A tensor that needs a gradient, or that shares memory with
    another argument, cannot be copied, so like any other argument it is itself part of the key.
    """

    def __init__(self, *args: Any, **keywords: Any) -> None:
        self.arguments = args, keywords
        found: list[Tensor] = []
        each_tensor(found.append, self.arguments)
        uses = Counter([x.storage for x in found])
        self.tensors = [x for x in found if uses[x.storage] == 1 and not x.requires_grad]
        self.copied = {id(x) for x in self.tensors}
        self.key = grad_mode.enabled, self._describe(self.arguments)

    def _describe(self, value: Any) -> Hashable:
        if isinstance(value, Tensor):
            if id(value) in self.copied:
                return value.layout.shape, value.dtype, value.storage.device
            return value.storage, value.layout, id(value) if value.requires_grad else None
        if isinstance(value, tuple | list | dict):
            items = value.items() if isinstance(value, dict) else value
            return type(value), *[self._describe(item) for item in items]
        if not isinstance(value, Hashable):
            raise TypeError(f"jit: an argument is a {type(value).__name__}; make it a tensor")
        return type(value), value


class Capture:
    """Runs a step once on the lazy back end, then runs the graph. `result` is what it returned.

    `trace` is equal for two captures that did the same operations, on the same tensors and numbers.
    """

    def __init__(self, step: Callable[..., Any], call: Call) -> None:
        self.recording, self.gradients = (
            replay.Recording(assumptions=named_state(step)),
            Gradients(),
        )
        self.inputs = [_transfer(_blank(x), x) for x in call.tensors]
        stand_in = {id(x): copy for x, copy in zip(call.tensors, self.inputs, strict=True)}
        args, keywords = each_tensor(lambda x: stand_in.get(id(x), x), call.arguments)
        versions = [x.storage.version for x in self.inputs]
        backends = [LazyBackend(backend_for(device)) for device in devices_in_use()]
        try:
            with ExitStack() as stack:
                for backend in backends:
                    stack.enter_context(use_backend(backend))
                replay.recordings.append(self.recording)
                stack.callback(replay.recordings.pop)
                returned = step(*args, **keywords)
                self.outputs = each_tensor(
                    lambda x: compute.map(identity, x, out=_blank(x)), returned
                )
                del returned
        finally:  # Even if the step fails, what it had done by then must take effect.
            used = [backend for backend in backends if backend.graph.contents.survivors()]
            self.programs = [Program(backend, runtime_for(backend.device)) for backend in used]
            self.changed = [
                x.storage.version != v for x, v in zip(self.inputs, versions, strict=True)
            ]
            self._note_state(used)
            self._run(call)
        self.result = self._copy_of_outputs()

    def _note_state(self, backends: list[LazyBackend]) -> None:
        self.read = {id(b): weakref.ref(b) for lazy in backends for b in lazy.graph.contents.held}
        self.recording.assumptions += self.gradients.finish(self.read)
        self.written = {id(storage.buffer) for storage in self.recording.written}
        names: dict[int, object] = {id(x.storage.buffer): (n,) for n, x in enumerate(self.inputs)}
        self.trace = [p.trace(lazy, names) for p, lazy in zip(self.programs, backends, strict=True)]
        self.held = [lazy.graph.contents.held for lazy in backends]

    def _run(self, call: Call) -> None:
        for x, changed in zip(call.tensors, self.changed, strict=True):
            if id(x.storage.buffer) in (self.read if changed else self.written):
                raise RuntimeError(
                    "jit: an argument shares memory with a tensor that the step reaches by itself, "
                    "and one of them is changed in place. Pass both as arguments, or a clone()"
                )
        for program in self.programs:
            program()
        self.held = []
        for x, copy, changed in zip(call.tensors, self.inputs, self.changed, strict=True):
            if changed:
                compute.map(identity, copy, out=x)

    def _copy_of_outputs(self) -> Any:
        return each_tensor(lambda x: _transfer(_blank(x), x), self.outputs)

    def assumptions_hold(self) -> bool:
        """Return whether the Python state that the step depended on is as it was then."""
        return all(read() == value for read, value in self.recording.assumptions)

    def inputs_exist(self) -> bool:
        """Return whether every tensor that the step read is still there to be read again."""
        return all(reference() is not None for reference in self.read.values())

    def discard_program(self) -> None:
        """Free the memory of a capture that will be compared with, but never replayed."""
        self.programs, self.inputs, self.outputs, self.gradients.after = [], [], None, []

    def replay(self, call: Call) -> Any:
        """Do the step again, on the tensors of another call with the same key."""
        for x, copy in zip(call.tensors, self.inputs, strict=True):
            _transfer(copy, x)
        for action in self.recording.actions:
            action()
        for storage in self.recording.written:
            storage.version += 1
        self.gradients.rebind()
        self._run(call)
        return self._copy_of_outputs()
