"""What Python code must declare so that `jit` can replay a step without running that code.

Outside `jit` these do nothing special. A number that changes between steps goes to a kernel as
`compute.live(...)`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakSet, WeakValueDictionary


@dataclass
class Recording:
    actions: list[Callable[[], object]] = field(default_factory=list)
    assumptions: list[tuple[Callable[[], object], object]] = field(default_factory=list)
    written: WeakSet[Any] = field(default_factory=WeakSet)  # Storages changed in place.


recordings: list[Recording] = []  # Holds one while `jit` is capturing a step.
leaves: WeakValueDictionary[int, Any] = WeakValueDictionary()  # Their `grad` is state too.


def every_step(action: Callable[[], object]) -> None:
    """Do something in Python, such as counting a step, now and again for each replay."""
    action()
    for recording in recordings:
        recording.actions.append(action)


def assume(read: Callable[[], object]) -> None:
    """Declare that the step depends on `read()`: it is replayed only while that stays equal."""
    for recording in recordings:
        recording.assumptions.append((read, read()))
