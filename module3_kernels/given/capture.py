"""One run of a step, recorded so that it can be run again with none of its Python."""

import weakref
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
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


def _blank(x: Tensor) -> Tensor:
    return compute.allocate(dense_like(x.layout), x.dtype, x.storage.device)


def _address(x: Tensor) -> int:
    start = runtime_for(x.storage.device).address(x.storage.buffer)
    return start + x.layout.offset * int(x.storage.buffer.dtype.itemsize)


def _transfer(target: Tensor, x: Tensor) -> Tensor:
    """Copy a tensor into a dense one of its shape."""
    if x.layout.strides != target.layout.strides:
        return compute.map(identity, x, out=target)
    size = x.layout.size * x.storage.buffer.dtype.itemsize
    runtime_for(x.storage.device).copy(_address(target), _address(x), size)
    return target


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

    def __init__(
        self, args: Sequence[Any], keywords: Mapping[str, Any] = {}, copy_shared: bool = False
    ) -> None:
        self.arguments = tuple(args), dict(keywords)
        found: list[Tensor] = []
        each_tensor(found.append, self.arguments)
        storages = [x.storage for x in found]
        self.shared = {s: s.version for s in storages if storages.count(s) > 1}
        self.tensors = [
            x
            for x in found
            if not x.requires_grad and (copy_shared or x.storage not in self.shared)
        ]
        self.copied = {id(x) for x in self.tensors}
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
        self.gradients = Gradients()
        self.inputs = [_transfer(_blank(x), x) for x in call.tensors]
        stand_ins = iter(self.inputs)
        args, keywords = each_tensor(
            lambda x: next(stand_ins) if id(x) in call.copied else x, call.arguments
        )
        backends: list[LazyBackend] = []
        try:
            with lazily(self.recording) as backends:
                self.outputs = each_tensor(
                    lambda x: compute.map(identity, x, out=_blank(x)), step(*args, **keywords)
                )
        finally:  # Even if the step fails, what it had done by then must take effect.
            self._compile([lazy for lazy in backends if lazy.graph.contents.survivors()])
            self._run(call)
        self.result = each_tensor(lambda x: _transfer(_blank(x), x), self.outputs)

        # Large arguments that are only read, and large results, need not be copied in a replay.
        unchanged = [x for x in self.inputs if id(x.storage.buffer) not in self.written]
        each_tensor(unchanged.append, self.outputs)
        large = [x for x in unchanged if x.layout.size >= LARGE and len(self.programs) == 1]
        self.redirect = {id(x): self.programs[0].redirection(x.storage.buffer) for x in large}
        self.owned = {id(buffer) for program in self.programs for buffer in program.memory}

    def _compile(self, backends: list[LazyBackend]) -> None:
        self.programs = [Program(lazy, runtime_for(lazy.device)) for lazy in backends]
        used = [buffer for lazy in backends for buffer in lazy.graph.contents.inputs.values()]
        self.used = {id(buffer): weakref.ref(buffer) for buffer in used}
        self.written = {id(storage.buffer) for storage in self.recording.written}
        self.recording.assumptions += self.gradients.finish(self.used)
        names: dict[int, object] = {id(x.storage.buffer): (n,) for n, x in enumerate(self.inputs)}
        self.trace = [lazy.trace(names) for lazy in backends]

    def _run(self, call: Call) -> None:
        changed = []
        for x, copy in zip(call.tensors, self.inputs, strict=True):
            clashes = id(x.storage.buffer) in self.written
            if id(copy.storage.buffer) in self.written:
                clashes = id(x.storage.buffer) in self.used or x.storage in call.shared
                changed.append((x, copy))
            if clashes:
                raise RuntimeError(
                    "jit: an argument shares memory with another tensor that the step uses, and "
                    "one of them is changed in place. Pass a clone() of the argument"
                )
        for program in self.programs:
            program()
        for x, copy in changed:
            compute.map(identity, copy, out=x)

    def _substitute(self, own: Tensor, x: Tensor) -> bool:
        """Let the program use `x` in place of a tensor of its own, and return whether it will."""
        redirect, alike = self.redirect.get(id(own)), x.layout.strides == own.layout.strides
        alike &= id(x.storage.buffer) not in self.owned  # Such as a `grad` about to be rewritten.
        if redirect:
            redirect(_address(x if alike else own))
        return bool(redirect) and alike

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
        for x, copy in zip(call.tensors, self.inputs, strict=True):
            if not self._substitute(copy, x):
                _transfer(copy, x)
        for action in self.recording.actions:
            action()
        for storage in self.recording.written:
            storage.version += 1
        for leaf, grad in self.gradients.after:
            leaf.grad = grad
        pairs: list[tuple[Tensor, Tensor]] = []
        each_tensor(lambda own: pairs.append((own, _blank(own))), self.outputs)
        to_copy = [(own, x) for own, x in pairs if not self._substitute(own, x)]
        self._run(call)
        for own, x in to_copy:
            _transfer(x, own)
        results = (x for _, x in pairs)
        return each_tensor(lambda _: next(results), self.outputs)
