"""What a captured step took for granted about the Python around it."""

from collections.abc import Callable, Container, Iterator
from functools import partial
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from module0_operators.given.rebind import names_in
from module2_tensors.given.replay import leaves
from module2_tensors.given.tensor import Tensor
from module3_kernels.given.compiling import LIBRARIES

Assumption = tuple[Callable[[], object], object]
VALUES = bool | int | float | str | np.generic | None


def _summary(value: Any) -> object:
    """Return something that compares equal for as long as a value is the same to a step."""
    if isinstance(value, Tensor):
        return value.storage, value.layout
    if isinstance(value, np.ndarray) and value.size <= 4096:
        return value.tobytes()
    return repr(value) if isinstance(value, VALUES) else id(value)


def _keys_in(code: CodeType) -> list[object]:
    nested = [_keys_in(item) for item in code.co_consts if isinstance(item, CodeType)]
    return sum(nested, [item for item in code.co_consts if isinstance(item, str | int)])


def _cell(cell: CellType) -> object:
    return cell.cell_contents if cell != CellType() else None


def _places(value: Any, keys: list[object], seen: set[int]) -> Iterator[Callable[[], Any]]:
    """Yield a reader for each variable, attribute or item that a function's code names."""
    readers: list[Callable[[], Any]] = []
    module = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
    package = str(module).partition(".")[0]
    is_foreign = package in LIBRARIES or package == "bowdrill" or package.startswith("module")
    if id(value) in seen or isinstance(value, Tensor | VALUES):
        return
    seen.add(id(value))
    if isinstance(value, FunctionType | ModuleType) and is_foreign and package != "__main__":
        return
    if isinstance(value, FunctionType):
        names = names_in(value.__code__)
        keys = [*names, *_keys_in(value.__code__)]
        readers += [partial(_cell, cell) for cell in value.__closure__ or ()]
        readers += [partial(value.__globals__.get, n) for n in names if n in value.__globals__]
    elif isinstance(value, MethodType):
        yield from _places(value.__func__, [], seen)
        yield from _places(value.__self__, list(names_in(value.__func__.__code__)), seen)
    elif isinstance(value, list | tuple):
        wanted = [n for n in keys if isinstance(n, int) and -len(value) <= n < len(value)]
        readers += [lambda n=n: next(iter(value[n:]), None) for n in wanted]  # type: ignore[misc]
    else:
        items = value if isinstance(value, dict) else getattr(value, "__dict__", {})
        readers += [partial(items.get, key) for key in keys if key in items]
    for read in readers:
        yield read
        yield from _places(read(), keys, seen)


def named_state(step: Callable[..., Any]) -> list[Assumption]:
    """Assume that what the step names (`scale`, `config.rate`, `state["x"]`) stays as it is."""
    readers = [lambda read=read: _summary(read()) for read in _places(step, [], set())]
    return [(read, read()) for read in readers]


class Gradients:
    """A step binds each leaf's `grad` in Python, so a replay has to check them and rebind them."""

    def __init__(self) -> None:
        self.before = [(leaf, leaf.grad, leaf.requires_grad) for leaf in leaves.values()]
        self.after: list[tuple[Tensor, Tensor | None]] = []

    def finish(self, inputs: Container[int]) -> Iterator[Assumption]:
        """Note the changes, and yield what was assumed. `inputs` holds ids of buffers read."""
        for leaf, grad, required in self.before:
            was_read = grad is not None and id(grad.storage.buffer) in inputs
            if leaf.grad is not grad:
                self.after.append((leaf, leaf.grad))
            if leaf.grad is not grad or was_read or id(leaf.storage.buffer) in inputs:
                state = grad.storage if grad is not None and was_read else grad is None
                yield partial(self._state, leaf, was_read), (required, state)
        self.before = []

    @staticmethod
    def _state(leaf: Tensor, was_read: bool) -> object:
        grad = leaf.grad
        return leaf.requires_grad, grad.storage if grad is not None and was_read else grad is None

    def rebind(self) -> None:
        for leaf, grad in self.after:
            leaf.grad = grad
