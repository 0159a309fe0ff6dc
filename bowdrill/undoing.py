"""Run a step's Python, and then put back what it changed: counters, gradients, rebound names."""

from collections.abc import Iterator
from contextlib import contextmanager
from types import CellType, FunctionType, ModuleType
from typing import Any

from module2_tensors.given.randomness import default_generator
from module2_tensors.given.replay import leaves
from module2_tensors.given.tensor import Storage, Tensor
from module3_kernels.given.assumptions import WRAPPERS, inside, named_state


def _parts(value: Any) -> list[Any]:
    """Return the objects inside this one that a step could change, or could reach others by."""
    if isinstance(value, dict):
        return list(value.values())
    if isinstance(value, list | tuple | set):
        return list(value)
    if isinstance(value, FunctionType):
        return list(value.__closure__ or ())
    if isinstance(value, CellType):
        return [value.cell_contents] if value != CellType() else []
    if isinstance(value, WRAPPERS):
        return list(inside(value, set()))
    if isinstance(value, Tensor):
        return [value.storage, vars(value)]
    is_instance = not isinstance(value, type | ModuleType) and hasattr(value, "__dict__")
    return [vars(value)] if is_instance else []


@contextmanager
def undone(*roots: Any) -> Iterator[None]:
    """Afterwards, put back the variables, attributes and items that can be reached from these."""
    places: list[Any] = [place for place, _ in named_state(*roots)]
    unexplored = [*roots, *(place.read() for place in places), *leaves.values(), default_generator]
    found: dict[int, Any] = {}
    while unexplored:
        if id(value := unexplored.pop()) not in found:
            found[id(value)] = value
            unexplored += _parts(value)
    objects = found.values()
    scopes = [
        (f.__globals__, {n: f.__globals__[n] for n in f.__code__.co_names if n in f.__globals__})
        for f in objects
        if isinstance(f, FunctionType)
    ]
    dictionaries = [(x, dict(x)) for x in objects if isinstance(x, dict)]
    lists = [(x, list(x)) for x in objects if isinstance(x, list)]
    cells = [(x, x.cell_contents) for x in objects if isinstance(x, CellType) and _parts(x)]
    versions = [(x, x.version) for x in objects if isinstance(x, Storage)]
    try:
        yield
    finally:
        for dictionary, items in dictionaries:
            for key in dictionary.keys() - items.keys():
                del dictionary[key]
        for dictionary, items in dictionaries + scopes:
            dictionary.update(items)
        for sequence, elements in lists:
            sequence[:] = elements
        for cell, contents in cells:
            cell.cell_contents = contents
        for storage, version in versions:
            storage.version = version
