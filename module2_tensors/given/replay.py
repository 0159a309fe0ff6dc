"""What the framework's code declares, so that `jit` can replay a step without running that code.

`jit` watches a user's code to see what it depends on, but takes the framework's at its word.
Outside `jit` these do nothing special. A number that changes between steps goes to a kernel as
`compute.live(...)`.
"""

import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class GradUse(NamedTuple):
    """How a step first met a tensor's `grad`: what that was, and whether the step looked at it."""

    owner: weakref.ref[Any]
    before: Any
    fields: dict[str, Any]  # The attributes that `before` had then.
    is_read: bool


@dataclass
class Recording:
    """All that one run of a step declared."""

    actions: list[Callable[[], object]] = field(default_factory=list)
    assumptions: list[tuple[Callable[[], object], object]] = field(default_factory=list)
    # The dictionaries that the actions use, by id, each with a copy of what it held at first.
    ledgers: dict[int, tuple[dict[Any, Any], dict[Any, Any]]] = field(default_factory=dict)
    # The storages changed in place, each with the version that it had at first.
    written: weakref.WeakKeyDictionary[Any, int] = field(default_factory=weakref.WeakKeyDictionary)
    grads: dict[int, GradUse] = field(default_factory=dict)  # By the id of their owner.
    refuse: Callable[[str], None] = lambda reason: None  # Is told why there must be no replay.
    tracer: object = None  # The function that watches the user's code, if one does.

    def meet_grad(self, owner: Any, is_read: bool) -> None:
        use = self.grads.get(id(owner))
        if use is None or use.owner() is not owner:
            before = vars(owner).get("grad")
            fields = {} if before is None else vars(before).copy()
            self.grads[id(owner)] = GradUse(weakref.ref(owner), before, fields, is_read)

    def commit(self) -> None:
        """Give up the right to `undo`, and so let go of old gradients that the step never read."""
        for key, use in self.grads.items():
            if not use.is_read:
                self.grads[key] = use._replace(before=None, fields={})

    def undo(self) -> None:
        """Take back all that was declared. That is all the step did, if no kernel has run."""
        for ledger, before in self.ledgers.values():
            ledger.clear()
            ledger.update(before)
        for storage, version in self.written.items():
            storage.version = version
        for use in self.grads.values():
            if (owner := use.owner()) is not None:
                owner.grad = use.before


class Recordings(threading.local):
    """Each thread has its own. It is true while that thread runs a step for `jit`."""

    current: Recording | None = None

    def __bool__(self) -> bool:
        return self.current is not None


recordings = Recordings()


class Declaring:
    """A class whose state changes from step to step, such as an optimiser.

    Its `declared` methods say how, through `every_step` and `assume`. A step that uses any other
    public method is not replayed.
    """

    declared: tuple[str, ...] = ()


@contextmanager
def unwatched() -> Iterator[None]:
    """Hide from `jit` the Python that runs in a `with` block, since no replay will skip it."""
    tracer: Any = sys.gettrace()
    is_watched = recordings.current is not None and tracer == recordings.current.tracer
    if is_watched:
        sys.settrace(None)
    try:
        yield
    finally:
        if is_watched:
            sys.settrace(tracer)


def every_step(action: Callable[[], object], *ledgers: dict[Any, Any]) -> None:
    """Do something in Python, such as counting a step, now and again for each replay.

    `ledgers` are the dictionaries that it changes or reads, such as `vars(self)`. If the step's
    own code looks into one of them, what it does may hang on the action, so it is not replayed.
    """
    if (recording := recordings.current) is None:
        action()
        return
    recording.actions.append(action)
    for ledger in ledgers:
        recording.ledgers.setdefault(id(ledger), (ledger, dict(ledger)))
    with unwatched():
        action()


def assume(read: Callable[[], object]) -> None:
    """Declare that the step depends on `read()`: it is replayed only while that stays equal."""
    if (recording := recordings.current) is not None:
        recording.assumptions.append((read, read()))


def refuse(reason: str) -> None:
    """Declare that the step does something that no replay could do, as in "reads a file"."""
    if (recording := recordings.current) is not None:
        recording.refuse(reason)
