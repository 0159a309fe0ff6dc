"""Run a captured program again, on another call's tensors, with none of the step's Python.

A program works on numbered slots, and the captured run had a `Window` of memory in each. Which of
those must change? The batch is new at every call. The weights stay. And the loss needs new memory,
but only if the caller has kept the last one.

`given` is a call's arguments, as a flat list. Each is a tensor, or a list or dictionary of them.
"""

import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from module0_operators.given.dtypes import DType
from module2_tensors.given.backend import Backend
from module2_tensors.given.lending import is_lent
from module2_tensors.given.tensor import Storage, Tensor
from module2_tensors.given.view import Buffer
from module3_fast.given.slots import Window


class Argument(NamedTuple):
    """A slot in the memory of `given[source]`. It begins `shift` elements after that tensor."""

    slot: int
    source: int
    shift: int


class Slots(NamedTuple):
    arguments: list[Argument]
    state: dict[int, weakref.ref[Buffer]]  # By slot: what was there before the step, like a weight.
    fresh: list[int]  # What the step made.


def sort_slots(
    windows: Sequence[Window], given: Sequence[Any], was_there: Callable[[Buffer], bool]
) -> Slots:
    """Return the kind of each slot of a captured run, in the order of the slots.

    A slot whose buffer belongs to a given tensor is an argument, of any such tensor. Of the other
    buffers, `was_there` tells the state from the fresh. The result must keep no buffer alive.

    >>> from module2_tensors.given.creation import tensor
    >>> x = tensor([1.0, 2.0, 3.0])[1:]
    >>> sort_slots([Window(x.storage.buffer, 2)], [[x], x], lambda buffer: True).arguments
    [Argument(slot=0, source=1, shift=1)]
    """
    raise NotImplementedError("sort_slots")


def windows_for(arguments: Sequence[Argument], given: Sequence[Any]) -> dict[int, Window]:
    """Return, by slot, the arguments' windows in another call. A tensor may lie at any offset."""
    raise NotImplementedError("windows_for")


def sharing(given: Sequence[Any]) -> Hashable:
    """Return a value that is equal for two calls just when their arguments are related alike.

    A program for `f(x, x)` has one slot, and is wrong for `f(x, y)`. So the two calls must agree on
    which arguments are one object, which tensors have one storage, and how far apart those begin.
    Nothing else may count: not their values, nor which storage it is, nor where in it they lie.

    >>> from module2_tensors.given.creation import tensor
    >>> x, y = tensor([1.0, 2.0, 3.0]), tensor([4.0, 5.0, 6.0])
    >>> sharing([x[0], x[1]]) == sharing([y[1], y[2]]) != sharing([x[0], y[1]])
    True
    """
    raise NotImplementedError("sharing")


class Fresh:
    """The memory for one thing that a step makes, call after call."""

    def __init__(self, size: int, dtype: DType, backend: Backend) -> None:
        self.size, self.dtype, self.backend = size, dtype, backend
        self.buffer: Buffer = None  # The one that was handed out last.
        self.holder: Callable[[], Storage | None] = lambda: None  # For you to use.

    def storage(self) -> Storage:
        """Return a new `Storage(buffer, dtype, device)`, and leave its buffer in `self.buffer`.

        Use the last buffer again if that is safe, and otherwise `backend.allocate(size, dtype)`. It
        is not safe while anyone has the last storage, nor if the buffer `is_lent` to NumPy.
        """
        raise NotImplementedError("storage")
