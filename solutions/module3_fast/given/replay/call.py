"""One call of a jitted step, and what is remembered of the calls before it."""

import weakref
from collections import Counter
from collections.abc import Hashable
from typing import Any

from module2_tensors.given import precision
from module2_tensors.given.history import grad_mode, has_live_history
from module2_tensors.given.tensor import Storage, Tensor
from module3_fast.given.compiler.program import Programs
from module3_fast.given.replay.assumptions import is_plain, plain_key
from module3_fast.given.replay.observer import Reason
from module3_fast.given.replay.reach import TENSOR_FIELDS

FIELDS = frozenset(TENSOR_FIELDS)
MOST_KEYS = 256
FEW = 8  # So many kinds of call, and so many captures of each, are watched as a matter of course.


class History:
    """What a step's earlier calls have shown, besides its entries."""

    def __init__(self) -> None:
        self.programs = Programs()
        self.watched: weakref.WeakSet[Any] = weakref.WeakSet()  # The captures with a snapshot.
        self.surplus: Counter[int] = Counter()  # By a key's hash: its captures less its replays.
        self.reason: Reason | None = None  # Why the latest call that was watched was no replay.
        self.captures = self.captures_in_a_row = 0

    def known(self, key: Hashable) -> Any:
        """Return a watched capture with this key whose assumptions hold, if there is one."""
        return next((c for c in self.watched if c.key == key and c.assumptions_hold()), None)

    def count_capture(self, key: Hashable) -> None:
        if len(self.surplus) > MOST_KEYS:
            del self.surplus[next(iter(self.surplus))]
        self.captures += 1
        self.captures_in_a_row += 1
        self.surplus[hash(key)] += 1
        self.programs.count_call()

    def is_worth_watching(self, key: Hashable) -> bool:
        """Watching is slow, so the longer it has been in vain, the rarer it is."""
        count = self.surplus[hash(key)]
        if count == 1:
            return len(self.surplus) <= FEW
        return count <= FEW or count.bit_count() == 1 or count % 512 == 0

    def count_replay(self, key: Hashable) -> None:
        if self.surplus[hash(key)] > 1:
            self.surplus[hash(key)] -= 1
        self.captures_in_a_row = 0

    def why_never_replayed(self) -> Reason | None:
        return self.reason if self.captures_in_a_row > FEW else None


class Identity:
    """Equal only to that of the same object, whatever the object's own `==` does."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Identity) and other.value is self.value

    def __hash__(self) -> int:
        return id(self.value)


def kind_of(x: Tensor) -> Hashable:
    """Return all that a program needs to be the same in a tensor that it is given."""
    history = x.requires_grad and (has_live_history(x), "has a history")
    return x.layout.shape, x.layout.strides, x.storage.dtype, x.storage.device, history


class Call:
    """A step's arguments. Calls with an equal `key` differ only in the values of their tensors.

    The key has the shapes of the tensors, and the values of numbers and strings, inside tuples,
    lists and dictionaries too. `given` lists those tensors and containers. Any other argument,
    such as a model or a leaf, is in `others`, and is in the key as itself.
    """

    def __init__(self, args: Any, keywords: Any = (), history: object = None) -> None:
        self.args, self.keywords = tuple(args), dict(keywords)
        self.history = history if isinstance(history, History) else History()
        self.given: list[Any] = []
        self.others: list[object] = []
        self.classes: list[type] = []  # Of the tuples, which may have methods.
        self.shared: dict[Storage, int] = {}  # Where the first tensor on each storage starts.
        described = *map(self._describe, self.args), *map(self._describe, self.keywords.values())
        self.key = grad_mode.enabled, precision.settings(), tuple(self.keywords), described

    def _describe(self, value: Any) -> object:
        cls = type(value)
        is_leaf = cls is Tensor and value.requires_grad and value.owner.is_leaf
        if cls is Tensor and not is_leaf and vars(value).keys() <= FIELDS:
            self.given.append(value)
            offset = value.layout.offset
            return kind_of(value), offset - self.shared.setdefault(value.storage, offset)
        if is_plain(value):
            return plain_key(value)
        if cls is slice:
            return cls, self._describe((value.start, value.stop, value.step))
        if isinstance(value, tuple) and not hasattr(value, "__dict__"):
            self.classes.append(cls)
            return cls, *map(self._describe, value)
        if cls in (list, dict) and not any(value is other for other in self.given):
            self.given.append(value)
            return cls, *map(self._describe, value.items() if cls is dict else value)
        self.others.append(value)
        return Identity(value)
