"""One run of a step, recorded so that it can be run again with none of its Python."""

import weakref
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from module2_tensors.given import compute, replay
from module2_tensors.given.backend import identity
from module2_tensors.given.devices import backend_for, devices_in_use, use_backend
from module2_tensors.given.geometry import dense_like
from module2_tensors.given.history import grad_mode
from module2_tensors.given.tensor import Tensor
from module3_kernels.given.assumptions import Gradients, Place, named_state
from module3_kernels.given.lazy_backend import LazyBackend
from module3_kernels.given.runtime import Program, runtime_for

LARGE = 1 << 14  # Elements. Fewer are as quick to copy.


def each_tensor(change: Callable[[Tensor], Any], value: Any) -> Any:
    """Return a value with every tensor changed, inside tuples, lists and dictionaries too."""
    if isinstance(value, dict):
        return {key: each_tensor(change, item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        items = [each_tensor(change, item) for item in value]
        return getattr(value, "_make", type(value))(items)
    return change(value) if isinstance(value, Tensor) else value


def tensors_in(value: Any) -> list[Tensor]:
    found: list[Tensor] = []
    each_tensor(found.append, value)
    return found


def _blank(x: Tensor) -> Tensor:
    return compute.allocate(dense_like(x.layout), x.dtype, x.storage.device)


def _address(x: Tensor) -> int:
    start = runtime_for(x.storage.device).address(x.storage.buffer)
    return start + x.layout.offset * int(x.storage.buffer.dtype.itemsize)


def _transfer(target: Tensor, x: Tensor) -> None:
    """Copy a tensor into a dense one of its shape."""
    if x.layout.strides == target.layout.strides:
        size = x.layout.size * x.storage.buffer.dtype.itemsize
        runtime_for(x.storage.device).copy(_address(target), _address(x), size)
    else:
        compute.map(identity, x, out=target)


@contextmanager
def lazily(recording: replay.Recording) -> Iterator[list[LazyBackend]]:
    """Put a lazy back end in place of each real one for a while."""
    with ExitStack() as stack:
        replay.recordings.append(recording)
        stack.callback(replay.recordings.pop)
        lazy = [LazyBackend(backend_for(device)) for device in devices_in_use()]
        for backend in lazy:
            stack.enter_context(use_backend(backend))
        yield lazy


class Call:
    """A step's arguments. Calls with an equal `key` differ only in the values of their `tensors`.

    Those are copied in for each replay. A tensor that needs a gradient cannot be copied, so like
    any other argument it is itself part of the key. So are tensors that share memory, unless
    `copy_shared` says that the step is known not to change them.
    """

    def __init__(self, args: Any, keywords: Any = (), copy_shared: bool = False) -> None:
        self.arguments = tuple(args), dict(keywords)
        storages = [x.storage for x in tensors_in(self.arguments)]
        self.shared = {s: s.version for s in storages if storages.count(s) > 1}
        plain = [x for x in tensors_in(self.arguments) if not x.requires_grad]
        self.tensors = [x for x in plain if copy_shared or x.storage not in self.shared]
        self.copied = set(map(id, self.tensors))
        self.others: list[object] = []
        self.key = grad_mode.enabled, self._describe(self.arguments)

    def _describe(self, value: Any) -> Hashable:
        if isinstance(value, Tensor):
            if id(value) in self.copied:
                return dense_like(value.layout), value.dtype, value.storage.device
            return value.storage, value.layout, id(value) if value.requires_grad else None
        if isinstance(value, tuple | list | dict):
            items = value.items() if isinstance(value, dict) else value
            return type(value), *[self._describe(item) for item in items]
        if not isinstance(value, Hashable):
            raise TypeError(
                f"jit: an argument is a {type(value).__name__}, which cannot be compared from call "
                "to call. Make it a tensor, or let the step reach it as a variable"
            )
        self.others.append(value)
        return type(value), value


class Capture:
    """Runs a step once on the lazy back end, then runs the graph. `result` is what it returned.

    `trace` is equal for two captures that did the same operations, on the same tensors and numbers.
    """

    def __init__(self, step: Callable[..., Any], call: Call) -> None:
        self.recording = replay.Recording(assumptions=named_state(step, *call.others))
        self.gradients, self.outputs = Gradients(), None
        self.inputs = [_blank(x) for x in call.tensors]
        stand_ins = iter(self.inputs)
        args, keywords = each_tensor(
            lambda x: next(stand_ins) if id(x) in call.copied else x, call.arguments
        )
        backends: list[LazyBackend] = []
        try:
            with lazily(self.recording) as backends:
                self.outputs = each_tensor(compute.copy, step(*args, **keywords))
        finally:  # Even if the step fails, what it had done by then must take effect.
            self._compile([lazy for lazy in backends if lazy.graph.contents.survivors()])
            self.result = self._run(call)

    def _compile(self, backends: list[LazyBackend]) -> None:
        self.programs = [Program(lazy, runtime_for(lazy.device)) for lazy in backends]
        used = [buffer for lazy in backends for buffer in lazy.graph.contents.inputs.values()]
        self.used = {id(buffer): weakref.ref(buffer) for buffer in used}
        self.owned = {id(buffer) for program in self.programs for buffer in program.memory}
        self.written = {id(storage.buffer) for storage in self.recording.written}
        self.recording.assumptions += self.gradients.finish(self.used)
        names: dict[int, object] = {id(x.storage.buffer): (n,) for n, x in enumerate(self.inputs)}
        self.trace = [lazy.trace(names) for lazy in backends]

        # On the CPU, large arguments that are only read, and large results, need not be copied.
        self.redirect = {
            id(x): program.run.redirection(x.storage.buffer)
            for x in tensors_in((self.inputs, self.outputs))
            if x.layout.size >= LARGE and id(x.storage.buffer) not in self.written
            for program in self.programs
            if program.real.device == x.storage.device and hasattr(program.run, "redirection")
        }

    def _redirected(self, own: Tensor, x: Tensor) -> bool:
        """Let the program use `x` in place of a tensor of its own, and return whether it will."""
        redirect, alike = self.redirect.get(id(own)), x.layout.strides == own.layout.strides
        alike &= id(x.storage.buffer) not in self.owned  # Such as a `grad` about to be rewritten.
        if redirect:
            redirect(_address(x if alike else own))
        return bool(redirect) and alike

    def _run(self, call: Call) -> Any:
        result = each_tensor(_blank, self.outputs)
        pairs = zip(tensors_in(self.outputs), tensors_in(result))
        copied_out = [(x, own) for own, x in pairs if not self._redirected(own, x)]
        changed: list[tuple[Tensor, Tensor]] = []
        for own, x in zip(self.inputs, call.tensors, strict=True):
            is_state = id(x.storage.buffer) in self.used or x.storage in call.shared
            is_changed = id(own.storage.buffer) in self.written
            if id(x.storage.buffer) in self.written or (is_changed and is_state):
                raise RuntimeError(
                    "jit: an argument shares memory with another tensor that the step uses, and "
                    "one of them is changed in place. Pass a clone() of the argument"
                )
            if is_changed:
                changed.append((x, own))
            if not self._redirected(own, x):
                _transfer(own, x)
        for program in self.programs:
            program()
        for x, own in copied_out:
            _transfer(x, own)
        for x, own in changed:
            compute.map(identity, own, out=x)
        return result

    def assumptions_hold(self) -> bool:
        """Return whether the Python state that the step depended on is as it was then."""
        return all(read() == value for read, value in self.recording.assumptions)

    def what_changed(self) -> str:
        """Name the first assumption that no longer holds, if one does not."""
        failed = next((read for read, value in self.recording.assumptions if read() != value), None)
        if isinstance(failed, Place):
            return f"the variable, attribute or item {failed.name!r}"
        return "a module's attribute, an optimiser's setting or a `grad`" if failed else ""

    def inputs_exist(self) -> bool:
        """Return whether every tensor that the step used is still there to be used again."""
        return all(reference() is not None for reference in self.used.values())

    def discard_program(self) -> None:
        """Free the memory of a capture that will be compared with, but never replayed."""
        self.programs, self.inputs, self.outputs, self.gradients.after = [], [], None, []
        self.redirect = {}

    def replay(self, call: Call) -> Any:
        """Do the step again, on the tensors of another call with the same key."""
        for action in self.recording.actions:
            action()
        for storage in self.recording.written:
            storage.version += 1
        for leaf, grad in self.gradients.after:
            leaf.grad = grad
        return self._run(call)
