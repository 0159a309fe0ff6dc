"""What a captured step took for granted about the Python around it."""

import inspect
import re
import weakref
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from functools import partial
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from module2_tensors.given.replay import leaves
from module2_tensors.given.tensor import Tensor
from module3_kernels.given.compiling import LIBRARIES

Assumption = tuple[Callable[[], object], object]
VALUES = bool | int | float | str | np.generic | None
WRAPPERS = MethodType | partial | property | staticmethod | classmethod
WRAPPED = "__func__", "__self__", "func", "args", "keywords", "fget"
MOST_ITEMS = 256  # Of a longer list or dictionary, only the length is watched.


@dataclass(frozen=True)
class Place:
    """A variable, attribute or item. Calls of it are equal while it is the same to a step."""

    name: object
    read: Callable[[], Any]

    def __call__(self) -> object:
        value = self.read()
        if isinstance(value, VALUES):
            return repr(value)
        if isinstance(value, Tensor):
            return value.storage, value.layout, value.requires_grad
        if isinstance(value, np.ndarray):
            return hash(value.tobytes())
        length = isinstance(value, list | dict) and len(value)
        return id(value), length, value  # While it is held here, its id cannot be used again.


def _is_ours(module: str) -> bool:
    """Return whether code is from a library, or from the framework, which declares its state."""
    return module.split(".")[0] in LIBRARIES or bool(re.match(r"bowdrill\b|module\d_", module))


def _words(code: CodeType) -> set[str]:
    nested = [_words(item) for item in code.co_consts if isinstance(item, CodeType)]
    return {*code.co_names, *(c for c in code.co_consts if isinstance(c, str))}.union(*nested)


def _held(cell: CellType) -> object:
    return None if cell == CellType() else cell.cell_contents  # It may not be assigned yet.


def _attributes(value: Any, own: dict[str, Any], words: set[str]) -> Iterator[Any]:
    if callable(value):  # A layer may call its children without naming them.
        yield from filter(callable, own.values())
    for name in words.intersection(dir(value)):
        found = inspect.getattr_static(value, name, None)
        is_data = name in own or not hasattr(found, "__get__") or inspect.ismemberdescriptor(found)
        yield Place(name, partial(getattr, value, name, None)) if is_data else found


def inside(value: Any, words: set[str]) -> Iterator[Any]:
    """Yield the places that code with these words could reach in a value, and its fixed parts.

    A user's function adds its own words to the set.
    """
    if isinstance(value, FunctionType):
        cells = zip(value.__code__.co_freevars, value.__closure__ or (), strict=True)
        variables = [Place(name, partial(_held, cell)) for name, cell in cells]
        if _is_ours(value.__globals__.get("__name__", "")):
            yield from filter(callable, (variable.read() for variable in variables))
            return
        own, scope = _words(value.__code__), value.__globals__
        words |= own
        yield from variables + [Place(n, partial(scope.get, n)) for n in own if n in scope]
        yield value.__defaults__
    elif isinstance(value, WRAPPERS):
        yield from (getattr(value, name, None) for name in WRAPPED)
    elif isinstance(value, dict):
        keys = words & value.keys() or (value if len(value) <= MOST_ITEMS else ())
        yield from (Place(k, partial(value.get, k)) for k in keys if isinstance(k, VALUES))
    elif isinstance(value, list | tuple):
        count = len(value) if len(value) <= MOST_ITEMS else 0
        yield from (Place(n, partial(value.__getitem__, n)) for n in range(count))
    elif isinstance(value, type):
        yield from () if _is_ours(value.__module__) else _attributes(value, {}, words)
    elif isinstance(value, ModuleType):
        yield from () if _is_ours(value.__name__) else _attributes(value, vars(value), words)
    elif not isinstance(value, Tensor | np.ndarray | VALUES):
        yield from _attributes(value, getattr(value, "__dict__", {}), words)


def named_state(*roots: object) -> list[Assumption]:
    """Assume that what a step's code names (`scale`, `config.rate`, `state["h"]`) stays as it is.

    That code includes the user's functions and methods that it names, and so on until no new word
    turns up.
    """
    words, known = {"__call__", "forward"}, 0
    while known < len(words):
        known, places, seen, unexplored = len(words), [], {}, list(roots)
        while unexplored:
            value = unexplored.pop()
            if isinstance(value, Place):
                places.append(value)
                value = value.read()
            if id(value) not in seen:
                seen[id(value)] = value
                unexplored += inside(value, words)
    return [(place, place()) for place in places]


def _gradient(leaf: Tensor, is_used: bool) -> object:
    grad = leaf.grad
    return leaf.requires_grad, grad is not None and (not is_used or grad.storage)


class Gradients:
    """A step binds each leaf's `grad` in Python, so a replay has to check them and rebind them."""

    def __init__(self) -> None:
        self.before = [(leaf, leaf.grad, leaf.requires_grad) for leaf in leaves.values()]
        self.after: list[tuple[Tensor, Tensor | None]] = []

    def finish(self, used: Container[int]) -> Iterator[Assumption]:
        """Note the changes, and yield what was assumed. `used` has ids of the buffers touched."""
        idle = []  # An optimiser passes over a leaf only for as long as it has no gradient.
        for leaf, grad, required in self.before:
            is_used = grad is not None and id(grad.storage.buffer) in used
            if leaf.grad is not grad:
                self.after.append((leaf, leaf.grad))
            if leaf.grad is not grad or is_used or id(leaf.storage.buffer) in used:
                state = grad is not None and (not is_used or grad.storage)
                yield partial(_gradient, leaf, is_used), (required, state)
            elif grad is None:
                idle.append(weakref.ref(leaf))
        self.before = []
        yield lambda: all(getattr(leaf(), "grad", None) is None for leaf in idle), True
